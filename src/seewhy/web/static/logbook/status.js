// @ts-check
// How the cameras stand: each one's badge, and in the header those that have stopped counting.

import { $, element, link, on } from "../common.js";
import { cameraNamed, moment, refill, state } from "./state.js";

/** @typedef {import("./state.js").Camera} Camera */

/** Why a camera does not count, and since when. It is "" if all is well.
 * @param {Camera} camera */
function trouble(camera) {
  if (camera.since && (camera.state === "lost" || camera.state === "stalled")) {
    return `${camera.state} since ${moment(camera.since, camera.today)}`;
  }
  return camera.moved && camera.marks.length ? `moved since ${moment(camera.moved, camera.today)}` : "";
}

/** The class and the words of a camera's badge.
 * @param {Camera} camera */
function badgeOf(camera) {
  if (state.isAway) return ["lost", "No answer from seewhy"];
  if (trouble(camera)) return ["lost", `Camera ${trouble(camera)}`];
  if (!camera.live) return ["", "Recordings"];
  if (camera.present !== null) return ["live", `Live · ${camera.present} in view`];
  return ["", camera.state === "stopped" ? "Stopped" : "Connecting"];
}

/** @param {string} name
 * @param {AbortSignal} signal */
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

let shownAlerts = "";

/** Names each camera that does not count in the header, on every screen. Returns whether there is any. */
export function showAlerts() {
  const alerts = state.cameras.filter(trouble).map((camera) => [camera.name, trouble(camera)]);
  const latest = JSON.stringify(alerts);
  if (latest !== shownAlerts) {
    shownAlerts = latest;
    const links = alerts.map(([camera, words]) => element("a", { href: link({ camera }) }, element("b", {}, camera), ` ${words}`));
    refill($("#alerts"), ...links);
  }
  return alerts.length > 0;
}
