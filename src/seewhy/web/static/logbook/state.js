// @ts-check
// What the server last said of its cameras. "polled" follows each answer, and "changed" any news of visits.

import { announce, ask, on } from "../common.js";

/** @typedef {Record<string, string>} Asked the page's address */
/** @typedef {{ id: number, name: string, corners: number[][] }} Mark */
/**
 * @typedef {object} Camera
 * @property {string} name
 * @property {number} shape the picture's width over its height
 * @property {string[]} classes
 * @property {string[]} named the classes that the owner has given to unknown visits
 * @property {Mark[]} marks
 * @property {boolean} live
 * @property {"connecting" | "live" | "stalled" | "lost" | "moved" | "stopped" | null} state
 * @property {string | null} since
 * @property {string | null} fault
 * @property {number | null} present
 * @property {string | null} moved
 * @property {string} today
 * @property {string | null} last
 * @property {import("./improve.js").Model} model
 */

// A server that has not answered for so long is taken to be away.
const PATIENCE_MILLISECONDS = 10000;
// News is followed only after a rest of so many times the last answer's time, which leaves a busy camera its core.
const REST = 3;

// `isAway` is true while the server does not answer. All the rest is then only what it last said.
export const state = {
  /** @type {Camera[]} */
  cameras: [],
  /** @type {string[]} */
  faults: [],
  /** @type {string[]} */
  work: [],
  /** @type {number | null} */
  keep: null,
  words: false,
  revision: null,
  minute: 0,
  isKnown: false,
  isAway: false,
};

function news() {
  const cameras = state.cameras.map((each) => [each.marks, each.state]);
  return JSON.stringify([state.revision, state.minute, state.words, state.isAway, cameras]);
}

export async function readState() {
  const before = news();
  try {
    const answer = await ask("api/state", { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    Object.assign(state, answer, { isKnown: true, isAway: false });
  } catch (error) {
    state.isAway = true;
    throw error instanceof DOMException ? new Error("seewhy does not answer.") : error;
  } finally {
    announce("polled");
  }
  if (before !== news()) announce("changed");
}

export const cameraNames = () => state.cameras.map(({ name }) => name);

/** A camera of the state. A screen is closed before it hears that its camera is gone.
 * @param {string} name */
export const cameraNamed = (name) => /** @type {Camera} */ (state.cameras.find((camera) => camera.name === name));

/** The class that was asked for, or else the first that the camera looks for.
 * @type {(camera: Camera, asked?: string) => string} */
export const shownClass = ({ classes }, asked) => classes.find((name) => name === asked) ?? classes[0];

/** Today for a live camera, and for recordings the last day that they hold.
 * @param {Camera} camera */
export const usualDay = (camera) => (camera.live || !camera.last ? camera.today : camera.last.slice(0, 10));

/** Calls `draw` with the answer at `path()`, now and whenever that has changed. One request runs at a time.
 * Returns a function that asks again.
 * @param {() => string | null} path null while there is nothing to ask
 * @param {(answer: any) => void} draw
 * @param {AbortSignal} signal */
export function follow(path, draw, signal) {
  /** @type {string | null} */
  let asked = null;
  let drawn = "";
  let isAsking = false;
  let isDue = false;
  let hasNews = false;
  let restEnd = 0;
  let timer = 0;
  async function refresh() {
    isDue = isAsking;
    if (isAsking || signal.aborted || (document.hidden && drawn)) return;
    asked = path();
    if (asked === null) {
      drawn = "";
      return;
    }
    isAsking = true;
    hasNews = false;
    const began = performance.now();
    try {
      const answer = await ask(asked, { signal });
      const latest = asked + JSON.stringify(answer);
      if (latest === drawn || asked !== path()) return;
      drawn = latest;
      draw(answer);
    } finally {
      isAsking = false;
      restEnd = performance.now() + REST * (performance.now() - began);
      if (isDue) refresh();
      else if (hasNews) refreshAfterRest();
    }
  }
  function refreshAfterRest() {
    hasNews = isAsking;
    clearTimeout(timer);
    if (!isAsking) timer = setTimeout(refresh, restEnd - performance.now());
  }
  on("changed", refreshAfterRest, signal);
  on("moved", () => signal.aborted || path() === asked || refresh(), signal);
  refresh();
  return refresh;
}

/** Replaces an element's children, and leaves the focus and any open table where they were.
 * @param {Element} parent
 * @param {...(Node | string)} children */
export function refill(parent, ...children) {
  const focusable = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button, input, select, summary, [tabindex]")]);
  const focused = focusable().indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const open = [...parent.querySelectorAll("details")].map((details) => details.open);
  parent.replaceChildren(...children);
  for (const [place, details] of parent.querySelectorAll("details").entries()) details.open = open[place];
  focusable()[focused]?.focus({ preventScroll: true });
}

/** Times are shown as the server writes them, which is by the cameras' clock and not the browser's.
 * @type {(time: string, parts?: Intl.DateTimeFormatOptions) => string} */
export const dayName = (time, parts = { weekday: "short", day: "numeric", month: "short", year: "numeric" }) =>
  new Date(`${time.slice(0, 10)}T12:00`).toLocaleDateString("en-GB", parts).replace(",", "");

/** A time to the minute, with its day unless that is `today`.
 * @type {(time: string, today: string) => string} */
export const moment = (time, today) => `${time.startsWith(today) ? "" : `${dayName(time)} `}${time.slice(11, 16)}`;

/** The local date and time, such as "2026-03-02T08:00:05", so many seconds after one that the server wrote.
 * @type {(time: string, seconds: number) => string} */
export const clockAfter = (time, seconds) =>
  new Date(Date.parse(`${time.replace(/[+-][\d:]+$/, "")}Z`) + 1000 * seconds).toISOString().slice(0, 19);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
