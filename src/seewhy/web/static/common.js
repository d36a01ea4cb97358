// Asking the server, and building elements. Text only ever enters the page as text nodes.

export const $ = (selector) => document.querySelector(selector);

export function element(name, attributes = {}, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) made.addEventListener(key.slice(2), value);
    else made.setAttribute(key, value);
  }
  made.append(...children);
  return made;
}

export const button = (attributes, ...children) =>
  element("button", { type: "button", ...attributes }, ...children);

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

export const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));

export const on = (name, listener, signal) =>
  document.addEventListener(name, (event) => listener(event.detail), { signal });

// The statuses by which a proxy says that the server behind it does not answer.
const AWAY_STATUSES = [502, 503, 504];

const awayError = () =>
  Object.assign(new Error("seewhy does not answer. Is its “serve” command still running?"), { isAway: true });

// The server's response. A refusal is thrown, with its `status` and whatever the server said about it.
// If the server does not answer, the error has `isAway`.
export async function request(path, options = {}) {
  // A browser lets no other site send this header, so it tells the server that the page itself asks.
  const headers = { ...options.headers, "X-Requested-With": "seewhy" };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : awayError();
  });
  if (response.ok) return response;
  if (AWAY_STATUSES.includes(response.status)) throw awayError();
  const refusal = await response.json().catch(() => ({ error: `seewhy failed (${response.status}).` }));
  throw Object.assign(new Error(refusal.error), refusal, { status: response.status });
}

export async function ask(path, options = {}) {
  const answer = await (await request(path, options)).json();
  options.signal?.throwIfAborted();
  return answer;
}

export const send = (method, path, body = {}) =>
  ask(path, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

// Every address is relative, so that the page also works under a proxy's sub-path.
export const link = (parameters, path = "./") => `${path}?${new URLSearchParams(parameters)}`;

// The stamp changes with the photo's content, so that a browser never shows what it kept of an older one.
export const pictureOf = ({ id, stamp }, size = "small") => `photos/${id}/${size}?${stamp ?? ""}`;

// A word as it must be typed in a query.
export const quoted = (word) =>
  /^-|[\s(),"]|^(AND|OR|NOT)$/.test(word) ? `"${word.replaceAll('"', '""')}"` : word;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const describe = (source, probability) =>
  ({ own: "tagged", confirmed: "right", rejected: "wrong", unlikely: "unlikely" })[source] ??
  (probability === null ? "" : `${Math.max(0, Math.min(99, Math.round(100 * probability)))}%`);

export const fileSize = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

const MONTHS = "January February March April May June July August September October November December";

// "2019", "2019-07" or "2019-07-04" in words.
export function dateName(date) {
  const [year, month, day] = date.split("-");
  return [Number(day), MONTHS.split(" ")[month - 1], year].filter(Boolean).join(" ");
}

// A small memory that outlasts a reload of this tab. A browser may refuse it.
export function remember(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {}
}

export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}
