// A box for inputs: the kind of what is typed is shown and can be changed, and selected words can be marked.

import { fault } from "./api.js";
import { button, html, option, shortened } from "./dom.js";
import { parsedJson } from "./forms.js";

const KINDS = { text: "text", tree: "a tree", pair: "question | answer", json: "JSON", penman: "PENMAN", conllu: "CoNLL-U" };
const LETTER = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}\p{M}]/u; // of scripts with spaces between words

/** "(Laughter)" and "(See (a) above) it is" are text. "(S (N a" and "(S (N a))) (V b)" are trees with a fault. */
function looksLikeTree(text) {
  if (!/^\([^()]*\(/.test(text)) return false;
  let depth = 0;
  for (const { 0: bracket, index } of text.matchAll(/[()]/g)) {
    depth += bracket === "(" ? 1 : -1;
    if (!depth) return /^\s*([()]|$)/.test(text.slice(index + 1));
  }
  return true;
}

function guessedKind(typed) {
  const text = typed.trim();
  if (/^\{\s*("|\}|$)/.test(text)) return "json";
  if (/^(#.*\n)*\(\s*[^\s()/]+\s*\/\s*[^\s()]+\s*(:|\)$)/.test(text)) return "penman";
  if (/^1(\t[^\t\n]*){9}$|^# *global\.columns/m.test(text)) return "conllu";
  if (/^[^|\n]+\? \| [^|\n]+$/.test(text)) return "pair";
  return looksLikeTree(text) ? "tree" : "text";
}

function asInput(text, kind, pointer) {
  kind ||= guessedKind(text);
  if (kind === "pair") {
    const [question, answer, ...more] = text.split("|").map((side) => side.trim());
    if (!answer || more.length) throw fault(pointer, "expected a question, one | and an answer");
    return { views: { question, answer } };
  }
  return kind === "json" ? parsedJson(text, pointer) : kind === "text" ? text.trim() : { [kind]: text };
}

/** The way back from an input's JSON form: what to type, and its kind if the guess would be another. */
export function asTyped(input) {
  const [key, ...others] = typeof input === "string" ? [] : Object.keys(input);
  const [text, kind] = !key ? [input, "text"] : key in KINDS && !others.length ? [input[key], key] : [JSON.stringify(input), "json"];
  return [text, kind === guessedKind(text) ? undefined : kind];
}

export const glimpse = (input) => shortened(input.text ?? (input.views ? Object.values(input.views).flat().map(glimpse).join(" | ") : asTyped(input)[0]), 300);

/** Put marks around the selected words, in place of any that the input has for this role. */
function mark(box, role, isList) {
  const text = box.value;
  let [start, end] = [box.selectionStart, box.selectionEnd];
  while (start < end && /\s/.test(text[start])) start++;
  while (start < end && /\s/.test(text[end - 1])) end--;
  const splitsWord = (at) => LETTER.test(text[at - 1] ?? "") && LETTER.test(text[at] ?? "");
  while (splitsWord(start)) start--;
  while (splitsWord(end)) end++;
  if (start === end) return false;
  const first = isList ? text.slice(0, start).lastIndexOf("\n") + 1 : 0;
  const last = isList ? `${text}\n`.indexOf("\n", end) : text.length;
  const part = (from, to) => text.slice(from, to).replaceAll(`<${role}>`, "").replaceAll(`</${role}>`, "");
  const upToEnd = `${text.slice(0, first)}${part(first, start)}<${role}>${part(start, end)}</${role}>`;
  box.value = upToEnd + part(end, last) + text.slice(last);
  box.setSelectionRange(upToEnd.length, upToEnd.length);
  return true;
}

/** Returns `lines()`, the typed inputs, and `read()`, their JSON forms. A box that `isList` has one a line. */
export function inputBox(box, isList = false) {
  const guess = option("");
  const kind = html("select", { id: `${box.id}-kind`, name: `${box.name}_kind` }, guess, Object.entries(KINDS).map(([value, name]) => option(value, name)));
  const hint = html("span", { role: "status" });
  const lines = () => (isList ? box.value.split("\n").filter((line) => line.trim()) : [box.value]);

  function showGuess() {
    const guessed = [...new Set(lines().map(guessedKind))].map((name) => KINDS[name]);
    guess.textContent = `${guessed.join(", ") || "text"} (guessed)`;
    hint.textContent = "";
  }

  function edited(change) {
    if (change() === false) hint.textContent = "Select some words first.";
    else box.dispatchEvent(new Event("change", { bubbles: true }));
    box.focus();
  }

  const marks = ["e1", "e2"].map((role) => button(`Mark ${role}`, () => edited(() => mark(box, role, isList)), { title: "Select words, and mark them as a span" }));
  const unmark = button("Unmark", () => edited(() => (box.value = box.value.replace(/<\/?e[1-9]\d*>/g, ""))));
  box.after(html("div", { class: "row tools" }, html("label", { for: kind.id }, "Read as"), kind, marks, unmark, hint));
  for (const event of ["input", "change", "restore"]) box.addEventListener(event, showGuess);
  if (isList) box.dataset.lines = "";
  showGuess();
  const pointer = (index) => (isList ? `/${box.name}/${index}` : `/${box.name}`);
  return { lines, read: () => lines().map((line, index) => asInput(line, kind.value, pointer(index))) };
}
