// What takes a data file in the view of models: training one, and using one on the file.

import { byId, counted, fill, html } from "./dom.js";
import { connect } from "./forms.js";
import { kernelField } from "./kernels.js";
import { chosenModel, showModel } from "./models.js";
import { qualityReport } from "./quality.js";
import { upload } from "./upload.js";

const FOLDS = 5;
const FEWEST_TO_MEASURE = 20; // examples
const form = byId("train-form");
const [toTrain, toApply] = ["train", "apply"].map((name) => upload(byId(`${name}-upload`), ["text_column", "more_text", "label_column", "group_column"]));
const readKernel = kernelField(form.elements.kernel);

connect(form, {
  isJob: true,
  async request() {
    fill(byId("trained"));
    const { name, task, promote } = form.elements;
    const [kernel, file] = [readKernel(), await toTrain.read()];
    const folds = kernel !== "auto" && toTrain.count() >= FEWEST_TO_MEASURE ? FOLDS : undefined; // auto measures itself
    return { path: "models", body: { name: name.value.trim(), task: task.value, kernel, folds, promote: promote.checked, file } };
  },
  async show({ name, version, examples }) {
    await showModel(name, version);
    byId("trained").textContent = `Trained ${name}, version ${version}, on ${counted(examples, "example")}. It is now the model above.`;
  },
});

let tableAddress;

function downloadLink(table, name = "data") {
  URL.revokeObjectURL(tableAddress);
  tableAddress = URL.createObjectURL(table);
  return html("p", {}, html("a", { href: tableAddress, download: `${name.replace(/\.[^.]*(\.gz)?$/, "")}-answers.csv` }, "Download the table of answers"));
}

connect(byId("apply-form"), {
  isJob: true,
  result: byId("applied"),
  async request(action) {
    const body = { ...chosenModel(), file: await toApply.read() };
    return action === "measure" ? { path: "evaluate", body: { ...body, max_errors: 20 } } : { path: "classify/table", body };
  },
  show(reply, made) {
    const heading = reply.model && html("h3", {}, `${reply.model}, version ${reply.version}`);
    fill(byId("applied"), reply.table ? downloadLink(reply.table, made?.body.file.name) : [heading, qualityReport(reply, "example")]);
  },
});

byId("apply-upload").addEventListener("change", () => (byId("applied").hidden = true));
