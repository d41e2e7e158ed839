// The public API. Paths are relative, so that the page works under any prefix.

import { askForKey, authorization } from "./key.js";

const UNFINISHED = ["processing", "queued", "running"];
const UNREACHABLE = "The service does not answer. Check that it is running, and try again.";
const RETRY_MILLISECONDS = 1000;
// The answer comes the moment that the work ends, or else with the progress so far.
const BRIEFLY = { Prefer: "wait=1" };

export const ALL = 10 ** 7;

/** Tells `lost` while the service does not answer, and `answered` when it does. */
export const connection = new EventTarget();

/** A list in `query` repeats its parameter. */
export function url(path, query = {}) {
  const address = new URL(`v1/${path}`, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value != null) address.searchParams.append(name, value);
  }
  return address;
}

export const datasetPath = (id) => `datasets/${encodeURIComponent(id)}`;
export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;
export const tablePath = (job, name) => `${jobPath(job.id)}/results/${name}`;

/** A request that only reads is repeated until the service answers, so a restart breaks no screen. */
export async function send(path, query, options = {}) {
  const { json, method = "GET", reads = method === "GET", signal } = options;
  const headers = {
    ...options.headers,
    ...authorization(),
    ...(json && { "Content-Type": "application/json" }),
  };
  const request = { method, headers, signal, body: json && JSON.stringify(json) };
  const response = await fetch(url(path, query), request).catch(() => signal?.throwIfAborted());
  if (!response || isFromProxy(response)) {
    if (!reads) throw new Error(UNREACHABLE);
    connection.dispatchEvent(new Event("lost"));
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    return send(path, query, options);
  }
  connection.dispatchEvent(new Event("answered"));
  if (response.status === 401) {
    await askForKey();
    return send(path, query, options);
  }
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

const isFromProxy = ({ status, headers }) =>
  status >= 502 && status <= 504 && !headers.get("Content-Type")?.includes("json");

export const get = async (path, query, options) => (await send(path, query, options)).json();
export const post = (path, query) => get(path, query, { method: "POST" });
export const patch = (path, json) => get(path, {}, { method: "PATCH", json });
export const remove = (path, query) => send(path, query, { method: "DELETE" });
/** A question too long for an address. */
export const ask = (path, json) => get(path, {}, { method: "POST", json, reads: true });

export const startJob = (json) => get("jobs", {}, { method: "POST", json });
export const table = (job, name, query) => get(tablePath(job, name), query);
export const allRows = async (job, name, query) => (await table(job, name, { ...query, limit: ALL })).rows;

export async function list(path, query, options) {
  const page = await get(path, query, options);
  const rest = page.next && Object.fromEntries(new URL(page.next).searchParams);
  return rest ? [...page.items, ...(await list(path, rest, options))] : page.items;
}

/** The numbers that an answer holds in Base64. */
export function unpacked(text, NumberArray) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new NumberArray(bytes.buffer);
}

export const isUnfinished = (resource) => UNFINISHED.includes(resource.status);

/** The dataset or job at `path`, once it has ended. */
export async function untilEnded(path, onProgress, signal) {
  for (;;) {
    const resource = await get(path, {}, { headers: BRIEFLY, signal });
    if (!isUnfinished(resource)) return resource;
    onProgress(resource.progress);
  }
}

/** `body` is a file or form data. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export function upload(path, query, body, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url(path, query));
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onload = () =>
      request.status < 300
        ? resolve(JSON.parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    signal?.addEventListener("abort", () => {
      request.abort();
      reject(signal.reason);
    });
    request.send(body);
  });
}

function refusal(status, body) {
  try {
    const { detail, code } = JSON.parse(body);
    return Object.assign(new Error(detail), { code });
  } catch {
    // A proxy answers with a page of its own.
    return new Error(`The server answered with status ${status}.`);
  }
}
