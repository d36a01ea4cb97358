// @ts-check
// Shows the screen that the address names, and keeps it up with the logbook.

import { address, go } from "../address.js";
import { $, announce, element, link, on } from "../common.js";
import { cameraFrame } from "./camera.js";
import { checkScreen } from "./check.js";
import { countsScreen } from "./counts.js";
import { marksScreen } from "./marks.js";
import { overviewScreen } from "./overview.js";
import { settingsScreen } from "./settings.js";
import { cameraNamed, cameraNames, readState, state } from "./state.js";
import { showAlerts } from "./status.js";
import { unknownScreen } from "./unknown.js";
import { showVisit } from "./visit.js";
import { visitsScreen } from "./visits.js";

/** @typedef {import("./state.js").Asked} Asked */
/**
 * @typedef {object} Screen
 * @property {string} key the part of the address that names it. The first screen needs none
 * @property {string} title
 * @property {string} icon
 * @property {(asked: Asked, signal: AbortSignal) => (Node | string)[]} build
 * @property {boolean} [follows] it follows the address by itself, and is not built again when that changes
 */

/** @type {Screen[]} */
const SCREENS = [
  { key: "", title: "Counts", icon: "bars", build: countsScreen, follows: true },
  { key: "visits", title: "Visits", icon: "person", build: visitsScreen, follows: true },
  { key: "unknown", title: "Unknown", icon: "question", build: unknownScreen },
  { key: "check", title: "Check", icon: "right", build: checkScreen },
  { key: "marks", title: "Lines and zones", icon: "zone", build: marksScreen, follows: true },
  { key: "settings", title: "Settings", icon: "sliders", build: settingsScreen, follows: true },
];
const POLL_MILLISECONDS = 1500;
let leaving = new AbortController();
let shown = "";

/** @param {Screen} screen
 * @param {Asked} asked
 * @param {AbortSignal} signal */
function build(screen, asked, signal) {
  const { camera } = asked;
  if (!camera) return screen.key === "visits" ? screen.build(asked, signal) : overviewScreen(signal);
  if (!cameraNamed(camera)) return [element("p", { class: "failed" }, `The logbook has no camera called “${camera}”.`)];
  return [...cameraFrame(camera, SCREENS, screen, signal), ...screen.build(asked, signal)];
}

function route() {
  const { visit, ...asked } = address();
  const screen = SCREENS.find(({ key }) => key in asked) ?? SCREENS[0];
  const names = cameraNames().filter((name) => name === (asked.camera ?? name));
  const key = JSON.stringify([screen.key, asked.camera, names, screen.follows ? null : asked]);
  const hasAlerts = showAlerts();
  document.title = (hasAlerts ? "⚠ " : "") + [asked.q, asked.camera, "seewhy"].filter(Boolean).join(" · ");
  if (key !== shown) {
    const focused = document.activeElement?.id ?? "";
    shown = key;
    leaving.abort();
    leaving = new AbortController();
    $("#screen").replaceChildren(...build(screen, asked, leaving.signal));
    scrollTo(0, 0);
    (document.getElementById(focused) ?? $("#screen")).focus({ preventScroll: true });
  }
  showVisit(visit, asked.q);
}

/** @param {string[]} lines
 * @param {boolean} hasFailed */
function tellWork(lines, hasFailed) {
  $("#work").textContent = lines.join("; ");
  $("#work").hidden = !lines.length;
  $("#work").classList.toggle("failed", hasFailed);
}

/** @param {number | null} days */
function keeping(days) {
  if (days === 0) return "No picture of anyone is stored.";
  if (days === null) return "Portraits are kept for ever.";
  return `Pictures are deleted ${days} days after they were stored, but for portraits that you judged or named. Counts and paths stay.`;
}

async function poll() {
  try {
    await readState();
    tellWork([...state.faults, ...state.work.map((work) => `${work}…`)], state.faults.length > 0);
    $("#keep").textContent = `${keeping(state.keep)} seewhy recognises nobody.`;
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    tellWork([state.isKnown ? `${message} What is shown may be out of date.` : message], true);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function showQuery() {
  $("#query").value = address().q ?? "";
}

$("#search").addEventListener("submit", (/** @type {Event} */ event) => {
  event.preventDefault();
  const { visit, undecided, ...asked } = address();
  const kept = "visits" in asked ? asked : asked.camera ? { camera: asked.camera } : {};
  go(link({ ...kept, visits: "", q: $("#query").value }));
});
// These listen before any screen does, so a screen is gone before it hears that its camera is.
for (const news of ["moved", "polled"]) on(news, () => state.isKnown && route());
on("moved", showQuery);
document.addEventListener("visibilitychange", () => announce("changed"));
$("#notices").showPopover();
showQuery();
poll();
