// Drawing, moving and naming a camera's lines and zones. Each change is stored at once.

import { announce, button, element, link, on, send } from "../common.js";
import { tellDone } from "../notices.js";
import { shape } from "./scene.js";
import { cameraNamed, readState, refill } from "./state.js";

const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01;
const HINT = "People count where their feet are. Drag a mark or its corners; the past is counted again.";

const isEdited = (input) => input.value !== input.defaultValue;
const inside = (point) => point.map((share) => Math.round(1e4 * Math.min(1, Math.max(0, share))) / 1e4);
const between = (kind, [x1, y1], [x2, y2]) =>
  (kind === "line" ? [[x1, y1], [x2, y2]] : [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]).map(inside);

// Returns the controls that go under the scene.
export function marksEditor(camera, scene, signal) {
  const stored = () => structuredClone(cameraNamed(camera).marks);
  let [marks, armed, dragging, saving] = [stored(), null, null, Promise.resolve()];
  const [list, hint] = [element("ul", { class: "marks" }), element("p", { class: "note" })];
  const adders = ["line", "zone"].map((kind) =>
    button({ onclick: (event) => (event.detail ? arm(armed === kind ? null : kind) : addUsual(kind)) }, `Draw a ${kind}`),
  );

  function save() {
    const mine = (saving = saving.catch(() => {}).then(async () => {
      try {
        await send("PUT", link({ camera }, "api/marks"), { marks });
      } finally {
        await readState();
        if (mine === saving && !dragging) marks = stored();
        draw();
        announce("changed");
      }
    }));
    draw();
  }

  function arm(kind) {
    armed = kind;
    draw();
  }

  function add(kind, corners) {
    let number = 1;
    while (marks.some(({ name }) => name === `${kind} ${number}`)) number += 1;
    marks.push({ name: `${kind} ${number}`, corners });
    arm(null);
    return marks.at(-1);
  }

  const usual = (kind) => between(kind, [0.25, kind === "line" ? 0.7 : 0.5], [0.75, kind === "line" ? 0.7 : 0.9]);

  function addUsual(kind) {
    add(kind, usual(kind));
    save();
  }

  function remove(mark) {
    marks = marks.filter((other) => other !== mark);
    save();
    tellDone(`“${mark.name}” is deleted.`, "Undo", () => save(marks.push(mark)));
  }

  // `move` is given the pointer's place and how far it has come, until it is let go.
  function drag(event, move) {
    const [x0, y0] = scene.shareAt(event);
    event.stopPropagation();
    event.preventDefault();
    scene.svg.setPointerCapture(event.pointerId);
    dragging = (moved) => {
      const [x, y] = scene.shareAt(moved);
      move([x, y], [x - x0, y - y0]);
      drawScene();
    };
  }

  function movable(made, mark, places) {
    const shift = (corners, [dx, dy]) =>
      (mark.corners = corners.map(([x, y], place) => (places.includes(place) ? inside([x + dx, y + dy]) : [x, y])));
    made.addEventListener("pointerdown", (event) => {
      const before = mark.corners;
      if (!armed) drag(event, (_, offset) => shift(before, offset));
    });
    made.addEventListener("keydown", (event) => {
      if (event.key in KEYS) shift(mark.corners, KEYS[event.key].map((way) => way * KEY_STEP));
      else if (event.key === "Delete" && places.length === 1 && mark.corners.length > 3) mark.corners.splice(places[0], 1);
      else return;
      event.preventDefault();
      save();
    });
    return made;
  }

  const dot = ([x, y], attributes) => shape("circle", { cx: x * scene.ratio, cy: y, r: scene.pixels(6), ...attributes });

  // A pale handle halfway along each side of a zone adds a corner there.
  function newCorner(mark, place) {
    const [a, b] = [mark.corners[place], mark.corners[(place + 1) % mark.corners.length]];
    const made = dot([(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], { class: "handle new" });
    made.addEventListener("pointerdown", (event) => {
      const before = mark.corners;
      if (!armed) drag(event, (point) => (mark.corners = before.toSpliced(place + 1, 0, inside(point))));
    });
    return made;
  }

  function drawScene() {
    const named = (label) => ({ tabindex: 0, role: "button", "aria-label": `${label}. The arrow keys move it` });
    const shapes = marks.flatMap((mark) => {
      const places = [...mark.corners.keys()];
      const grip = shape("polygon", { class: "grip", points: scene.points(mark.corners), ...named(mark.name) });
      const handle = (place) => dot(mark.corners[place], { class: "handle", ...named(`${mark.name}, corner ${place + 1}`) });
      return [
        ...scene.markShapes(mark),
        movable(grip, mark, places),
        ...(places.length > 2 ? places.map((place) => newCorner(mark, place)) : []),
        ...places.map((place) => movable(handle(place), mark, [place])),
      ];
    });
    refill(scene.marks, ...shapes);
  }

  function row({ name, corners }, place) {
    const input = element("input", { value: name, "aria-label": "The mark's name" });
    const rename = () => isEdited(input) && save((marks[place].name = input.defaultValue = input.value));
    input.addEventListener("change", rename);
    input.addEventListener("keydown", (event) => event.key === "Enter" && rename());
    const flip = button({ onclick: () => save(marks[place].corners.reverse()), title: "Swap in and out" }, "Turn round");
    const drop = button({ onclick: () => remove(marks[place]) }, "Delete");
    return element("li", { class: "row" }, input, corners.length === 2 ? flip : "", drop);
  }

  function draw() {
    drawScene();
    if (![...list.querySelectorAll("input")].some(isEdited)) refill(list, ...marks.map(row));
    adders.forEach((adder, place) => adder.setAttribute("aria-pressed", armed === ["line", "zone"][place]));
    scene.element.classList.toggle("drawing", Boolean(armed));
    hint.textContent = armed ? `Drag across the picture to draw the ${armed}, on the floor.` : HINT;
  }

  scene.svg.addEventListener("pointerdown", (event) => {
    if (!armed) return;
    const [kind, first] = [armed, scene.shareAt(event)];
    const mark = add(kind, usual(kind));
    drag(event, (point, offset) => Math.hypot(...offset) > 0.02 && (mark.corners = between(kind, first, point)));
  });
  scene.svg.addEventListener("pointermove", (event) => dragging?.(event));
  scene.svg.addEventListener("lostpointercapture", (event) => event.target === scene.svg && dragging && save((dragging = null)));
  new ResizeObserver(drawScene).observe(scene.element);
  on("polled", () => dragging || scene.ratio === scene.drawnAt || drawScene((scene.drawnAt = scene.ratio)), signal);
  draw();
  return [element("div", { class: "row" }, ...adders), hint, list];
}
