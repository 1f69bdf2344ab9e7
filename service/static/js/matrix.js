// A heat map of a list of inputs, and its closest pairs. Each leads to its comparison.

import { remember, restore, stateOf } from "./address.js";
import { fault } from "./api.js";
import { comparisonOf } from "./compare.js";
import { byId, fill, html, number, percent, shortened } from "./dom.js";
import { SENTENCES } from "./examples.js";
import { connect } from "./forms.js";
import { inputBox } from "./inputs.js";
import { kernelField, textKernel } from "./kernels.js";
import { pairItem } from "./pairs.js";

const MOST_ROWS = 150;
const CLOSEST = 10;
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], PageUp: [-10, 0], PageDown: [10, 0] };
const [form, grid] = [byId("matrix-form"), byId("heat")];
const inputs = inputBox(form.elements.rows, true);
const readKernel = kernelField(form.elements.kernel, true);
let shown; // with the lines as they were typed, which the form may no longer hold

function request() {
  const lines = inputs.lines();
  if (!lines.length || lines.length > MOST_ROWS) {
    throw fault("/rows", `there are ${lines.length}. Give 1 to ${MOST_ROWS}; for more, make a collection`);
  }
  return { path: "gram", body: { rows: inputs.read(), kernel: readKernel() }, typed: { lines, ...stateOf(form) } };
}

const submit = connect(form, { request, show, result: byId("similarities"), isKept: true });

const title = (index) => `${index + 1}. ${shortened(shown.lines[index], 200)}`;
const addressAt = (...pair) => comparisonOf(...pair.map((index) => [shown.lines[index], shown.rows_kind]), { kernel: shown.kernel });

function show({ matrix }, { typed }) {
  shown = { ...typed, matrix };
  const pairs = matrix.flatMap((cells, row) => cells.slice(row + 1).map((value, after) => ({ value, row, column: row + 1 + after })));
  pairs.sort((first, second) => second.value - first.value);
  // The diagonal has no say in the colours, or all else would be pale.
  const [lowest, highest] = [Math.min(0, pairs.at(-1)?.value ?? 0), pairs[0]?.value ?? matrix[0][0]];
  const cell = (value, row, column) =>
    html(
      "td",
      { class: row === column && "own", "--heat": percent(value - lowest, highest - lowest), tabindex: row || column ? -1 : 0 },
      Math.abs(value) < 0.005 ? "0.00" : number(value, 2),
    );
  const head = html("tr", {}, html("th", { scope: "col" }, "Input"), matrix.map((_, index) => html("th", { scope: "col" }, index + 1)));
  const rows = matrix.map((cells, row) => html("tr", {}, html("th", { scope: "row", title: title(row) }, title(row)), cells.map((value, column) => cell(value, row, column))));
  fill(grid, html("thead", {}, head), html("tbody", {}, rows));
  fill(byId("closest"), pairs.slice(0, CLOSEST).map(({ value, row, column }) => pairItem(value, addressAt(row, column), title(row), title(column))));
  [byId("lowest").textContent, byId("highest").textContent] = [number(lowest, 2), number(highest, 2)];
  describe(pairs[0]?.row ?? 0, pairs[0]?.column ?? 0);
}

function describe(row, column) {
  fill(byId("cell"), html("strong", {}, number(shown.matrix[row][column])), html("span", {}, title(row)), html("span", {}, title(column)));
}

function onCell(type, act) {
  grid.addEventListener(type, (event) => event.target.matches("td") && act(event.target.parentElement.sectionRowIndex, event.target.cellIndex - 1, event));
}

onCell("focusin", describe);
onCell("pointermove", describe);
onCell("click", (row, column) => (location.hash = addressAt(row, column)));
onCell("keydown", (row, column, event) => {
  if (event.key === "Enter") event.target.click();
  if (!(event.key in MOVES)) return;
  event.preventDefault();
  const [down, across] = MOVES[event.key];
  const within = (index) => Math.max(0, Math.min(index, shown.matrix.length - 1));
  const next = grid.tBodies[0].rows[within(row + down)].cells[within(column + across) + 1];
  [event.target.tabIndex, next.tabIndex] = [-1, 0]; // Tab enters and leaves the grid in one step
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
});

export function open(state) {
  restore(form, { rows: SENTENCES.join("\n"), kernel: textKernel(), ...state });
  remember(form);
  return submit();
}
