// Two inputs, drawn, with the substructures that they share.

import { byId, featureItems, html, number } from "./dom.js";
import { drawn, lightNodes } from "./drawing.js";
import { COMPARISONS } from "./examples.js";
import { connect, typedInput, typedKernel } from "./forms.js";

const SIDES = ["a", "b"];
const fields = { a: "compare-a", b: "compare-b", kernel: "compare-kernel" };
let textKernel = "hdag";

const submit = connect(byId("compare-form"), {
  fields,
  result: byId("comparison"),
  request: () => ({
    path: "explain",
    body: {
      a: typedInput(byId(fields.a).value, "/a"),
      b: typedInput(byId(fields.b).value, "/b"),
      kernel: typedKernel(byId(fields.kernel)),
      top: 50,
      draw: true,
    },
  }),
  show,
});

async function show({ value, features, rest, terms, notes }) {
  // Each term of a sum sees the inputs in its own way, so it has its own drawings.
  const pictures = [];
  const pictureOf = (term) => (pictures[term] ??= Promise.all(SIDES.map((side) => drawn(terms[term]?.drawings?.[side], side))));
  const termButtons = terms.map(({ type, share, views }, term) =>
    html("button", { type: "button", click: () => showTerm(term) }, [views.a, type, number(share)].filter(Boolean).join(" · ")),
  );
  let shownTerm = null;
  let litFeature = null;

  async function showTerm(term) {
    if (term === shownTerm) return;
    shownTerm = term;
    const elements = await pictureOf(term);
    if (term !== shownTerm) return;
    SIDES.forEach((side, index) => byId(`drawing-${side}`).replaceChildren(elements[index]));
    termButtons.forEach((button, index) => button.setAttribute("aria-pressed", index === term));
    const narrow = elements.every((element) => element.viewBox?.baseVal.width < 520);
    document.querySelector(".drawings").classList.toggle("side-by-side", narrow);
  }

  async function light(feature) {
    litFeature = feature;
    if (feature) await showTerm(feature.term);
    await pictureOf(shownTerm);
    for (const side of SIDES) lightNodes(byId(`drawing-${side}`), litFeature?.nodes[side] ?? []);
  }

  await showTerm(Math.max(0, terms.findIndex((term) => term.drawings?.a)));
  byId("similarity").textContent = number(value);
  byId("terms").replaceChildren(...(terms.length > 1 ? termButtons : []));
  byId("features").replaceChildren(...featureItems(features, light));
  const others = Math.abs(rest) > 1e-9 * Math.abs(value) ? `All the others add ${number(rest)}.` : "";
  const hint = features.length ? "Point at one to see where it is." : "None.";
  byId("rest").textContent = [hint, others, ...(notes ?? [])].join(" ");
  byId("comparison").hidden = false;
}

export function compare({ a, b, kernel = textKernel }) {
  for (const [name, value] of Object.entries({ a, b, kernel })) byId(fields[name]).value = value;
  return submit();
}

export function start(kernel) {
  textKernel = kernel;
  return byId(fields.a).value ? submit() : compare(COMPARISONS.Sentences);
}

for (const [name, example] of Object.entries(COMPARISONS)) {
  document.querySelector(".examples").append(html("button", { type: "button", click: () => compare(example) }, name));
}
