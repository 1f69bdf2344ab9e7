// How good a model is: its figures, what it confuses, and the labels that are likely wrong.

import { counted, html, number, percent, quiet, table } from "./dom.js";
import { glimpse } from "./inputs.js";

const NO_METRICS = ["examples", "C", "folds", "ranked_groups", "version", "error_count"];
const MOST_CONFUSED = 50; // classes

const share = (value) => `${(100 * value).toFixed(1)}%`;
const labelText = (label) => (typeof label === "number" && !Number.isInteger(label) ? number(label) : [label].flat().join(", "));

function confusionTable({ confusion, classes }) {
  const rows = confusion.map((counts, row) => {
    const cell = (count, column) =>
      html("td", { class: `count ${row === column ? "for" : "against"}`, "--share": percent(Math.sqrt(count), Math.sqrt(Math.max(...counts))) }, count || "");
    return [html("th", { scope: "row" }, classes[row].label), ...counts.map(cell)];
  });
  return table("The confusion matrix: a row for each true class, and a column for each answer", ["", ...classes.map(({ label }) => String(label))], rows);
}

function errorTable(errors) {
  const place = ({ file, line, id, index }) => file ?? (line ? `line ${line}` : id === undefined ? `number ${index + 1}` : `id ${id}`);
  const rows = errors.map((error) => [place(error), error.text ?? glimpse(error.input), labelText(error.label), labelText(error.predicted), number(error.margin, 2)]);
  return table("Likely wrong labels: the errors that the model was surest of", ["where", "input", "label", "answer", "margin"], rows);
}

/** A model's stored quality, or the reply of /evaluate. */
export function qualityReport(quality, what) {
  const { examples, classes, confusion, errors = [], min_scores: cuts = [] } = quality;
  const metrics = Object.entries(quality).filter(([name, value]) => typeof value === "number" && !NO_METRICS.includes(name));
  const classRows = classes?.map(({ label, examples, precision, recall, f1 }) => [labelText(label), examples, ...[precision, recall, f1].map(share)]);
  return [
    html("p", { class: "row metrics" }, metrics.map(([name, value]) => html("span", {}, html("strong", {}, number(value)), ` ${name.replaceAll("_", " ")}`))),
    quiet(`Measured on ${counted(examples, what)}.`),
    html(
      "div",
      { class: "spread wide" },
      classes && table("The classes", ["class", "examples", "precision", "recall", "F1"], classRows),
      cuts.length > 1 && table("If it gives no answer below a score", ["min_score", "answered", "accuracy"], cuts.map((cut) => [cut.min_score, share(cut.answered), share(cut.accuracy)])),
    ),
    confusion?.length <= MOST_CONFUSED && confusionTable(quality),
    errors.length > 0 && errorTable(errors),
  ];
}

export function choiceReport({ tried, left_out: leftOut, metric }) {
  const rows = [...tried.map(({ name, score, weight }) => [name, number(score), weight || "none"]), ...leftOut.map(({ name, reason }) => [name, reason, "left out"])];
  return table("The kernels that auto tried", ["kernel", `${metric} alone`, "weight"], rows);
}
