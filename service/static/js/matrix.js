// A heat map of a list of inputs. A cell opens its comparison.

import { fault } from "./api.js";
import { compare } from "./compare.js";
import { byId, html, number } from "./dom.js";
import { SENTENCES } from "./examples.js";
import { connect, typedInput, typedKernel, typedLines } from "./forms.js";

const MOST_ROWS = 150;
const MOST_WITH_NUMBERS = 24;
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const fields = { rows: "matrix-rows", kernel: "matrix-kernel" };
let asked; // as it was typed, which the fields may no longer hold when a cell is chosen

const submit = connect(byId("matrix-form"), { fields, result: byId("heat-card"), request, show });

function request() {
  const lines = typedLines(byId(fields.rows));
  if (!lines.length || lines.length > MOST_ROWS) {
    throw fault("/rows", `There are ${lines.length} inputs. Give 1 to ${MOST_ROWS}; for more, run: hdag gram FILE --plot map.png`);
  }
  asked = { lines, kernel: byId(fields.kernel).value };
  const rows = lines.map((line, index) => typedInput(line, `/rows/${index}`));
  return { path: "gram", body: { rows, kernel: typedKernel(byId(fields.kernel)) } };
}

function show({ matrix }) {
  const { lines, kernel } = asked;
  const values = matrix.flat();
  const [lowest, highest] = [Math.min(0, ...values), Math.max(...values)];

  function cell(value, row, column) {
    // The root spreads the colours over small values, where most pairs are.
    const heat = Math.sqrt((value - lowest) / (highest - lowest || 1));
    const description = `${row + 1} and ${column + 1}: ${number(value)}`;
    const attributes = {
      type: "button",
      class: heat > 0.68 ? "hot" : "",
      "--heat": `${100 * heat}%`,
      tabindex: row || column ? -1 : 0, // Tab enters and leaves the grid in one step
      title: description,
      "aria-label": description,
      click: () => {
        compare({ a: lines[row], b: lines[column], kernel });
        location.hash = "compare";
      },
      keydown: (event) => move(event, row, column),
    };
    return html("td", {}, html("button", attributes, number(value, 2)));
  }

  const head = html("tr", {}, html("td"), ...lines.map((_, index) => html("th", { scope: "col" }, index + 1)));
  const rows = matrix.map((cells, row) =>
    html("tr", {}, html("th", { scope: "row", title: lines[row] }, `${row + 1}. ${lines[row]}`), ...cells.map((value, column) => cell(value, row, column))),
  );
  byId("heat").replaceChildren(head, ...rows);
  byId("heat").classList.toggle("many", lines.length > MOST_WITH_NUMBERS);
  byId("heat-card").hidden = false;
}

function move(event, row, column) {
  if (!(event.key in MOVES)) return;
  event.preventDefault();
  const [down, across] = MOVES[event.key];
  const next = byId("heat").rows[row + down + 1]?.cells[column + across + 1]?.querySelector("button");
  if (!next) return;
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}

export function start(kernel) {
  byId(fields.rows).value ||= SENTENCES.join("\n");
  byId(fields.kernel).value ||= kernel;
  return submit();
}
