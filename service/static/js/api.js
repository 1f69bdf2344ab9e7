// Requests to the service, and the curl command for each.

const KEY = "hdag-api-key";

/** `faults` is a list of {pointer, detail}. */
export class Problem extends Error {
  constructor(faults, status = 0) {
    super(faults[0].detail);
    Object.assign(this, { faults, status });
  }
}

export const fault = (pointer, detail) => new Problem([{ pointer, detail }]);
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const hasKey = () => Boolean(sessionStorage.getItem(KEY));

/** A GET, or a POST of `body` as JSON. */
export async function send({ path, body }) {
  const headers = {};
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  if (body) headers["Content-Type"] = "application/json";
  let reply;
  try {
    reply = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  } catch (error) {
    throw fault("", `The request could not be sent: ${error.message}`);
  }
  const answer = await reply.json().catch(() => null);
  if (reply.ok && answer) return answer;
  if (reply.status === 401 || reply.status === 403) {
    dispatchEvent(new Event("key-needed"));
    const detail = `This needs ${hasKey() ? "another" : "an"} API key. Enter it at the top of the page.`;
    throw new Problem([{ pointer: "", detail }], reply.status);
  }
  const detail = answer?.detail ?? `The service answered ${reply.status} ${reply.statusText}`;
  throw new Problem(answer?.errors?.length ? answer.errors : [{ pointer: "", detail }], reply.status);
}

const shellQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A request with a `file` names it, and jq reads it in, so that the command stays short. */
export function curl({ path, body }) {
  const parts = [`curl ${shellQuoted(new URL(path, location.href).href)}`];
  if (hasKey()) parts.push('-H "Authorization: Bearer $HDAG_API_KEY"'); // so that the key is never on screen
  parts.push("-H 'Content-Type: application/json'", `-d ${body.file ? "@-" : shellQuoted(JSON.stringify(body))}`);
  const command = parts.join(" \\\n  ");
  if (!body.file) return command;
  const rest = shellQuoted(JSON.stringify({ ...body, file: { ...body.file, text: undefined } }));
  return `jq -Rs --argjson body ${rest} '$body * {file: {text: .}}' ${shellQuoted(`./${body.file.name}`)} |\n${command}`;
}
