// What all forms do: read what was typed, send it, and show each fault beside its field.

import { Problem, curl, fault, send } from "./api.js";
import { byId, html } from "./dom.js";

function parsedJson(text, pointer) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw fault(pointer, `This starts like JSON, but: ${error.message}`);
  }
}

export function typedInput(text, pointer) {
  const trimmed = text.trim();
  if (trimmed.startsWith("{")) return parsedJson(trimmed, pointer);
  if (/^(#.*\n)*\(\s*[^\s()/]+\s*\/\s/.test(trimmed)) return { penman: text };
  // "(Really) who won?" is a sentence; "(S (N a" is a tree with a fault.
  if (/^\((\s*[^\s()]*\s*\(|[^()]*\)$)/.test(trimmed)) return { tree: text };
  return /^1\t/m.test(trimmed) ? { conllu: text } : trimmed;
}

export function typedKernel(field) {
  const text = field.value.trim();
  return text.startsWith("{") ? parsedJson(text, "/kernel") : text || "hdag";
}

export const typedLines = (field) => field.value.split("\n").filter((line) => line.trim());

function showFault(form, fields, { pointer, detail }) {
  const [, name, ...inside] = (pointer ?? "").replace(/^#/, "").split("/");
  const field = byId(fields[name]);
  const isList = field && ["rows", "inputs"].includes(name) && inside.length;
  const line = isList ? `Input ${Number(inside.shift()) + 1}: ` : "";
  const where = field && inside.length > 1 ? `/${inside.join("/")}: ` : "";
  const message = html("p", { class: "error", role: "alert" }, line, where, detail);
  field?.setAttribute("aria-invalid", "true");
  const beside = field?.closest(".controls") ?? field ?? [...form.querySelectorAll(".controls")].at(-1);
  beside.after(message);
}

/**
 * `fields` gives the element's id for each field of the request. `request()` makes the request, `show(reply)`
 * shows its answer, and `result` is dimmed while it is out of date. Returns a function that submits.
 */
export function connect(form, { fields, request, show, result }) {
  const command = html("pre", { tabindex: 0 });
  form.append(html("details", { class: "curl" }, html("summary", {}, "The same with curl"), command));
  let latest = 0;

  async function submit() {
    const turn = ++latest;
    form.querySelectorAll(".error").forEach((message) => message.remove());
    form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
    form.setAttribute("aria-busy", "true");
    result?.classList.add("stale");
    try {
      const made = await request();
      command.textContent = curl(made);
      const reply = await send(made);
      if (turn !== latest) return;
      await show(reply, made.body);
      result?.classList.remove("stale");
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (turn === latest) error.faults.slice(0, 5).forEach((found) => showFault(form, fields, found));
    } finally {
      if (turn === latest) form.removeAttribute("aria-busy");
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return submit;
}
