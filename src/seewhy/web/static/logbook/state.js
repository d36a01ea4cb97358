// What the server last said of its cameras. "polled" follows each answer, and "changed" any news of visits.

import { announce, ask, element, on } from "../common.js";

// A server that has not answered for so long is taken to be away.
const PATIENCE_MILLISECONDS = 10000;

// `isAway` is true while the server does not answer. All the rest is then only what it last said.
export const state = {};

const news = () => JSON.stringify([state.revision, state.minute, state.words, state.isAway, state.cameras?.map((each) => [each.marks, each.state])]);

export async function readState() {
  const before = news();
  try {
    Object.assign(state, await ask("api/state", { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) }), { isAway: false });
  } catch (error) {
    state.isAway = true;
    throw error.name === "TimeoutError" ? new Error("seewhy does not answer.") : error;
  } finally {
    announce("polled");
  }
  if (before !== news()) announce("changed");
}

/** @type {() => string[]} */
export const cameraNames = () => state.cameras.map(({ name }) => name);

export const cameraNamed = (name) => state.cameras.find((camera) => camera.name === name);

// The class whose counts are shown: the one that was asked for, or else the first that the camera looks for.
export const shownClass = ({ classes }, asked) => (classes.includes(asked) ? asked : classes[0]);

// Today for a live camera, and for recordings the last day that they hold.
export const usualDay = (camera) => (camera.live || !camera.last ? camera.today : camera.last.slice(0, 10));

// Calls `draw` with the answer at `path()`, now and whenever it has changed. One request runs at a time.
export function follow(path, draw, signal) {
  let [last, isAsking, isDue] = [null, false, false];
  async function refresh() {
    if ((isDue = isAsking) || (document.hidden && last)) return;
    isAsking = true;
    try {
      const answer = await ask(path(), { signal });
      if (last !== (last = JSON.stringify(answer))) draw(answer);
    } finally {
      isAsking = false;
      if (isDue) refresh();
    }
  }
  on("changed", refresh, signal);
  refresh();
}

// Replaces an element's children, and leaves the focus and any open table where they were.
export function refill(parent, ...children) {
  const all = (selector) => [...parent.querySelectorAll(selector)];
  const focusable = "a, button, input, summary, [tabindex]";
  const [focused, open] = [all(focusable).indexOf(document.activeElement), all("details").map((d) => d.open)];
  parent.replaceChildren(...children);
  all("details").forEach((details, place) => (details.open = open[place]));
  all(focusable)[focused]?.focus({ preventScroll: true });
}

// The class and the words of a camera's badge.
function badgeOf(camera) {
  if (state.isAway) return ["lost", "No answer from seewhy"];
  if (!camera.live) return camera.moved ? ["lost", "Camera moved"] : ["", "Recordings"];
  const since = `since ${moment(camera.since, camera.today)}`;
  return {
    connecting: ["", "Connecting"],
    live: ["live", `Live · ${camera.present} in view`],
    stalled: ["lost", `Stalled ${since}`],
    lost: ["lost", `Lost ${since}; trying again`],
    moved: ["lost", `Camera moved · ${camera.present} in view`],
    stopped: ["", "Stopped"],
  }[camera.state];
}

export function stateBadge(name, signal) {
  const badge = element("span");
  function update() {
    const camera = cameraNamed(name);
    const [kind, words] = badgeOf(camera);
    badge.className = `state ${kind}`;
    badge.title = camera.fault ?? "";
    badge.textContent = words;
  }
  on("polled", update, signal);
  update();
  return badge;
}

// Times are shown as the server writes them, which is by the cameras' clock and not the browser's.
/** @type {(time: string, parts?: Intl.DateTimeFormatOptions) => string} */
export const dayName = (time, parts = { weekday: "short", day: "numeric", month: "short", year: "numeric" }) =>
  new Date(`${time.slice(0, 10)}T12:00`).toLocaleDateString("en-GB", parts);

// A time to the minute, with its day unless that is `today`.
export const moment = (time, today) => `${time.startsWith(today) ? "" : `${dayName(time)} `}${time.slice(11, 16)}`;

export const duration = (seconds) =>
  seconds < 90 ? `${Math.round(seconds)} s` : seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
