// An item in a list of hits or of pairs, which leads to its comparison.

import { html, number } from "./dom.js";

export const pairItem = (value, address, ...lines) =>
  html("li", {}, html("a", { href: address }, html("data", { value }, number(value)), html("span", {}, lines.map((line) => html("span", { dir: "auto" }, line)))));
