// Choosing a model's version, classifying with it, and looking into it.

import { remember, restore, stateOf } from "./address.js";
import { fault, send } from "./api.js";
import { byId, counted, fill, html, option, quiet } from "./dom.js";
import { predictionCard, valueCard } from "./evidence.js";
import { TO_CLASSIFY } from "./examples.js";
import { featureRows, merged } from "./features.js";
import { clearMessages, connect, noteList } from "./forms.js";
import { inputBox } from "./inputs.js";
import { choiceReport, qualityReport } from "./quality.js";

const MOST_LINES = 50;
const STRONGEST = 8;
const form = byId("classify-form");
const inputs = inputBox(form.elements.inputs, true);
let summary = null; // of the chosen version
let latest = 0;

export function chosenModel() {
  if (!summary) throw fault("/model", form.elements.model.length ? "the address names a model or a version that is not here; choose another" : "there is none yet; train one below");
  return { model: summary.name, version: summary.version };
}

const classify = connect(form, {
  result: byId("predictions"),
  isKept: true,
  request() {
    const body = { ...chosenModel(), inputs: inputs.read() };
    if (body.inputs.length > MOST_LINES) throw fault("/inputs", `there are ${body.inputs.length}. Give up to ${MOST_LINES}, or classify a file below`);
    return body.inputs.length > 0 && (summary.classes.length ? { path: "classify", body: { ...body, explain: true, shares: true } } : { path: "predict", body });
  },
  show({ predictions, values }, { body }) {
    fill(byId("predictions"), (predictions ?? values).map((answer, index) => (predictions ? predictionCard : valueCard)(answer, body.inputs[index])));
  },
});

connect(byId("version-form"), {
  changes: true,
  request(action) {
    const { model, version } = chosenModel();
    if (action === "promote") return { path: `models/${model}/default`, method: "PUT", body: { version } };
    return confirm(`Delete version ${version} of ${model}? This cannot be undone.`) && { path: `models/${model}?version=${version}`, method: "DELETE" };
  },
  async show({ name, version }) {
    await showModel(name ?? (summary.versions.length > 1 ? summary.name : undefined), version);
    form.elements.version.focus(); // the button may be gone
  },
});

function showSummary() {
  byId("about").hidden = !summary;
  if (!summary) return;
  const { name, version, task, classes, examples, created, training, quality, notes } = summary;
  const isDefault = summary.default === version;
  const facts = [task, classes.length && counted(classes.length, "class", "classes"), examples && counted(examples, "example"), `made ${new Date(created).toLocaleString()}`];
  byId("about-title").textContent = `${name}, version ${version}`;
  byId("facts").textContent = `${facts.filter(Boolean).join(", ")}. ${isDefault ? "This version answers by default." : "This version answers only when a call names it."}`;
  byId("promote").hidden = isDefault;
  fill(
    byId("quality"),
    noteList(notes),
    quality ? qualityReport(quality, "held-out example") : quiet("Its quality was not measured in training. You can measure it on a file below."),
    training.auto && choiceReport(training.auto),
  );
}

function classFeatures({ label, features }) {
  const rows = featureRows(merged(features, "weight").slice(0, STRONGEST));
  return html("div", {}, html("h3", {}, label ?? "For a higher value"), rows.length ? html("ol", { class: "features" }, rows) : quiet("No feature has a name."));
}

async function showStrongest() {
  const asked = summary;
  if (!byId("strongest").open || !asked) return;
  fill(byId("strongest-classes"), quiet("Looking…"));
  const shown = await send({ path: "inspect", body: { ...chosenModel(), top: 5 * STRONGEST } }).then(
    (reply) => reply.classes.map(classFeatures),
    (problem) => html("p", { class: "error", role: "alert" }, problem.message),
  );
  if (asked === summary) fill(byId("strongest-classes"), shown);
}

export const showModel = (model, version) => open({ ...stateOf(form), model, version });

export async function open(state) {
  const turn = ++latest;
  const { models } = await send({ path: "models" });
  const listed = state.model ? models.find(({ name }) => name === state.model) : models[0];
  const version = Number(state.version ?? listed?.version);
  const found = listed?.versions.includes(version) ? await send({ path: `models/${listed.name}?version=${version}` }) : null;
  if (turn !== latest) return;
  if (found?.name !== summary?.name || found?.version !== summary?.version) {
    byId("applied").hidden = true;
    ["apply-form", "train-form"].map(byId).forEach(clearMessages);
  }
  summary = found;
  fill(form.elements.model, models.map(({ name }) => option(name)));
  fill(form.elements.version, listed?.versions.map((one) => option(one, one === listed.default ? `${one} (default)` : one)));
  // The example is a question for the model demo. Another model may read graphs, or marked words.
  const typed = [undefined, TO_CLASSIFY].includes(state.inputs) ? (listed?.name === "demo" ? TO_CLASSIFY : "") : state.inputs;
  restore(form, { ...state, inputs: typed, model: listed?.name, version });
  remember(form);
  showSummary();
  showStrongest();
  await classify();
}

byId("strongest").addEventListener("toggle", showStrongest);
form.elements.model.addEventListener("change", ({ target }) => showModel(target.value));
form.elements.version.addEventListener("change", ({ target }) => showModel(form.elements.model.value, target.value));
