// Which view is shown, and the API key.

import { current } from "./address.js";
import { Problem, hasKey, info, send, setKey } from "./api.js";
import * as collections from "./collections.js";
import * as compare from "./compare.js";
import { byId, fill, option } from "./dom.js";
import * as matrix from "./matrix.js";
import * as models from "./models.js";
import "./training.js";

const VIEWS = new Map(Object.entries({ compare, matrix, collections, models }));
const opened = new Set();

/** No view starts before this is known, since their defaults depend on what the service can run. */
async function readInfo() {
  Object.assign(info, await send({ path: "info" }));
  fill(byId("kernels"), [...info.available_presets, ...info.kernels].map((name) => option(name)));
}

async function showView() {
  if (!info.kernels) await readInfo();
  const { view, state } = current();
  const name = VIEWS.has(view) ? view : "compare";
  const isAsLeft = opened.has(name) && byId(`to-${name}`).hash === location.hash;
  for (const other of VIEWS.keys()) {
    byId(other).hidden = other !== name;
    byId(`to-${other}`).ariaCurrent = other === name ? "page" : null;
  }
  document.title = `${byId(name).ariaLabel} · hdag`;
  scrollTo(0, 0);
  if (document.activeElement.closest("section[hidden]")) byId(`to-${name}`).focus();
  if (!isAsLeft) await VIEWS.get(name).open(state);
  opened.add(name);
  dispatchEvent(new Event("started"));
}

function start() {
  byId("unreachable").hidden = true;
  showView();
}

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(byId("key").value.trim());
  opened.clear();
  start();
});

for (const shortcut of document.querySelectorAll("[data-leads-to]")) {
  shortcut.addEventListener("click", () => byId(shortcut.dataset.leadsTo).focus());
}

// A form shows the faults of its own requests. These are the others.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  Object.assign(byId("unreachable"), { textContent: event.reason.message, hidden: false });
});
addEventListener("key-needed", () => (byId("key-form").hidden = false));
addEventListener("hashchange", start);
byId("key-form").hidden = !hasKey();
start();
