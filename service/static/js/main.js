// Which view is shown, and the API key.

import { hasKey, send, setKey } from "./api.js";
import * as compare from "./compare.js";
import { byId, html } from "./dom.js";
import * as matrix from "./matrix.js";
import * as models from "./models.js";

const VIEWS = new Map(Object.entries({ compare, matrix, models }));
const started = new Set();
let textKernel = readInfo();

/** Lists the kernels, and gives the best one for text that this service can run. */
async function readInfo() {
  // Each view's own request reports the failure, beside its inputs.
  const info = await send({ path: "info" }).catch(() => ({ presets: {}, kernels: [], available_presets: [] }));
  const names = [...Object.keys(info.presets), ...info.kernels];
  byId("kernels").replaceChildren(...names.map((name) => html("option", { value: name })));
  return info.available_presets.includes("english") ? "english" : "hdag";
}

async function showView() {
  const name = VIEWS.has(location.hash.slice(1)) ? location.hash.slice(1) : "compare";
  for (const view of VIEWS.keys()) {
    byId(view).hidden = view !== name;
    document.querySelector(`nav a[href="#${view}"]`).ariaCurrent = view === name ? "page" : null;
  }
  scrollTo(0, 0);
  if (started.has(name)) return;
  started.add(name);
  VIEWS.get(name).start(await textKernel);
}

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(byId("key").value.trim());
  textKernel = readInfo();
  started.clear();
  showView();
});

addEventListener("key-needed", () => (byId("key-form").hidden = false));
addEventListener("hashchange", showView);
byId("key-form").hidden = !hasKey();
showView();
