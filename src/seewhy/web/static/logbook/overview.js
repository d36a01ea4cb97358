// @ts-check
// Every camera at a glance.

import { element, link } from "../common.js";
import { sparkline } from "./chart.js";
import { note } from "./controls.js";
import { cardFigures, colourOfNamed } from "./figures.js";
import { Scene } from "./scene.js";
import { cameraNamed, follow, refill, state, usualDay } from "./state.js";
import { stateBadge } from "./status.js";

// A camera's card shows this many of its lines and zones.
const SHOWN_MARKS = 2;

/** @param {string} camera
 * @param {AbortSignal} signal */
function cameraCard(camera, signal) {
  const href = link({ camera });
  const scene = new Scene(camera, signal);
  const totals = element("div", { class: "stack" });
  const day = element("span", { class: "note" });

  /** @param {import("./counts.js").Counts} counts */
  function draw(counts) {
    const { marks, today } = cameraNamed(camera);
    const cards = counts.cards.slice(0, Math.min(SHOWN_MARKS, marks.length || 1)).map((card) => {
      const title = element("h3", { class: colourOfNamed(camera, card.name) }, card.title);
      return element("div", { class: "total" }, title, ...cardFigures(camera, card));
    });
    const others = marks.length - SHOWN_MARKS;
    const more = others > 0 ? element("a", { href }, `${others} more ${others === 1 ? "line or zone" : "lines and zones"}`) : "";
    const invitation = marks.length ? "" : element("a", { href: link({ camera, marks: "" }) }, "Draw a line to count ins and outs");
    day.textContent = counts.start.startsWith(today) ? "Today" : counts.title;
    refill(totals, element("div", { class: "totals" }, ...cards), more, invitation, sparkline(counts.chart), note(counts.watched));
  }
  follow(() => link({ camera, at: usualDay(cameraNamed(camera)) }, "api/counts"), draw, signal);
  const title = element("div", { class: "title" }, element("h2", {}, element("a", { href }, camera)), day, stateBadge(camera, signal));
  return element("section", { class: "card" }, title, totals, element("a", { href, tabindex: -1 }, scene.element));
}

/** @param {AbortSignal} signal */
export function overviewScreen(signal) {
  if (!state.cameras.length) return [note("Cameras appear here as their recordings are found.")];
  const cards = state.cameras.map(({ name }) => cameraCard(name, signal));
  return [element("h1", {}, "Cameras"), element("div", { class: "cameras" }, ...cards)];
}
