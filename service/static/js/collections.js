// Making a collection, searching it, and listing its duplicates.

import { remember, restore, stateOf } from "./address.js";
import { fault, send } from "./api.js";
import { comparisonOf } from "./compare.js";
import { byId, counted, fill, html, option, shortened } from "./dom.js";
import { QUERY } from "./examples.js";
import { clearMessages, connect } from "./forms.js";
import { asTyped, glimpse, inputBox } from "./inputs.js";
import { kernelField } from "./kernels.js";
import { pairItem } from "./pairs.js";
import { upload } from "./upload.js";

const MOST_PAIRS = 50;
const SUITED = { text: "keywords", tree: "wl", graph: "wl", penman: "wl", code: "wl", vector: "linear" }; // a kernel for each shape
const [form, indexForm] = [byId("search-form"), byId("index-form")];
const picker = form.elements.collection;
const query = inputBox(form.elements.inputs);

let shown; // the collection that the duplicates are of

function chosen() {
  if (!picker.value) throw fault("/collection", picker.length ? "the address names one that is not here; choose another" : "there is none yet; make one below");
  return picker.value;
}

function dataLine({ id, input, data }) {
  const others = Object.entries(data ?? {}).filter(([, value]) => value !== input.text && value !== "");
  const fields = [["id", id], ...others].map(([name, value]) => `${name}: ${shortened(typeof value === "string" ? value : JSON.stringify(value), 200)}`);
  return html("small", {}, fields.join(" · "));
}

const search = connect(form, {
  result: byId("found"),
  isKept: true,
  request() {
    const body = { collection: chosen(), inputs: query.read(), top_k: form.elements.top_k.valueAsNumber, with_input: true };
    return query.lines()[0].trim() && { path: "search", body };
  },
  show({ results: [hits] }, { body: { collection, inputs } }) {
    const item = (hit) => pairItem(hit.value, comparisonOf(asTyped(inputs[0]), asTyped(hit.input), { collection }), glimpse(hit.input), dataLine(hit));
    byId("hit-count").textContent = hits.length ? `${counted(hits.length, "hit")}. Open one to see it beside the query.` : "Nothing here is like the query.";
    fill(byId("hits"), hits.map(item));
  },
});

connect(byId("duplicates-form"), {
  result: byId("duplicates"),
  isJob: true,
  request: () => ({ path: "duplicates", body: { collection: chosen(), min_value: byId("duplicates-least").valueAsNumber } }),
  async show({ pairs, groups }, made) {
    const collection = made?.body.collection ?? chosen();
    const stored = (id) => send({ path: `collections/${collection}/items/${encodeURIComponent(id)}` });
    const items = [];
    for (const { a, b, value } of pairs.slice(0, MOST_PAIRS)) {
      const both = await Promise.all([a, b].map(stored));
      const lines = both.map(({ id, input }) => [glimpse(input), html("small", {}, `id: ${id}`)]);
      items.push(pairItem(value, comparisonOf(...both.map(({ input }) => asTyped(input)), { collection }), ...lines));
    }
    const cut = pairs.length > MOST_PAIRS ? ` These are the closest ${MOST_PAIRS}; the curl command gives all.` : "";
    byId("pair-count").textContent = `${collection} has ${counted(pairs.length, "pair")} in ${counted(groups.length, "group")}.${cut}`;
    fill(byId("pairs"), items);
  },
});

const file = upload(byId("index-upload"), ["text_column", "more_text", "id_column"], (shape) => {
  const { kernel } = indexForm.elements;
  if (Object.values(SUITED).includes(kernel.value)) kernel.value = SUITED[shape] ?? kernel.value;
});
const readKernel = kernelField(indexForm.elements.kernel);

connect(indexForm, {
  isJob: true,
  async request() {
    fill(byId("indexed"));
    return { path: "collections", body: { name: indexForm.elements.name.value.trim(), kernel: readKernel(), file: await file.read() } };
  },
  async show({ name, items }) {
    await open({ collection: name });
    byId("indexed").textContent = `Made ${name}, with ${counted(items, "item")}. It is now the collection above.`;
  },
});

connect(byId("drop-form"), {
  changes: true,
  request: () => confirm(`Delete the collection ${chosen()}? This cannot be undone.`) && { path: `collections/${chosen()}`, method: "DELETE" },
  show: () => open({ inputs: form.elements.inputs.value }),
});

picker.addEventListener("change", () => open(stateOf(form)));

export async function open(state) {
  const { collections } = await send({ path: "collections" });
  if (state.collection !== shown) byId("duplicates").hidden = true;
  [byId("duplicates-form"), indexForm].forEach(clearMessages);
  fill(picker, collections.map(({ name, items }) => option(name, `${name} (${items === null ? "damaged" : counted(items, "item")})`)));
  restore(form, { inputs: (state.collection ?? collections[0]?.name) === "demo" ? QUERY : "", collection: collections[0]?.name, ...state });
  shown = picker.value;
  remember(form);
  await search();
}
