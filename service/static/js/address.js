// The address holds a view's state, as in #compare?a=one&b=two, so that it can be reloaded and shared.

import { byId } from "./dom.js";

const TYPING_PAUSE = 300; // milliseconds

export const addressOf = (view, state) => `#${view}?${new URLSearchParams(Object.entries(state).filter(([, value]) => value !== undefined))}`;

export function current() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, state: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

const namedIn = (form) => [...form.elements].filter((field) => field.name);

/** An empty choice, such as a kind that is left to be guessed, is no part of it. */
export const stateOf = (form) =>
  Object.fromEntries(namedIn(form).filter((field) => field.value || field.type !== "select-one").map(({ name, value }) => [name, value]));

export function restore(form, state) {
  for (const field of namedIn(form)) field.value = state[field.name] ?? field.defaultValue ?? "";
  for (const field of namedIn(form)) field.dispatchEvent(new Event("restore"));
}

/** With `isStep`, the browser's Back leads to the state before. */
export function remember(form, isStep = false) {
  const view = form.closest("section").id;
  const address = addressOf(view, stateOf(form));
  const isShown = !byId(view).hidden && [view, ""].includes(current().view);
  byId(`to-${view}`).setAttribute("href", address);
  if (isShown && address !== location.hash) history[isStep ? "pushState" : "replaceState"](null, "", address);
}

export function keepInAddress(form) {
  let waiting;
  form.addEventListener("change", () => remember(form));
  form.addEventListener("input", () => {
    clearTimeout(waiting); // browsers limit how often the address may change
    waiting = setTimeout(() => remember(form), TYPING_PAUSE);
  });
}
