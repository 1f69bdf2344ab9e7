// Requests to the service, and the curl command for each.

const KEY = "hdag-api-key";

/** `faults` is a list of {pointer, detail}. */
export class Problem extends Error {
  constructor(faults, status = 0) {
    super(faults[0].detail);
    Object.assign(this, { faults, status });
  }
}

export const fault = (pointer, detail, status) => new Problem([{ pointer, detail }], status);
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const hasKey = () => Boolean(sessionStorage.getItem(KEY));

/** What GET /info says, once the page has started. */
export const info = {};

/** The reply's JSON or, for a table, {table, notes}. */
export async function send({ path, body, method = body ? "POST" : "GET" }, headers = {}) {
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  if (body) headers["Content-Type"] = "application/json";
  let reply;
  try {
    reply = await fetch(path, { method, headers, body: JSON.stringify(body) });
  } catch (error) {
    throw fault("", `The request could not be sent: ${error.message}`);
  }
  if (reply.status === 204) return {};
  if (reply.ok && reply.headers.get("Content-Type")?.startsWith("text/csv")) {
    return { table: await reply.blob(), notes: JSON.parse(reply.headers.get("X-Notes") ?? "[]") };
  }
  const answer = await reply.text().then((text) => JSON.parse(text, withWholeIds)).catch(() => null);
  if (reply.ok && answer) return answer;
  const detail = answer?.detail ?? `The service answered ${reply.status} ${reply.statusText}`;
  if (reply.status === 401 || (reply.status === 403 && detail.startsWith("this key"))) throw keyProblem(reply.status);
  throw new Problem(answer?.errors?.length ? answer.errors : [{ pointer: "", detail }], reply.status);
}

/** An id of 64 bits would be rounded as a number. */
const withWholeIds = (_, value, parsed) => (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(parsed?.source) ? parsed.source : value);

function keyProblem(status) {
  dispatchEvent(new Event("key-needed"));
  const cause = status === 403 ? "This API key may only read. Enter the full key" : hasKey() ? "This API key is wrong. Enter another" : "This service needs an API key. Enter it";
  return fault("", `${cause} at the top of the page.`, status);
}

const shellQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A request with a `file` names it, and jq reads it in, so that the command stays short. */
export function curl({ path, body, method }) {
  const parts = [`curl ${method ? `-X ${method} ` : ""}${shellQuoted(new URL(path, location.href).href)}`];
  if (hasKey()) parts.push('-H "Authorization: Bearer $HDAG_API_KEY"'); // so that the key is never on screen
  if (body) parts.push("-H 'Content-Type: application/json'", `-d ${body.file ? "@-" : shellQuoted(JSON.stringify(body))}`);
  const command = parts.join(" \\\n  ");
  if (!body?.file) return command;
  const rest = shellQuoted(JSON.stringify({ ...body, file: { ...body.file, base64: undefined } }));
  return `base64 < ${shellQuoted(`./${body.file.name}`)} | jq -Rs --argjson body ${rest} '$body * {file: {base64: .}}' |\n${command}`;
}
