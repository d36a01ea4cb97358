// @ts-check
// What stands above each of a camera's screens: its name, its state, the tabs, and why it does not count.

import { button, element, icon, link, on, send } from "../common.js";
import { cameraNamed, moment, readState } from "./state.js";
import { stateBadge } from "./status.js";

/** @typedef {{ key: string, title: string, icon: string }} Tab */

/** @param {string} camera
 * @param {AbortSignal} signal */
function troubleNotice(camera, signal) {
  const words = element("p");
  const accept = button({ onclick: () => send("PUT", link({ camera }, "api/view")).then(readState) });
  const notice = element("div", { class: "trouble" }, words, accept);
  function update() {
    const { moved, today, marks, fault, since, state } = cameraNamed(camera);
    const isLost = state === "lost" || state === "stalled";
    notice.hidden = !moved && !isLost;
    accept.hidden = isLost;
    if (isLost && since) {
      const cause = fault === state ? "" : ` (${fault})`;
      words.textContent = `Nothing has been counted since ${moment(since, today)}, when the pictures stopped${cause}. seewhy keeps trying.`;
    } else if (moved) {
      const effect = marks.length ? " Its lines and zones count nobody. Turn it back, or move them to where they belong now." : "";
      words.textContent = `This camera has shown another view since ${moment(moved, today)}.${effect}`;
      accept.textContent = marks.length ? "The lines and zones are still right" : "Keep this view";
    }
  }
  on("polled", update, signal);
  update();
  return notice;
}

/** @param {string} camera
 * @param {Tab[]} tabs
 * @param {Tab} current
 * @param {AbortSignal} signal */
export function cameraFrame(camera, tabs, current, signal) {
  const links = tabs.map((tab) => {
    const href = link({ camera, ...(tab.key && { [tab.key]: "" }) });
    return element("a", { id: `tab-${tab.key}`, href, ...(tab === current && { "aria-current": "page" }) }, icon(tab.icon), tab.title);
  });
  const back = element("a", { class: "icon", href: "./", "aria-label": "All cameras" }, icon("previous"));
  const title = element("div", { class: "title" }, back, element("h1", {}, camera), stateBadge(camera, signal));
  const top = element("div", { class: "camera-top" }, title, element("nav", { class: "tabs", "aria-label": "This camera" }, ...links));
  return [top, troubleNotice(camera, signal)];
}
