// Shows the screen that the address names, and keeps it up with the logbook.

import { address, go } from "../address.js";
import { $, announce, element, link, on } from "../common.js";
import { cameraScreen } from "./camera.js";
import { filesScreen } from "./files.js";
import { overviewScreen } from "./overview.js";
import { cameraNamed, cameraNames, readState, state } from "./state.js";
import { showVisit } from "./visit.js";
import { visitsScreen } from "./visits.js";

const POLL_MILLISECONDS = 1500;
let leaving = new AbortController();
let shown = null;

function screenFor(asked, signal) {
  if ("visits" in asked) return visitsScreen(asked, signal);
  if (!("camera" in asked)) return overviewScreen(asked, signal);
  if (!cameraNamed(asked.camera)) return [element("p", { class: "failed" }, `The logbook has no camera called “${asked.camera}”.`)];
  return "files" in asked ? filesScreen(asked, signal) : cameraScreen(asked, signal);
}

function route() {
  const { visit, ...asked } = address();
  showVisit(visit, asked.q);
  const names = "visits" in asked ? [] : cameraNames().filter((name) => name === (asked.camera ?? name));
  const key = JSON.stringify([asked, names]);
  if (key === shown) return;
  const focused = document.activeElement.id;
  shown = key;
  leaving.abort();
  leaving = new AbortController();
  $("#query").value = asked.q ?? "";
  document.title = [asked.q, asked.camera, "seewhy"].filter(Boolean).join(" · ");
  $("#screen").replaceChildren(...screenFor(asked, leaving.signal));
  (document.getElementById(focused) ?? $("#screen")).focus({ preventScroll: true });
}

function tellWork(lines, hasFailed) {
  $("#work").textContent = lines.join("; ");
  $("#work").hidden = !lines.length;
  $("#work").classList.toggle("failed", hasFailed);
}

function keeping(days) {
  if (days === 0) return "No picture of anyone is stored.";
  if (days === null) return "Portraits are kept for ever.";
  return `Pictures are deleted ${days} days after they were stored, but for portraits that you judged. Counts and paths stay.`;
}

async function poll() {
  try {
    await readState();
    tellWork([...state.faults, ...state.work.map((work) => `${work}…`)], state.faults.length > 0);
    $("#keep").textContent = `${keeping(state.keep)} seewhy recognises nobody.`;
  } catch (error) {
    tellWork([state.cameras ? `${error.message} What is shown may be out of date.` : error.message], true);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

$("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  const { visit, count, undecided, ...asked } = address();
  const kept = "visits" in asked ? asked : asked.camera ? { camera: asked.camera } : {};
  go(link({ ...kept, visits: "", q: $("#query").value }));
});
// These listen before any screen does, so a screen is gone before it hears that its camera is.
for (const news of ["moved", "polled"]) on(news, () => state.cameras && route());
document.addEventListener("visibilitychange", () => announce("changed"));
$("#notices").showPopover();
poll();
