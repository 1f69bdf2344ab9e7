// A kernel's field, with controls for its options that are made from the service's schemas.

import { fault, info } from "./api.js";
import { button, fill, html, labelled, option, quiet } from "./dom.js";
import { parsedJson } from "./forms.js";

export const textKernel = () => (info.available_presets.includes("english") ? "english" : "hdag");

const branchesOf = (schema) => (schema.anyOf ? schema.anyOf.flatMap(branchesOf) : [schema]);
const asList = (value) => (value === undefined || value === null ? [] : [value].flat());

/** A name as an object, whose options can be changed. */
function opened(kind, spec) {
  if (typeof spec !== "string") return spec;
  return kind === "kernel" && Object.hasOwn(info.presets, spec) ? opened(kind, structuredClone(info.presets[spec])) : { type: spec };
}

/** The controls for a kernel, a mapping or a similarity. `write` gets the whole of it after each change. */
function editor(kind, given, write) {
  const holder = html("fieldset", { class: "options" });

  function draw(spec) {
    const { properties = {} } = info.options[kind][spec.type] ?? {};
    const type = html("select", {}, Object.keys(info.options[kind]).map((name) => option(name)));
    type.value = spec.type;
    type.addEventListener("change", () => {
      write(type.value);
      draw({ type: type.value }).focus();
    });
    const setter = (name) => (value) => {
      if (value === undefined) delete spec[name];
      else spec[name] = value;
      const lacksWeights = name === "terms" && spec.weights && spec.weights.length !== value.length;
      if (lacksWeights) delete spec.weights; // they are equal until new ones are given
      write(spec);
      if (lacksWeights) draw(spec).focus();
    };
    const controls = Object.entries(properties).filter(([name]) => name !== "type").map(([name, schema]) => control(name, schema, spec[name], setter(name)));
    fill(holder, labelled(kind, type), controls);
    return type;
  }

  draw(opened(kind, given));
  return holder;
}

function control(name, schema, value, set) {
  const branches = branchesOf(schema);
  const listed = branches.find((branch) => branch.items?.["x-spec"])?.items["x-spec"];
  const kind = listed ?? [schema, ...(schema.anyOf ?? [])].find((branch) => branch["x-spec"])?.["x-spec"];
  if (kind) return parts(name, kind, asList(value ?? schema.default), listed ? Infinity : 1, (all) => set(listed ? all : all[0]));
  const field = labelled(name, plainControl(branches, value === undefined ? schema.default : value, set));
  field.append(html("small", {}, schema.description));
  return field;
}

/** A field that holds others, such as the terms of a sum. */
function parts(name, kind, specs, most, set) {
  const holder = html("fieldset", { class: "parts" });

  function draw() {
    const change = (edit) => () => {
      edit();
      set(specs);
      draw();
      [...holder.querySelectorAll("button")].at(-1).focus();
    };
    const editors = specs.map((spec, index) => [
      editor(kind, spec, (changed) => set(Object.assign(specs, { [index]: changed }))),
      button(`Remove this ${kind}`, change(() => specs.splice(index, 1))),
    ]);
    const first = kind === "kernel" ? "hdag" : Object.keys(info.options[kind])[0];
    fill(holder, html("legend", {}, name), editors, specs.length < most && button(`Add a ${kind}`, change(() => specs.push(first))));
  }

  draw();
  return holder;
}

function plainControl(branches, value, set) {
  const [only, ...others] = branches.filter((branch) => branch.type !== "null");
  const type = others.length ? "any" : only.type;
  const empty = branches.some((branch) => branch.type === "null") ? null : undefined;
  const made = (element, read) => {
    element.addEventListener("change", () => set(element.value === "" ? empty : read(element)));
    return element;
  };
  if (type === "boolean") return made(html("input", { type: "checkbox", checked: value === true }), (box) => box.checked);
  if (!others.length && only.enum) {
    const select = html("select", {}, empty === null && option("", "none"), only.enum.map((choice) => option(choice)));
    return made(Object.assign(select, { value: value ?? "" }), () => only.enum.find((choice) => String(choice) === select.value));
  }
  if (type === "number" || type === "integer") return made(html("input", { type: "number", step: "any", value }), (box) => box.valueAsNumber);
  if (type === "string") return made(html("input", { value }), (box) => box.value);
  return made(html("input", { value: value === null ? "" : JSON.stringify(value), spellcheck: "false" }), (box) => jsonOrText(box.value));
}

/** The service says what is wrong with a text in the place of a list. */
function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Returns a function that gives the kernel's JSON form. With `submits`, a changed option shows its result at once. */
export function kernelField(field, submits = false) {
  Object.assign(field, { autocomplete: "off", spellcheck: false }).setAttribute("list", "kernels");
  const holder = html("div");
  const details = html("details", { class: "kernel-options" }, html("summary", {}, "Options of the kernel"), holder);
  field.closest(".controls").after(details);

  function read() {
    const text = field.value.trim();
    if (!text) throw fault("/kernel", `it is empty; name one, such as ${textKernel()}`);
    return text.startsWith("{") ? parsedJson(text, "/kernel") : text;
  }

  function write(spec) {
    field.value = typeof spec === "string" ? spec : JSON.stringify(spec);
    if (submits) field.form.requestSubmit();
  }

  function draw() {
    if (!details.open) return;
    const text = field.value.trim();
    const spec = opened("kernel", text.startsWith("{") ? jsonOrText(text) : text);
    fill(holder, Object.hasOwn(info.options.kernel, spec.type) ? editor("kernel", spec, write) : quiet("The field above names no kernel with options."));
  }

  details.addEventListener("toggle", draw);
  for (const event of ["change", "restore"]) field.addEventListener(event, draw);
  return read;
}
