// @ts-check
// A camera's picture, with paths, heat, lines and zones over it. Places are shares of the picture.

import { element, link, on } from "../common.js";
import { shape, styled } from "./controls.js";
import { colourOf } from "./figures.js";
import { cameraNamed, state } from "./state.js";

/** @typedef {import("./state.js").Mark} Mark */
/** @typedef {{ left: number, top: number, width: number, height: number }} Box in pixels */

const LIVE_MILLISECONDS = 400;
const ARROW_PIXELS = 15;
// A label keeps this far from what it names.
const LABEL_PIXELS = 12;

/** @param {number[][]} corners */
const middleOf = (corners) => [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) => a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;

export class Scene {
  /** @param {string} name
   * @param {AbortSignal} signal */
  constructor(name, signal) {
    /** @type {HTMLImageElement} */
    this.picture = element("img", { alt: `The view of ${name}`, draggable: false });
    /** @type {HTMLCanvasElement} */
    this.heat = element("canvas");
    this.footage = element("div");
    this.labels = element("div", { class: "labels" });
    this.paths = shape("g", {});
    this.outlines = shape("g", {});
    this.handles = shape("g", {});
    this.svg = shape("svg", {}, this.paths, this.outlines, this.handles);
    /** @type {HTMLElement} */
    this.element = element("div", { class: "scene" }, this.picture, this.footage, this.heat, this.svg, this.labels);
    this.camera = cameraNamed(name);
    /** The lines and zones that are being edited, which are shown in place of the stored ones.
     * @type {Mark[] | null} */
    this.edited = null;

    let drawn = "";
    const update = () => {
      this.camera = cameraNamed(name) ?? this.camera; // another device may rename or remove it
      this.element.classList.toggle("lost", state.isAway || Boolean(this.camera.fault));
      const latest = JSON.stringify([this.camera.shape, this.camera.marks]);
      if (latest === drawn) return;
      drawn = latest;
      styled(this.element, { "--shape": this.camera.shape });
      this.svg.setAttribute("viewBox", `0 0 ${this.camera.shape} 1`);
      this.drawMarks();
    };
    on("polled", update, signal);
    update();
    const sizes = new ResizeObserver(() => this.drawMarks());
    sizes.observe(this.element);
    signal.addEventListener("abort", () => sizes.disconnect());
    this.keepLoading(signal);
  }

  /** Loads the picture, and a live camera's again and again.
   * @param {AbortSignal} signal */
  keepLoading(signal) {
    const { picture } = this;
    const load = () => {
      picture.src = link({ camera: this.camera.name, at: Date.now() }, "api/picture");
    };
    const wait = () => {
      if (signal.aborted) return;
      const isDue = this.camera.live ? !document.hidden && !this.footage.firstChild : !picture.naturalWidth;
      const pause = LIVE_MILLISECONDS * (picture.naturalWidth && !this.camera.fault ? 1 : 5);
      setTimeout(() => (isDue && !signal.aborted ? load() : wait()), pause);
    };
    for (const news of ["load", "error"]) {
      picture.addEventListener(news, () => {
        picture.toggleAttribute("data-shown", news === "load");
        wait();
      });
    }
    load();
  }

  /** @param {HTMLVideoElement | null} video */
  showVideo(video) {
    this.footage.replaceChildren(...(video ? [video] : []));
  }

  /** Some places as the `points` of an SVG shape.
   * @param {number[][]} corners */
  points(corners) {
    return corners.map(([x, y]) => `${x * this.camera.shape},${y}`).join(" ");
  }

  /** A length on the screen, in the picture's heights.
   * @param {number} count */
  pixels(count) {
    return count / (this.element.clientHeight || 300);
  }

  /** @param {MouseEvent} event */
  shareAt({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  /** @param {number[][][]} paths */
  drawPaths(paths) {
    this.paths.replaceChildren(...paths.map((path) => shape("polyline", { class: "path", points: this.points(path) })));
  }

  /** @param {number[][]} rows the seconds that were spent in each cell of a square grid */
  drawHeat(rows) {
    this.heat.width = rows.length;
    this.heat.height = rows.length;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.heat.getContext("2d"));
    const most = Math.max(...rows.flat(), 1e-9);
    for (const [y, row] of rows.entries()) {
      for (const [x, seconds] of row.entries()) {
        const level = Math.sqrt(seconds / most);
        pen.fillStyle = `hsl(${60 * (1 - level)} 100% 50% / ${Math.min(1, 3 * level)})`;
        pen.fillRect(x, y, 1, 1);
      }
    }
  }

  /** Draws each line and zone in its colour, with its name, and for a line the arrow that points in. */
  drawMarks() {
    const marks = this.edited ?? this.camera.marks;
    const { clientWidth, clientHeight } = this.element;
    this.outlines.replaceChildren();
    this.labels.replaceChildren();
    /** @type {Box[]} */
    const taken = [];
    for (const [place, { name, corners }] of marks.entries()) {
      const colour = colourOf(place);
      const points = this.points(corners);
      const group = shape("g", { class: colour }, shape("polygon", { class: "halo", points }), shape("polygon", { class: "outline", points }));
      this.outlines.append(group);
      const inPixels = corners.map(([x, y]) => [x * clientWidth, y * clientHeight]);
      const middle = middleOf(inPixels);
      if (corners.length > 2) {
        taken.push(this.label(name, `name ${colour}`, middle, [0, 0], taken));
        continue;
      }
      const [[x1, y1], [x2, y2]] = inPixels;
      const length = Math.hypot(x2 - x1, y2 - y1) || 1;
      const inward = [(y1 - y2) / length, (x2 - x1) / length];
      const [u, v] = inward.map((part) => part * ARROW_PIXELS);
      const tips = [[u, v], [0.6 * v, -0.6 * u], [-0.6 * v, 0.6 * u]];
      const arrow = tips.flatMap(([dx, dy]) => [this.pixels(middle[0] + dx), this.pixels(middle[1] + dy)]);
      group.append(shape("polygon", { class: "arrow", points: arrow.join(" ") }));
      taken.push(this.label("in", `way ${colour}`, [middle[0] + u / 2, middle[1] + v / 2], inward, []));
      taken.push(this.label(name, `name ${colour}`, middle, [-inward[0], -inward[1]], taken));
    }
  }

  /** Writes a label beside a point, inside the picture and clear of other labels. Returns where it stands.
   * @param {string} text
   * @param {string} kind
   * @param {number[]} point in pixels
   * @param {number[]} way in which it lies from the point, as a unit vector
   * @param {Box[]} taken */
  label(text, kind, [x, y], [u, v], taken) {
    const made = element("span", { class: kind }, text);
    made.hidden = !text;
    this.labels.append(made);
    const { offsetWidth: width, offsetHeight: height } = made;
    const reach = LABEL_PIXELS + (Math.abs(u) * width + Math.abs(v) * height) / 2;
    const left = Math.max(0, Math.min(this.element.clientWidth - width, x + u * reach - width / 2));
    const boxes = [0, -1, 1, -2, 2, -3, 3].map((rows) => {
      const top = Math.max(0, Math.min(this.element.clientHeight - height, y + v * reach - height / 2 + rows * (height + 2)));
      return { left, top, width, height };
    });
    const box = boxes.find((each) => !taken.some((other) => overlap(each, other))) ?? boxes[0];
    styled(made, { left: `${box.left}px`, top: `${box.top}px` });
    return box;
  }
}
