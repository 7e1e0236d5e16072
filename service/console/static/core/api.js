// Calls to /api/v1. Addresses are relative, so the console also works under a proxy's path prefix.

import { askForKey, currentKey } from "./key.js";

export class Problem extends Error {
  constructor({ detail, code = null, status = 0, errors = [] }) {
    super(detail);
    Object.assign(this, { code, status, errors });
  }
}

export function apiUrl(path, query = {}) {
  const url = new URL(`api/v1/${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  return url.href;
}

/** Options: `query`, `json` or `form` for the body, `signal`, and `onProgress(fraction)` for an upload. */
export async function call(method, path, options = {}) {
  const text = await (await fetchReply(method, path, options)).response.text();
  return text ? JSON.parse(text) : null;
}

export const get = (path, options) => call("GET", path, options);
export const post = (path, options) => call("POST", path, options);

/** Resolves to null for what has been deleted, or never was. */
export const find = (path, options) => get(path, options).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** Every item of a paged list. */
export async function getAll(path, { query, signal }) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await get(path, { query: { ...query, cursor, limit: 1000 }, signal });
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

/** Resolves to the deletion's warnings, which come in a header since the reply has no body. */
export async function remove(path, note) {
  const reply = await fetchReply("DELETE", path, { json: note && { note } });
  return JSON.parse(reply.getResponseHeader("Fitserve-Warning-Details") ?? "[]");
}

/** A plain link can't carry the key, so the file is fetched and then handed to the browser. */
export async function download(path, query, fileName) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL((await fetchReply("GET", path, { query })).response);
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function fetchReply(method, path, options) {
  for (;;) {
    const key = currentKey();
    const reply = await send(method, apiUrl(path, options.query), key, options);
    if (reply.status < 400) return reply;
    const problem = await problemOf(reply);
    if (reply.status !== 401) throw problem;
    if (key === currentKey() && !(await askForKey(key ? problem.message : null))) {
      throw new Problem({ ...problem, detail: key ? problem.message : "This server needs a key." });
    }
  }
}

// XMLHttpRequest rather than fetch, which can't report an upload's progress.
function send(method, url, key, { json, form, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.responseType = "blob";
    if (key) request.setRequestHeader("Authorization", `Bearer ${asBytes(key)}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal?.reason ?? new DOMException("Cancelled.", "AbortError"));
    request.onerror = () => {
      const also = form ? ", and that the file is within its size limit and unchanged since you chose it" : "";
      reject(new Problem({ detail: `The server didn’t answer. Check that it is running${also}. Then try again.` }));
    };
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(json ? JSON.stringify(json) : form);
  });
}

const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function problemOf(reply) {
  if (reply.getResponseHeader("Content-Type")?.startsWith("application/problem+json")) {
    return new Problem(JSON.parse(await reply.response.text()));
  }
  const detail = `The reply was ${reply.status} ${reply.statusText}, and not from fitserve. Check any proxy in between.`;
  return new Problem({ detail, status: reply.status });
}
