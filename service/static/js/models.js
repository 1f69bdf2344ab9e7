// Classifying with a stored model, looking into it, and training a new one.

import { fault, send } from "./api.js";
import { byId, html, number, percent } from "./dom.js";
import { predictionCard } from "./evidence.js";
import { TO_CLASSIFY } from "./examples.js";
import { connect, typedInput, typedKernel, typedLines } from "./forms.js";

const picker = byId("classify-model");

async function listModels(chosen) {
  const { models } = await send({ path: "models" });
  const classifiers = models.filter((model) => model.task === "classification");
  picker.replaceChildren(
    ...classifiers.map(({ name, version, classes }) => html("option", { value: name }, `${name} (version ${version}, ${classes.length} classes)`)),
  );
  if (classifiers.some((model) => model.name === chosen)) picker.value = chosen;
}

const classify = connect(byId("classify-form"), {
  fields: { inputs: "classify-inputs", model: "classify-model" },
  result: byId("predictions"),
  async request() {
    if (!picker.value) await listModels("demo");
    if (!picker.value) throw fault("/model", "There is no classifier yet. Train one below.");
    const inputs = typedLines(byId("classify-inputs")).map((line, index) => typedInput(line, `/inputs/${index}`));
    if (!inputs.length) throw fault("/inputs", "Type something to classify.");
    return { path: "classify", body: { model: picker.value, inputs, explain: true } };
  },
  show({ predictions }, { inputs }) {
    byId("predictions").replaceChildren(...predictions.map((prediction, index) => predictionCard(prediction, inputs[index])));
  },
});

function classFeatures({ label, features }) {
  const rows = features.map(({ feature, weight }) =>
    html("li", { class: "row", "--share": percent(weight, features[0].weight) }, html("span", {}, feature), html("data", { value: weight }, number(weight, 2))),
  );
  const list = rows.length ? html("ol", { class: "features" }, ...rows) : html("p", { class: "quiet" }, "No feature has a name.");
  return html("div", {}, html("h2", {}, label), list);
}

async function showStrongest() {
  const name = picker.value;
  if (!byId("strongest").open || !name) return;
  byId("strongest-classes").replaceChildren(html("p", { class: "quiet" }, "Looking…"));
  const shown = await send({ path: "inspect", body: { model: name, top: 8 } }).then(
    (reply) => reply.classes.map(classFeatures),
    (problem) => [html("p", { class: "error", role: "alert" }, problem.message)],
  );
  if (name === picker.value) byId("strongest-classes").replaceChildren(...shown);
}

async function fileText(file, encoding) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw fault("/file", `This file is not text in ${encoding}. Save it as CSV in UTF-8, or set Encoding, as to windows-1252 or utf-16.`);
  }
}

function fileBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(fault("/file", "This file cannot be read."));
    reader.readAsDataURL(file);
  });
}

connect(byId("train-form"), {
  fields: { name: "train-name", kernel: "train-kernel", file: "train-file" },
  async request() {
    const typed = (id) => byId(id).value.trim() || undefined;
    const [upload] = byId("train-file").files;
    byId("trained").textContent = "";
    const file = {
      name: upload.name,
      ...(/\.(zip|gz)$/i.test(upload.name)
        ? { base64: await fileBase64(upload) }
        : { text: await fileText(upload, typed("train-encoding") ?? "utf-8") }),
      format: typed("train-format"),
      text_column: typed("train-text-column"),
      label_column: typed("train-label-column"),
    };
    return { path: "models", body: { name: typed("train-name"), kernel: typedKernel(byId("train-kernel")), file } };
  },
  async show({ name, version, classes, examples, notes = [] }) {
    byId("trained").textContent = [`Trained ${name}, version ${version}: ${examples} examples in ${classes.length} classes. It is now the model above.`, ...notes.map((note) => `Note: ${note}.`)].join(" ");
    await listModels(name);
    showStrongest();
    await classify();
  },
});

byId("strongest").addEventListener("toggle", showStrongest);
picker.addEventListener("change", () => {
  showStrongest();
  classify();
});

export function start(kernel) {
  byId("classify-inputs").value ||= TO_CLASSIFY;
  byId("train-kernel").value ||= kernel;
  return classify();
}
