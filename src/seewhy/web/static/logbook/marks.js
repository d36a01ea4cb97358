// @ts-check
// The screen on which a camera's lines and zones are edited. On no other can they be moved.

import { address } from "../address.js";
import { button, element, icon, link } from "../common.js";
import { capital, linkWith, note, segments } from "./controls.js";
import { colourOf } from "./figures.js";
import { MarkEdits } from "./mark-edits.js";
import { MarkHandles, usualMark } from "./mark-handles.js";
import { Scene } from "./scene.js";
import { cameraNamed, follow, refill, usualDay } from "./state.js";

/** @typedef {import("./state.js").Mark} Mark */

const HINT = "Drag a line, a zone or a corner. A pale handle adds a corner. Each change is stored at once, and the past is counted again.";
/** @type {import("./mark-handles.js").Kind[]} */
const KINDS = ["line", "zone"];

/** A mark's row of the list: its colour, its name, its count, and what can be done with it.
 * @param {Mark} mark
 * @param {number} place
 * @param {MarkEdits} edits
 * @param {string} counted */
function markRow(mark, place, edits, counted) {
  const isLine = mark.corners.length === 2;
  const input = element("input", { value: mark.name, "aria-label": `The ${isLine ? "line" : "zone"}'s name` });
  function rename() {
    if (input.value === input.defaultValue) return;
    input.defaultValue = input.value;
    edits.change(mark, { name: mark.name }, { name: input.value });
  }
  input.addEventListener("change", rename);
  input.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && rename());
  const turnRound = () => edits.change(mark, { corners: mark.corners }, { corners: mark.corners.toReversed() });
  const flip = button({ class: "icon", onclick: turnRound, "aria-label": "Swap in and out", title: "Swap in and out" }, icon("swap"));
  const drop = button({ class: "icon", onclick: () => edits.remove(mark), "aria-label": "Delete", title: "Delete" }, icon("bin"));
  return element("li", { class: colourOf(place) }, icon(isLine ? "line" : "zone"), input, isLine ? flip : "", drop, note(counted));
}

/** Draws where the visits went on the picture, as a guide, and returns the control that chooses how.
 * @param {Scene} scene
 * @param {() => Record<string, string>} day
 * @param {AbortSignal} signal */
function underneath(scene, day, signal) {
  const control = element("div", { class: "row" });
  const chosen = () => address().under ?? "paths";
  /** @param {{ paths: number[][][], heat: number[][] }} answer */
  function draw({ paths, heat }) {
    const choices = ["paths", "heat", "nothing"].map((under) => ({ text: capital(under), href: linkWith({ under }), isCurrent: under === chosen() }));
    scene.drawPaths(chosen() === "paths" ? paths : []);
    scene.drawHeat(chosen() === "heat" ? heat : []);
    refill(control, note("Underneath"), segments("Underneath", choices));
  }
  follow(() => link({ ...day(), under: chosen() }, "api/paths"), draw, signal);
  return control;
}

/** @param {import("./state.js").Asked} asked
 * @param {AbortSignal} signal */
export function marksScreen({ camera }, signal) {
  const scene = new Scene(camera, signal);
  const edits = new MarkEdits(camera, draw, signal);
  const handles = new MarkHandles(scene, edits);
  const list = element("ul", { class: "marks" });
  const hint = note();
  const undo = button({ onclick: () => edits.undo() }, icon("undo"), "Undo");
  const redo = button({ class: "icon", onclick: () => edits.redo(), "aria-label": "Redo" }, icon("redo"));
  const adders = KINDS.map((kind) => {
    /** A key cannot drag, so it puts the mark in the usual place.
     * @param {MouseEvent} event */
    const onclick = (event) => {
      handles.armed = event.detail && handles.armed !== kind ? kind : null;
      if (!event.detail) edits.add(usualMark(kind));
      draw();
    };
    return button({ onclick }, icon(kind), `Draw a ${kind}`);
  });
  const dayNote = note();
  /** @type {Map<string, string>} */
  let counted = new Map();

  function draw() {
    handles.draw();
    const isTyping = [...list.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
    if (!isTyping) refill(list, ...edits.marks.map((mark, place) => markRow(mark, place, edits, counted.get(mark.name) ?? "")));
    for (const [place, adder] of adders.entries()) adder.ariaPressed = String(handles.armed === KINDS[place]);
    for (const [control, word, stack] of [[undo, "Undo", edits.done], [redo, "Redo", edits.undone]]) {
      control.disabled = !stack.length;
      control.title = `${word} ${stack.at(-1)?.words ?? ""}`;
    }
    const where = `Drag across the picture to draw the ${handles.armed}. Draw it on the ground: people count where their feet are.`;
    hint.textContent = handles.armed ? where : edits.marks.length ? HINT : "A line counts ins and outs. A zone counts who enters it, and for how long.";
  }

  /** @param {import("./counts.js").Counts} counts */
  function drawCounts({ cards, title }) {
    /** @type {(each: import("./figures.js").ClassFigures) => string} */
    const written = ({ name, figures, note }) => `${capital(name)}: ${figures.slice(0, 2).map(({ number, label }) => `${number} ${label}`).join(", ") || note}`;
    counted = new Map(cards.map(({ name, classes }) => [name, classes.map(written).join(" · ")]));
    dayNote.textContent = `The counts and the paths are those of ${title}.`;
    draw();
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    const isUndoKey = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
    if (event.target instanceof HTMLInputElement || edits.isHeld) return;
    if (event.key === "Escape") handles.armed = null;
    else if (isUndoKey && event.shiftKey) edits.redo();
    else if (isUndoKey) edits.undo();
    else return;
    event.preventDefault();
    draw();
  }

  const day = () => ({ camera, at: usualDay(cameraNamed(camera)) });
  follow(() => link(day(), "api/counts"), drawCounts, signal);
  document.addEventListener("keydown", press, { signal });
  scene.element.classList.add("editing");
  draw();
  const done = element("a", { class: "button primary", href: link({ camera }) }, "Done");
  const tools = element("div", { class: "toolbar" }, element("div", { class: "row" }, ...adders), element("div", { class: "row end" }, undo, redo, done));
  const side = element("section", { class: "card" }, list, hint, underneath(scene, day, signal), dayNote);
  return [tools, element("div", { class: "editor" }, scene.element, side)];
}
