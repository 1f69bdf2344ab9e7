// What all forms do: send a request, show each fault beside its field, and pass on the reply's notes.

import { keepInAddress, remember } from "./address.js";
import { Problem, curl, send } from "./api.js";
import { fill, html } from "./dom.js";
import { hasJob, jobReply, startJob } from "./jobs.js";

const MOST_FAULTS = 5;
const MISMATCH = /\b(kernel|mapping) (reads|needs|cannot)\b|\bthis kernel\b/;

const CONTROLS = /`"?((?:text|label|id|group)_column|encoding|format|sheet|label_separator|label_from|skip_invalid|task)"?(?:: "([^"]*)")?`/g;

/** The service names a request's fields, as in `"format": "tu"`, and their controls here have the same names. */
export const inPageWords = (message) =>
  message.replace(CONTROLS, (_, name, value) => `“${name[0].toUpperCase()}${name.slice(1).replace("_", " ")}${value ? `: ${value}` : ""}”`);

const titleOf = (field) => field.labels[0].firstChild.textContent.trim();

/** A field's name is the first step of the pointer to it. */
function showFault(form, messages, { pointer, detail }) {
  const [, name, ...inside] = (pointer ?? "").replace(/^#/, "").split("/");
  const field = form.elements.namedItem(name);
  const isList = field?.dataset.lines !== undefined && inside.length;
  const line = isList ? ` (each line is one), number ${Number(inside.shift()) + 1}` : "";
  const kernel = field && name !== "kernel" && MISMATCH.test(detail) ? form.elements.namedItem("kernel") : null;
  const within = field && (inside.length > 1 || name === "kernel") && inside.length ? `, at /${inside.join("/")}` : "";
  const place = field ? `${kernel ? "The kernel does not suit " : ""}${titleOf(field)}${line}${within}: ` : name ? `${name}: ` : "";
  const message = html("p", { class: "error", role: "alert" }, place, inPageWords(detail));
  const blamed = kernel ?? field;
  blamed?.setAttribute("aria-invalid", "true");
  if (blamed?.type === "textarea") blamed.after(message);
  else messages.append(message);
}

export const noteList = (notes = []) => notes.length > 0 && html("ul", { class: "notes" }, notes.map((note) => html("li", {}, inPageWords(note))));

/**
 * `request(action)` makes the request, where `action` is the value of the button that was pressed, and
 * `show(reply, request)` shows its answer in `result`. A form that `isKept` has its state in the address. One that
 * `isJob` or `changes` things takes one request at a time. Returns a function that submits.
 */
export function connect(form, { request, show, result, isKept, isJob, changes }) {
  const [command, messages] = [html("pre", { tabindex: 0 }), html("div", { class: "messages" })];
  const details = html("details", { class: "curl", hidden: true }, html("summary", {}, "The same with curl"), command);
  form.append(messages, details);
  let latest = 0;

  async function run(work) {
    const turn = ++latest;
    form.querySelectorAll(".error:not(.preview *)").forEach((message) => message.remove());
    form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
    fill(messages);
    [form, result].forEach((part) => part?.setAttribute("aria-busy", "true"));
    try {
      const [reply, made] = await work();
      if (turn !== latest) return;
      if (reply) await show(reply, made);
      if (turn !== latest) return;
      fill(messages, noteList(reply?.notes));
      if (result) result.hidden = !reply;
    } catch (error) {
      if (result && turn === latest) result.hidden = true;
      if (!(error instanceof Problem)) throw error;
      if (turn === latest) error.faults.slice(0, MOST_FAULTS).forEach((found) => showFault(form, messages, found));
    } finally {
      if (turn === latest) [form, result].forEach((part) => part?.removeAttribute("aria-busy"));
    }
  }

  function submit(action) {
    if ((isJob || changes) && form.ariaBusy) return;
    return run(async () => {
      const made = await request(action);
      if (!made) return [];
      [command.textContent, details.hidden] = [curl(made), false];
      if (!isJob) return [await send(made), made];
      await startJob(form, made);
      return [await jobReply(form, messages), made];
    });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (isKept) remember(form);
    submit(event.submitter?.value);
  });
  form.addEventListener("click", (event) => {
    // The first click's work may be over before the second comes.
    if (event.detail > 1 && event.target.type === "submit") event.preventDefault();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  if (isKept) keepInAddress(form);
  addEventListener("started", () => hasJob(form) && !form.ariaBusy && run(async () => [await jobReply(form, messages)]));
  return submit;
}

/** Take away what a form has said, once that is about something else. */
export const clearMessages = (form) => form.ariaBusy || form.querySelectorAll(".messages, :scope > [role=status]").forEach((part) => fill(part));

export function parsedJson(text, pointer) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Problem([{ pointer, detail: `this is read as JSON, but: ${error.message}` }]);
  }
}
