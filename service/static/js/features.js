// Lists of features, with a bar for each one's part.

import { button, html, largestOf, number, percent } from "./dom.js";

/** One item for each text, since several terms of a sum may hold the same feature. `parts` has what it was made of. */
export function merged(features, amount = "contribution") {
  const groups = new Map();
  for (const found of features) groups.set(found.feature, [...(groups.get(found.feature) ?? []), found]);
  const items = [...groups].map(([feature, parts]) => ({ feature, parts, contribution: parts.reduce((sum, part) => sum + part[amount], 0) }));
  return items.sort((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution));
}

const cells = ({ feature, contribution }) => [html("span", { dir: "ltr" }, feature), html("data", { value: contribution }, number(contribution))];
const largestIn = (features) => largestOf(features.map((feature) => feature.contribution));

export const featureRows = (features) =>
  features.map((feature) => html("li", { class: "bar", "--share": percent(feature.contribution, largestIn(features)) }, cells(feature)));

/** Pointing at one or focusing it calls `light` with it, and a click keeps it lit. The arrow keys move among them. */
export function featureItems(features, light, largest = largestIn(features)) {
  let kept = null;
  const buttons = features.map((feature, index) =>
    button(cells(feature), () => keep(feature), {
      class: "bar",
      "aria-pressed": "false",
      "--share": percent(feature.contribution, largest),
      tabindex: index ? -1 : 0,
      pointerenter: () => light(feature),
      focus: () => light(feature),
      pointerleave: () => light(kept),
      blur: () => light(kept),
      keydown: (event) => move(event, index),
    }),
  );

  function keep(feature) {
    kept = kept === feature ? null : feature;
    buttons.forEach((one, index) => (one.ariaPressed = features[index] === kept));
    light(kept);
  }

  function move(event, index) {
    const next = buttons[index + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    buttons.forEach((one) => (one.tabIndex = one === next ? 0 : -1));
    next.focus();
  }

  return buttons.map((one) => html("li", {}, one));
}
