// A camera's picture, with paths, heat and marks over it. Places are shares of the picture.

import { element, link, on } from "../common.js";
import { cameraNamed, state } from "./state.js";

const LIVE_MILLISECONDS = 400;

export function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

export class Scene {
  constructor(name, signal) {
    const picture = element("img", { alt: `The view of ${name}`, draggable: false });
    [this.heat, this.paths, this.marks] = [element("canvas"), shape("g", {}), shape("g", {})];
    this.svg = shape("svg", {}, this.paths, this.marks);
    this.element = element("div", { class: "scene" }, picture, this.heat, this.svg);
    let known = cameraNamed(name);
    const camera = () => (known = cameraNamed(name) ?? known); // another device may rename or remove it
    let timer = null;
    const load = () => (picture.src = link({ camera: name, at: Date.now() }, "api/picture"));
    const again = () => {
      const isDue = camera().live ? !document.hidden : !picture.naturalWidth;
      const pause = LIVE_MILLISECONDS * (picture.naturalWidth && !camera().fault ? 1 : 5);
      timer = setTimeout(isDue ? load : again, pause);
    };
    picture.onload = picture.onerror = ({ type }) => {
      picture.toggleAttribute("data-shown", type === "load");
      if (!signal.aborted) again();
    };
    signal.addEventListener("abort", () => clearTimeout(timer));
    const update = () => {
      this.ratio = camera().shape;
      this.element.style.setProperty("--shape", this.ratio);
      this.svg.setAttribute("viewBox", `0 0 ${this.ratio} 1`);
      this.element.classList.toggle("lost", state.isAway || Boolean(camera().fault));
    };
    on("polled", update, signal);
    update();
    load();
  }

  points = (corners) => corners.map(([x, y]) => `${x * this.ratio},${y}`).join(" ");

  // A length on the screen, in the picture's heights.
  pixels = (count) => count / (this.element.clientHeight || 300);

  shareAt({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  drawPaths(paths) {
    this.paths.replaceChildren(...paths.map((path) => shape("polyline", { class: "path", points: this.points(path) })));
  }

  drawHeat(rows) {
    this.heat.width = this.heat.height = rows.length;
    const [pen, most] = [this.heat.getContext("2d"), Math.max(...rows.flat(), 1e-9)];
    rows.forEach((row, y) =>
      row.forEach((seconds, x) => {
        const level = Math.sqrt(seconds / most);
        pen.fillStyle = `hsl(${60 * (1 - level)} 100% 50% / ${Math.min(1, 3 * level)})`;
        pen.fillRect(x, y, 1, 1);
      }),
    );
  }

  // A mark's outline and name, and for a line the arrow that points in.
  markShapes({ name, corners }) {
    const middle = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
    const [x, y] = [middle[0] * this.ratio, middle[1]];
    const shapes = [shape("polygon", { class: "outline", points: this.points(corners) })];
    let [labelX, labelY] = [x, y];
    if (corners.length === 2) {
      const [dx, dy] = [(corners[1][0] - corners[0][0]) * this.ratio, corners[1][1] - corners[0][1]];
      const [u, v] = [-dy, dx].map((part) => (part / (Math.hypot(dx, dy) || 1)) * this.pixels(20));
      const points = [x + u, y + v, x + v / 2, y - u / 2, x - v / 2, y + u / 2].join(" ");
      shapes.push(shape("polygon", { class: "arrow", points }), this.label("in", x + 1.6 * u, y + 1.6 * v));
      [labelX, labelY] = [x - 1.6 * u, y - v];
    }
    return [...shapes, this.label(name, labelX, labelY)];
  }

  label(text, x, y) {
    const transform = `translate(${x} ${y}) scale(${this.pixels(1)})`;
    return shape("text", { transform, y: 5, "font-size": 14 }, text);
  }
}
