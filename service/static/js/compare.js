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
      top: 100,
      draw: true,
    },
  }),
  show,
});

// Each term of a sum sees the inputs in its own way, so it has its own features and drawings.
async function show(reply) {
  const { value, terms } = reply;
  const buttons = terms.map(({ type, mappings, views, share }, index) => {
    const name = [...new Set([views.a, ...mappings, type])].filter(Boolean).join(" · ");
    return html("button", { type: "button", click: () => choose(index) }, `${name}: ${number(share)}`);
  });
  function choose(chosen) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    return showTerm(reply, chosen);
  }
  await choose(Math.max(0, terms.findIndex((term) => term.drawings.a)));
  byId("similarity").textContent = number(value);
  byId("terms").replaceChildren(...(terms.length > 1 ? buttons : []));
  byId("comparison").hidden = false;
}

async function showTerm({ features, terms, notes = [] }, index) {
  const { share = 0, drawings = {} } = terms[index] ?? {};
  const pictures = await Promise.all(SIDES.map((side) => drawn(drawings[side], side)));
  SIDES.forEach((side, at) => byId(`drawing-${side}`).replaceChildren(pictures[at]));
  const narrow = pictures.every((picture) => picture.viewBox?.baseVal.width < 520);
  document.querySelector(".drawings").classList.toggle("side-by-side", narrow);

  const own = features.filter((feature) => feature.term === index);
  const light = (feature) => SIDES.forEach((side) => lightNodes(byId(`drawing-${side}`), feature?.nodes[side] ?? []));
  byId("features").replaceChildren(...featureItems(own, light));
  const rest = own.reduce((left, feature) => left - feature.contribution, share);
  const others = Math.abs(rest) > 1e-9 * Math.abs(share) ? `Smaller ones add ${number(rest)}.` : "";
  const hint = own.length ? "Point at one to see where it is." : share ? "" : "None.";
  byId("rest").textContent = [hint, others, ...notes].join(" ");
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
