// Choosing a data file: its first rows are shown as the service reads them, and its columns can be chosen.

import { Problem, fault, info, send } from "./api.js";
import { counted, fill, html, labelled, option, quiet, table } from "./dom.js";
import { inPageWords, noteList } from "./forms.js";

const COLUMNS = { text_column: "Text column", more_text: "More text", label_column: "Label column", id_column: "Id column", group_column: "Group column" };
const SETTINGS = { encoding: "Encoding", format: "Format", sheet: "Sheet", label_separator: "Label separator", label_from: "Label from" };
const EXAMPLES = { encoding: "utf-8", format: "told from the file", sheet: "the first", label_from: "spans or root" };

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/**
 * `columns` are those of COLUMNS that this form has a use for. Returns `read()`, which gives the request's `file`,
 * and `count()`, its number of examples. `onShape` hears the shape of a file's inputs.
 */
export function upload(holder, columns, onShape = () => {}) {
  const id = (name) => holder.id.replace("upload", name.replaceAll("_", "-"));
  const picker = html("input", { id: id("file"), name: "file", type: "file" });
  const choices = Object.fromEntries(columns.map((name) => [name, html("select", { id: id(name) })]));
  const settings = Object.fromEntries(Object.keys(SETTINGS).filter((name) => name !== "label_separator" || "label_column" in choices).map((name) => [name, html("input", { id: id(name), placeholder: EXAMPLES[name] })]));
  const [noHeader, skipInvalid] = ["no_header", "skip_invalid"].map((name) => html("input", { id: id(name), type: "checkbox" }));
  const check = (box, text) => html("label", { class: "check" }, box, text);
  const columnRow = html("div", { class: "controls" }, columns.map((name) => labelled(COLUMNS[name], choices[name])), check(noHeader, " The first row is no header"));
  const settingRow = html("div", { class: "controls" }, Object.entries(settings).map(([name, field]) => labelled(SETTINGS[name], field)), check(skipInvalid, " Skip invalid examples"));
  const preview = html("div", { class: "preview", "aria-live": "polite" });
  const chosen = html("div", { hidden: true, change: look }, columnRow, settingRow, preview);
  fill(holder, labelled(["Data file", html("small", {}, "such as a table in CSV or .xlsx")], picker), chosen);
  let [latest, looking, count, lastName] = [0, null, 0, null];

  async function content() {
    const [file] = picker.files;
    if (!file) throw fault("/file", "choose one first");
    const most = 0.74 * info.limits.max_body_bytes; // base64 takes a third more
    if (file.size > most) throw fault("/file", `it is larger than the ${(most / 1e6).toFixed(1)} MB that this service takes; compress it with gzip`);
    try {
      return { name: file.name, base64: await base64Of(file) };
    } catch {
      picker.value = ""; // or choosing the same file again would be no change
      throw fault("/file", `${file.name} has changed since it was chosen, and a browser may not read it anew; choose it again`);
    }
  }

  function options() {
    const given = Object.entries({ ...choices, ...settings }).filter(([, field]) => field.value);
    const { more_text: more, ...found } = Object.fromEntries(given.map(([name, field]) => [name, field.value]));
    if (more && !found.text_column) throw fault("/file", "to add more text, choose the text column too");
    return { ...found, ...(more && { text_column: [found.text_column, more] }), ...(skipInvalid.checked && { skip_invalid: true }) };
  }

  function offer(header) {
    const names = noHeader.checked ? header.map((_, index) => String(index + 1)) : header;
    for (const [name, select] of Object.entries(choices)) {
      const { value } = select;
      fill(select, option("", name === "more_text" ? "none" : "automatic"), [...new Set(names)].filter(Boolean).map((one) => option(one)));
      select.value = names.includes(value) ? value : "";
    }
    if (noHeader.checked) choices.text_column.value ||= "1";
    return names;
  }

  async function show(turn) {
    const file = { ...(await content()), ...options(), id_column: undefined };
    const reply = await send({ path: "preview", body: { file } });
    if (turn !== latest) return;
    const { rows, examples, notes } = reply;
    const before = JSON.stringify(options());
    // The service takes a number for a column's place, so numbers are no names.
    if (rows[0]?.every((cell) => /^\d*$/.test(cell))) noHeader.checked = true;
    const names = rows.length ? offer(rows[0]) : [];
    if (examples.length) onShape(examples[0].shape);
    if (JSON.stringify(options()) !== before) return show(turn); // a chosen column is gone
    [columnRow.hidden, count] = [!rows.length, reply.count];
    fill(
      preview,
      reply.fault && html("p", { class: "error" }, inPageWords(reply.fault)),
      rows.length > 0 && table("The top of the file", names, rows.slice(noHeader.checked ? 0 : 1)),
      count > 0 && table(`Read as ${counted(count, "example")}`, ["input", "label"], examples.map(({ text, label }) => [text, [label ?? ""].flat().join(", ")])),
      noteList(notes),
    );
  }

  function look(event) {
    if (event?.target === noHeader) offer([...choices.text_column.options].slice(1).map(({ value }) => value));
    const turn = ++latest;
    fill(preview, quiet("Reading…")).ariaBusy = "true";
    looking = show(turn)
      .catch((problem) => {
        if (!(problem instanceof Problem)) throw problem;
        if (turn === latest) fill(preview, html("p", { class: "error" }, problem.message));
      })
      .finally(() => turn === latest && preview.removeAttribute("aria-busy"));
  }

  picker.addEventListener("change", () => {
    const name = picker.files[0]?.name;
    // A file that is saved again keeps its columns, but perhaps not its encoding.
    for (const field of name === lastName ? [settings.encoding] : Object.values({ ...choices, ...settings })) field.value = "";
    if (name !== lastName) noHeader.checked = skipInvalid.checked = false;
    [lastName, chosen.hidden, count] = [name, !name, 0];
    if (name) look();
  });

  async function read() {
    await looking;
    return { ...(await content()), ...options() };
  }

  return { read, count: () => count };
}
