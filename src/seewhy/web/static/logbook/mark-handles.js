// @ts-check
// Drawing and moving lines and zones on a camera's picture, by pointer or by keyboard.

import { shape } from "./controls.js";
import { colourOf } from "./figures.js";
import { refill } from "./state.js";

/** @typedef {import("./state.js").Mark} Mark */
/** @typedef {"line" | "zone"} Kind */
/** @typedef {(before: number[][], point: number[], offset: number[]) => number[][]} Reshape */

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01;
// A shorter drag is a press.
const LEAST_DRAG = 0.02;

/** @param {number[]} point */
const inside = (point) => point.map((share) => Math.round(1e4 * Math.min(1, Math.max(0, share))) / 1e4);

/** @type {(kind: Kind, first: number[], second: number[]) => number[][]} */
const between = (kind, [x1, y1], [x2, y2]) =>
  (kind === "line" ? [[x1, y1], [x2, y2]] : [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]).map(inside);

/** A new mark in the place where it is put if it is not drawn.
 * @param {Kind} kind
 * @returns {Mark} */
export function usualMark(kind) {
  const corners = kind === "line" ? between(kind, [0.25, 0.7], [0.75, 0.7]) : between(kind, [0.25, 0.5], [0.75, 0.9]);
  return { id: 0, name: "", corners };
}

/** Some corners, of which those at some `places` have moved together, as far as the picture lets them.
 * @param {number[][]} corners
 * @param {number[]} places
 * @param {number[]} offset */
function shifted(corners, places, offset) {
  const [dx, dy] = offset.map((length, axis) => {
    const shares = places.map((place) => corners[place][axis]);
    return Math.max(-Math.min(...shares), Math.min(1 - Math.max(...shares), length));
  });
  return corners.map(([x, y], place) => (places.includes(place) ? inside([x + dx, y + dy]) : [x, y]));
}

export class MarkHandles {
  /** @param {import("./scene.js").Scene} scene
   * @param {import("./mark-edits.js").MarkEdits} edits */
  constructor(scene, edits) {
    this.scene = scene;
    this.edits = edits;
    /** The kind of mark that the next drag draws.
     * @type {Kind | null} */
    this.armed = null;
    /** @type {{ move: (event: PointerEvent) => void, finish: () => void } | null} */
    this.dragging = null;
    scene.svg.addEventListener("pointerdown", (event) => this.beginMark(event));
    scene.svg.addEventListener("pointermove", (event) => this.dragging?.move(event));
    scene.svg.addEventListener("lostpointercapture", (event) => event.target === scene.svg && this.letGo());
    new ResizeObserver(() => this.draw()).observe(scene.element);
  }

  draw() {
    const { scene, edits } = this;
    /** @param {string} label */
    const named = (label) => ({ tabindex: 0, role: "button", "aria-label": `${label}. The arrow keys move it` });
    const grips = edits.marks.map((mark) => {
      const grip = shape("polygon", { class: "grip", points: scene.points(mark.corners), ...named(mark.name) });
      return this.movable(grip, mark, [...mark.corners.keys()]);
    });
    const handles = edits.marks.map((mark, number) => {
      const corners = mark.corners.map((corner, place) => this.movable(this.dot(corner, named(`${mark.name}, corner ${place + 1}`)), mark, [place]));
      const halfway = corners.length > 2 ? corners.map((_, place) => this.newCorner(mark, place)) : [];
      return shape("g", { class: colourOf(number) }, ...halfway, ...corners);
    });
    // Lines lie above zones, and corners above both, so that one inside a zone can be reached.
    const isLine = (/** @type {number} */ number) => edits.marks[number].corners.length === 2;
    refill(scene.handles, ...grips.filter((_, number) => !isLine(number)), ...grips.filter((_, number) => isLine(number)), ...handles);
    scene.edited = edits.marks;
    scene.drawMarks();
    scene.element.classList.toggle("drawing", this.armed !== null);
  }

  /** A handle, which can be taken from further away than it shows.
   * @param {number[]} point
   * @param {Record<string, string | number>} attributes */
  dot([x, y], attributes) {
    const centre = { cx: x * this.scene.camera.shape, cy: y };
    const circles = [shape("circle", { ...centre, r: this.scene.pixels(16) }), shape("circle", { ...centre, r: this.scene.pixels(6) })];
    return shape("g", { class: "handle", ...attributes }, ...circles);
  }

  /** A pale handle halfway along each side of a zone adds a corner there.
   * @param {Mark} mark
   * @param {number} place */
  newCorner(mark, place) {
    const [x1, y1] = mark.corners[place];
    const [x2, y2] = mark.corners[(place + 1) % mark.corners.length];
    const made = this.dot([(x1 + x2) / 2, (y1 + y2) / 2], { class: "handle new" });
    return this.draggable(made, mark, (before, point) => before.toSpliced(place + 1, 0, inside(point)));
  }

  /** Lets a shape move some corners of a mark.
   * @param {SVGElement} made
   * @param {Mark} mark
   * @param {number[]} places */
  movable(made, mark, places) {
    made.addEventListener("keydown", (event) => {
      const { corners } = mark;
      const isCorner = places.length === 1;
      if (event.key in ARROWS) {
        const offset = ARROWS[event.key].map((way) => way * KEY_STEP);
        this.edits.change(mark, { corners }, { corners: shifted(corners, places, offset) });
      } else if (event.key === "Delete" && !isCorner) this.edits.remove(mark);
      else if (event.key === "Delete" && corners.length > 3) this.edits.change(mark, { corners }, { corners: corners.toSpliced(places[0], 1) });
      else return;
      event.preventDefault();
    });
    return this.draggable(made, mark, (before, _, offset) => shifted(before, places, offset));
  }

  /** @param {SVGElement} made
   * @param {Mark} mark
   * @param {Reshape} reshape */
  draggable(made, mark, reshape) {
    made.addEventListener("pointerdown", (event) => {
      if (this.armed) return;
      const { corners } = mark;
      const finish = () => String(mark.corners) === String(corners) || this.edits.change(mark, { corners }, { corners: mark.corners });
      this.drag(event, mark, reshape, finish);
    });
    return made;
  }

  /** @param {PointerEvent} event */
  beginMark(event) {
    const kind = this.armed;
    if (!kind) return;
    const first = this.scene.shareAt(event);
    const mark = usualMark(kind);
    this.armed = null;
    this.edits.marks.push(mark);
    /** @type {Reshape} */
    const stretch = (before, point, offset) => (Math.hypot(...offset) > LEAST_DRAG ? between(kind, first, point) : before);
    this.drag(event, mark, stretch, () => this.edits.add(mark));
  }

  /** Reshapes a mark while the pointer moves, and calls `finish` when that is let go.
   * @param {PointerEvent} event
   * @param {Mark} mark
   * @param {Reshape} reshape
   * @param {() => void} finish */
  drag(event, mark, reshape, finish) {
    const [x0, y0] = this.scene.shareAt(event);
    const before = mark.corners;
    event.stopPropagation();
    event.preventDefault();
    this.scene.svg.setPointerCapture(event.pointerId);
    /** @param {PointerEvent} moved */
    const move = (moved) => {
      const [x, y] = this.scene.shareAt(moved);
      mark.corners = reshape(before, [x, y], [x - x0, y - y0]);
      this.draw();
    };
    this.dragging = { move, finish };
    this.edits.isHeld = true;
  }

  letGo() {
    const { dragging } = this;
    this.dragging = null;
    this.edits.isHeld = false;
    dragging?.finish();
  }
}
