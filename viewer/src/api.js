// Requests to the routes in app/routes.py.
import { Volume } from "./volume.js";

const ROOT = new URL("..", import.meta.url);

// Whoever holds this key holds the work list. It is never put in a URL or a cookie.
const KEY = (() => {
  const fresh = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    return (localStorage["tumorsense-visitor"] ??= fresh);
  } catch {
    return fresh; // The browser forbids storage, so the list lasts as long as the page.
  }
})();

/** Resolves to the response, or rejects with an Error whose message can be shown. */
export async function request(method, path, { query = {}, ...options } = {}) {
  const url = new URL(`${path}?${new URLSearchParams(query)}`, ROOT);
  const response = await fetch(url, { method, ...options, headers: { "X-Visitor": KEY } }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The app's server does not answer, or the file cannot be read.");
  });
  if (response.ok) return response;
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(isOurs ? await response.text() : `The server answered ${response.status}.`);
}

export async function json(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

export async function volume(path, options) {
  const response = await request("GET", path, options);
  return new Volume(JSON.parse(response.headers.get("X-Grid")), await response.arrayBuffer());
}

export async function download(path, query) {
  const response = await request("GET", path, { query });
  const href = URL.createObjectURL(await response.blob());
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
