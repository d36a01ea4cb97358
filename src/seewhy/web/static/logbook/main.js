// Shows the screen that the address names, and keeps it up with the logbook.

import { address, go } from "../address.js";
import { $, announce, link, on } from "../common.js";
import { cameraScreen } from "./camera.js";
import { overviewScreen } from "./overview.js";
import { readState, state } from "./state.js";
import { showVisit } from "./visit.js";
import { visitsScreen } from "./visits.js";

const POLL_MILLISECONDS = 1500;
let leaving = new AbortController();
let shown = null;

function route() {
  const { visit, ...asked } = address();
  showVisit(visit, asked.q);
  const names = "visits" in asked || "camera" in asked ? [] : state.cameras.map(({ name }) => name);
  const key = JSON.stringify([asked, names]);
  if (key === shown) return;
  const focused = document.activeElement.id;
  shown = key;
  leaving.abort();
  leaving = new AbortController();
  $("#query").value = asked.q ?? "";
  document.title = [asked.q, asked.camera, "seewhy"].filter(Boolean).join(" · ");
  const screen = "visits" in asked ? visitsScreen : "camera" in asked ? cameraScreen : overviewScreen;
  $("#screen").replaceChildren(...screen(asked, leaving.signal));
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
    route();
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
on("moved", () => state.cameras && route());
document.addEventListener("visibilitychange", () => announce("changed"));
$("#notices").showPopover();
poll();
