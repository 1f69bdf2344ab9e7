// Building the page. Strings only ever become text nodes or attribute values, never markup.

export const byId = (id) => document.getElementById(id);

/** Attributes and children that are null, undefined or false are left out, and lists of children are opened. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isThere(value)) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

const isThere = (value) => value !== null && value !== undefined && value !== false;

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isThere));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, click, attributes = {}) => html("button", { type: "button", click, ...attributes }, text);
export const quiet = (...text) => html("p", { class: "quiet" }, text);
export const option = (value, text = value) => html("option", { value }, text);

let fields = 0;

export function labelled(text, control) {
  control.id ||= `field-${++fields}`;
  return html("div", { class: "field" }, html("label", { for: control.id }, text), control);
}

/** A cell is its content, or else a whole td or th. A wide table scrolls, also by keyboard. */
export function table(caption, header, rows) {
  const cell = (content) => (content instanceof HTMLTableCellElement ? content : html("td", { dir: "auto" }, content));
  const head = html("tr", {}, header.map((name) => (name === "" ? html("td") : html("th", { scope: "col" }, name))));
  const whole = html("table", { class: "plain" }, html("thead", {}, head), html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell)))));
  return html("div", {}, html("h3", {}, caption), html("div", { class: "scroll tall", tabindex: 0, role: "group", "aria-label": caption }, whole));
}

export function number(value, decimals = 3) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size && size < 10 ** -decimals)) return value.toExponential(size > 1 ? decimals : 1);
  return value.toFixed(size >= 1e4 ? 0 : decimals);
}

export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export function shortened(text, longest) {
  const letters = [...text];
  return letters.length > longest ? letters.slice(0, longest - 1).join("") + "…" : text;
}

export const percent = (part, whole) => `${whole ? Math.min(100, (100 * Math.abs(part)) / whole).toFixed(1) : 0}%`;
export const largestOf = (values) => values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
