// Two inputs, drawn, with the substructures that they share.

import { addressOf, remember, restore, stateOf } from "./address.js";
import { button, byId, fill, number } from "./dom.js";
import { drawn, lightNodes } from "./drawing.js";
import { COMPARISONS } from "./examples.js";
import { featureItems } from "./features.js";
import { connect } from "./forms.js";
import { inputBox } from "./inputs.js";
import { kernelField, textKernel } from "./kernels.js";
import { colouredWords, spannedShares } from "./words.js";

const SIDES = ["a", "b"];
const OF_COLLECTION = "collection:"; // in the kernel's field, before a collection's name
const NARROW = 460; // drawings up to this wide stand side by side
const form = byId("compare-form");
const [a, b] = SIDES.map((side) => inputBox(form.elements[side]));
const readKernel = kernelField(form.elements.kernel, true);
let latestTerm = 0;
let chosenTerm = null; // it stays while the number of terms does
let own = null; // what was typed before an example took its place

/** The address of a comparison. Each side is [typed, kind]. */
export function comparisonOf([a, aKind], [b, bKind], { kernel, collection }) {
  return addressOf("compare", { a, a_kind: aKind, b, b_kind: bKind, kernel: kernel ?? OF_COLLECTION + collection });
}

function request() {
  const kernel = readKernel();
  const measure = kernel.startsWith?.(OF_COLLECTION) ? { collection: kernel.slice(OF_COLLECTION.length) } : { kernel };
  return { path: "explain", body: { a: a.read()[0], b: b.read()[0], ...measure, top: 100, draw: true, shares: true } };
}

const submit = connect(form, { request, show, result: byId("comparison"), isKept: true });

// Each term of a sum sees the inputs in its own way, so it has its own features and drawings.
async function show(reply) {
  const { value, terms } = reply;
  const buttons = terms.map(({ type, mappings, views, share }, index) => {
    const name = [...new Set([views.a, ...mappings, type])].filter(Boolean).join(" · ");
    return button(`${name}: ${number(share)}`, () => choose(index));
  });
  function choose(chosen) {
    chosenTerm = { chosen, among: terms.length };
    buttons.forEach((one, index) => (one.ariaPressed = index === chosen));
    return showTerm(reply, chosen);
  }
  byId("similarity").textContent = number(value);
  fill(byId("terms"), terms.length > 1 && buttons);
  byId("comparison").hidden = false; // the drawings need to know their room
  await choose(chosenTerm?.among === terms.length ? chosenTerm.chosen : Math.max(0, terms.findIndex((term) => term.drawings.a)));
}

async function showTerm({ features, terms }, index) {
  const turn = ++latestTerm;
  const { share = 0, drawings = {}, texts = {}, shares = {} } = terms[index] ?? {};
  const room = byId("sides").clientWidth - 40;
  const pictures = await Promise.all(SIDES.map((side) => drawn(drawings[side], side.toUpperCase(), room, shares[side])));
  if (turn !== latestTerm) return;
  const listed = features.filter((feature) => feature.term === index);
  const lights = SIDES.map((side, at) => {
    const words = side in texts && colouredWords(texts[side], spannedShares([terms[index]], side), listed.flatMap((feature) => feature.spans[side]));
    fill(byId(`words-${side}`), words.element);
    fill(byId(`drawing-${side}`), pictures[at]);
    return (feature) => {
      words.light?.(feature?.spans[side]);
      lightNodes(byId(`drawing-${side}`), feature?.nodes[side]);
    };
  });
  const widths = pictures.map((picture) => picture.querySelector("svg")?.viewBox.baseVal.width ?? 0);
  byId("sides").classList.toggle("columns", Math.max(...widths) < Math.min(NARROW, room / 2));
  fill(byId("features"), featureItems(listed, (feature) => lights.forEach((light) => light(feature))));
  const rest = listed.reduce((left, feature) => left - feature.contribution, share);
  const others = Math.abs(rest) > 1e-9 * Math.abs(share) ? `Smaller ones add ${number(rest)}.` : "";
  byId("rest").textContent = `${listed.length ? "Point at one to see where it is." : share ? "" : "None."} ${others}`;
}

export function open(state) {
  restore(form, { kernel: textKernel(), ...("a" in state ? state : { ...COMPARISONS.Sentences, ...state }) });
  remember(form);
  return submit();
}

function replaceWith(state) {
  remember(form);
  restore(form, { kernel: textKernel(), ...state });
  remember(form, true);
  byId("undo").hidden = !own;
  submit();
}

function tryExample(example) {
  const typed = stateOf(form);
  if (!Object.values(COMPARISONS).some((known) => known.a === typed.a && known.b === typed.b)) own = typed;
  replaceWith(example);
}

byId("undo").before(...Object.entries(COMPARISONS).map(([name, example]) => button(name, () => tryExample(example))));
byId("undo").addEventListener("click", () => {
  const typed = own;
  own = null;
  replaceWith(typed);
  form.elements.a.focus();
});
