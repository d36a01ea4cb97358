// @ts-check
// One stretch of a time slice, on which the owner marks what was missed or false, and its clip.

import { button, element } from "../common.js";
import { shape, styled } from "./controls.js";

/** @typedef {{ start: number, end: number, left: number, top: number, width: number, height: number }} SliceRow */
/** @typedef {{ false: number[], missed: [number, number][] }} Mistakes */
/**
 * @typedef {object} Stretch
 * @property {number} start
 * @property {number} end
 * @property {string} clock its start, by the camera's clock
 * @property {number} clip_start
 * @property {string} picture
 * @property {[number, number]} size
 * @property {SliceRow[]} rows
 * @property {{ time: number, place: number, inward: boolean }[]} counted
 * @property {Mistakes | null} findings
 */

// How far an arrow key moves the cursor: in seconds, and in shares of the line. Shift makes it five times that.
/** @type {Record<string, [number, number]>} */
const STEPS = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] };
// A clip plays from this many seconds before the latest mark.
const LEAD_SECONDS = 2;

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class SliceEditor {
  /**
   * @param {Stretch} stretch
   * @param {Mistakes} mistakes
   * @param {(mistakes: Mistakes) => void} onchange is called with what the owner wants them to be
   */
  constructor(stretch, mistakes, onchange) {
    this.stretch = stretch;
    this.mistakes = mistakes;
    this.onchange = onchange;
    this.time = stretch.start;
    this.place = 0.5;
    this.buttons = element("div");
    this.cursor = element("span", { class: "slice-cursor" });
    this.playhead = element("span", { class: "slice-playhead", hidden: "" });
    this.element = element(
      "div",
      { class: "slice", tabindex: 0, role: "application", "aria-label": "The time slice. Arrow keys move, and M marks a miss." },
      element("img", { src: stretch.picture, alt: "", draggable: false }),
      this.playhead,
      this.buttons,
      this.cursor,
    );
    this.element.style.setProperty("--width", stretch.size[0]);
    this.element.addEventListener("click", (/** @type {MouseEvent} */ event) => this.clicked(event));
    this.element.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => this.pressed(event));
    this.moveCursor(this.time, this.place);
    this.show(mistakes);
  }

  /** @param {Mistakes} mistakes */
  show(mistakes) {
    this.mistakes = mistakes;
    const focused = [...this.buttons.children].indexOf(document.activeElement);
    const counted = this.stretch.counted.map((_, index) => this.countedButton(index));
    const missed = mistakes.missed.map((_, index) => this.missedButton(index));
    this.buttons.replaceChildren(...counted, ...missed);
    if (focused >= 0) (counted[focused] ?? this.element).focus({ preventScroll: true });
  }

  /** The clip, with the line drawn over it. The playhead on the slice follows it.
   * @param {string} src
   * @param {number[][]} corners */
  clip(src, corners) {
    const first = this.stretch.clip_start;
    const from = Math.max(0, this.time - LEAD_SECONDS - first);
    const video = element("video", { src: `${src}#t=${from}`, controls: "", autoplay: "", playsinline: "" });
    video.muted = true;
    video.addEventListener("timeupdate", () => this.movePlayhead(first + video.currentTime));
    const [x1, y1, x2, y2] = corners.flat().map((share) => `${100 * share}%`);
    const overlay = shape("svg", {}, shape("line", { x1, y1, x2, y2 }));
    const clip = element("div", { class: "check-clip" }, video, overlay);
    video.addEventListener("error", () => clip.replaceChildren(element("p", { class: "failed" }, "The clip cannot be played.")));
    return clip;
  }

  /** @param {number} index */
  countedButton(index) {
    const { time, place, inward } = this.stretch.counted[index];
    const isFalse = this.mistakes.false.includes(index);
    const others = this.mistakes.false.filter((each) => each !== index);
    const onclick = () => {
      this.moveCursor(time, place);
      this.onchange({ ...this.mistakes, false: isFalse ? others : [...others, index] });
    };
    const label = `False: counted ${inward ? "in" : "out"} at ${this.clockAt(time)}`;
    return this.placed(button({ onclick, "aria-pressed": isFalse, "aria-label": label }), time, place);
  }

  /** @param {number} index */
  missedButton(index) {
    const [time, place] = this.mistakes.missed[index];
    const onclick = () => this.onchange({ ...this.mistakes, missed: this.mistakes.missed.toSpliced(index, 1) });
    const label = `Take back the miss at ${this.clockAt(time)}`;
    return this.placed(button({ class: "missed", onclick, "aria-label": label }), time, place);
  }

  /** A click in a pale margin does nothing, since that time is not part of the stretch.
   * @param {MouseEvent} event */
  clicked(event) {
    if (!(event.target instanceof HTMLImageElement)) return;
    const frame = this.element.getBoundingClientRect();
    const scale = this.stretch.size[0] / frame.width;
    for (const row of this.stretch.rows) {
      const across = (scale * (event.clientX - frame.left) - row.left) / row.width;
      const down = (scale * (event.clientY - frame.top) - row.top) / row.height;
      if (across < 0 || across > 1 || down < 0 || down > 1) continue;
      this.moveCursor(row.start + across * (row.end - row.start), down);
      this.markMiss();
    }
  }

  /** @param {KeyboardEvent} event */
  pressed(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in STEPS) {
      const [seconds, share] = STEPS[event.key].map((step) => (event.shiftKey ? 5 * step : step));
      this.element.focus({ focusVisible: true });
      this.moveCursor(this.time + seconds, this.place + share);
    } else if (event.key.toLowerCase() === "m") {
      this.markMiss();
    } else {
      return;
    }
    event.preventDefault();
  }

  markMiss() {
    this.onchange({ ...this.mistakes, missed: [...this.mistakes.missed, [this.time, this.place]] });
  }

  /** @type {(time: number, place: number) => void} */
  moveCursor(time, place) {
    this.time = clamp(time, this.stretch.start, this.stretch.end);
    this.place = clamp(place, 0, 1);
    this.placed(this.cursor, this.time, this.place);
  }

  /** @param {number} time */
  movePlayhead(time) {
    this.playhead.hidden = time < this.stretch.start || time > this.stretch.end;
    this.playhead.style.setProperty("--height", `${(100 * this.stretch.rows[0].height) / this.stretch.size[1]}%`);
    this.placed(this.playhead, time, 0);
  }

  /** Puts an element on the picture, at a time and a share of the line.
   * @type {(placed: HTMLElement, time: number, place: number) => HTMLElement} */
  placed(placed, time, place) {
    const { rows, size } = this.stretch;
    const row = rows.findLast((each) => each.start <= time) ?? rows[0];
    const x = row.left + (row.width * (time - row.start)) / (row.end - row.start);
    const y = row.top + place * row.height;
    return styled(placed, { "--x": `${(100 * x) / size[0]}%`, "--y": `${(100 * y) / size[1]}%` });
  }

  /** @param {number} time */
  clockAt(time) {
    const start = Date.parse(`${this.stretch.clock.slice(0, 23)}Z`);
    return new Date(start + 1000 * (time - this.stretch.start)).toISOString().slice(11, 19);
  }
}
