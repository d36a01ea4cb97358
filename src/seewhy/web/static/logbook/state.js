// What the server last said of its cameras. "polled" follows each answer, and "changed" any news of visits.

import { announce, ask, element, on } from "../common.js";

export const state = {};

export async function readState() {
  const before = JSON.stringify([state.revision, state.today, state.words]);
  Object.assign(state, await ask("api/state"));
  announce("polled");
  if (before !== JSON.stringify([state.revision, state.today, state.words])) announce("changed");
}

export const cameraNamed = (name) => state.cameras.find((camera) => camera.name === name);

// The class whose counts are shown: the one that was asked for, or else the first that the camera looks for.
export const shownClass = ({ classes }, asked) => (classes.includes(asked) ? asked : classes[0]);

// Today for a live camera, and for recordings the last day that they hold.
export const usualDay = (camera) => (camera.live || !camera.last ? state.today : camera.last.slice(0, 10));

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

export function stateBadge(name, signal) {
  const badge = element("span");
  function update() {
    const { live, fault, present } = cameraNamed(name);
    const isLost = fault && fault !== "connecting";
    badge.className = `state ${isLost ? "lost" : live && !fault ? "live" : ""}`;
    badge.title = fault ?? "";
    const seen = `Live · ${present} in view`;
    badge.textContent = isLost ? "Lost; trying again" : fault ? "Connecting" : live ? seen : "Recordings";
  }
  on("polled", update, signal);
  update();
  return badge;
}

// Times are shown as the server writes them, which is by the cameras' clock and not the browser's.
export const dayName = (time, parts = { weekday: "short", day: "numeric", month: "short", year: "numeric" }) =>
  new Date(`${time.slice(0, 10)}T12:00`).toLocaleDateString("en-GB", parts);

export const duration = (seconds) =>
  seconds < 90 ? `${Math.round(seconds)} s` : seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
