// Drawing, moving and naming a camera's lines and zones. Each change is stored at once, and by
// itself, so that it undoes nothing that another device has changed.

import { button, element, link, on, send } from "../common.js";
import { tellDone } from "../notices.js";
import { shape } from "./scene.js";
import { cameraNamed, readState, refill } from "./state.js";

const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01;
const HINT = "People count where their feet are. Drag a mark or its corners, on a touch screen after a tap on it; the past is counted again.";

const isEdited = (input) => input.value !== input.defaultValue;
const inside = (point) => point.map((share) => Math.round(1e4 * Math.min(1, Math.max(0, share))) / 1e4);
const between = (kind, [x1, y1], [x2, y2]) =>
  (kind === "line" ? [[x1, y1], [x2, y2]] : [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]).map(inside);

// Returns the controls that go under the scene.
export function marksEditor(camera, scene, signal) {
  const stored = () => structuredClone(cameraNamed(camera).marks);
  let marks = stored();
  let armed = null; // the kind of mark that the next drag draws
  let dragging = null; // { move, finish }
  let chosen = null; // the id of the mark that a finger may drag. Anywhere else, a finger scrolls the page
  let saving = Promise.resolve();
  let unsaved = 0;
  const [list, hint] = [element("ul", { class: "marks" }), element("p", { class: "note" })];
  const adders = ["line", "zone"].map((kind) =>
    button({ onclick: (event) => (event.detail ? arm(armed === kind ? null : kind) : addUsual(kind)) }, `Draw a ${kind}`),
  );

  // Shows the stored marks, which another device may have changed, unless this one is changing them.
  function catchUp() {
    if (unsaved || dragging || JSON.stringify(marks) === JSON.stringify(stored())) return;
    marks = stored();
    draw();
  }

  // Changes are sent in turn, since a new mark has its id only once it is stored.
  function save(change) {
    unsaved += 1;
    saving = saving.catch(() => {}).then(async () => {
      try {
        await change();
      } finally {
        await readState().catch(() => {}); // the poll says that the server is away
        unsaved -= 1;
        catchUp();
      }
    });
    draw();
    return saving;
  }

  const pathOf = (mark) => link({ camera }, `api/marks/${mark.id}`);
  const saveChange = (mark, fields) => save(() => send("PATCH", pathOf(mark), fields));

  // The server numbers a mark that has no name.
  const saveNew = (mark) =>
    save(async () => {
      Object.assign(mark, await send("POST", link({ camera }, "api/marks"), mark));
      draw();
    });

  function arm(kind) {
    armed = kind;
    draw();
  }

  function add(corners) {
    marks.push({ name: "", corners });
    arm(null);
    return marks.at(-1);
  }

  const usual = (kind) => between(kind, [0.25, kind === "line" ? 0.7 : 0.5], [0.75, kind === "line" ? 0.7 : 0.9]);

  const addUsual = (kind) => saveNew(add(usual(kind)));

  async function remove(mark) {
    marks = marks.filter((other) => other !== mark);
    await save(() => send("DELETE", pathOf(mark)));
    tellDone(`“${mark.name}” is deleted.`, "Undo", () => saveNew(mark));
  }

  // `move` is given the pointer's place and how far it has come, and `finish` is called when it is let go.
  function drag(event, move, finish) {
    const [x0, y0] = scene.shareAt(event);
    event.stopPropagation();
    event.preventDefault();
    scene.svg.setPointerCapture(event.pointerId);
    const follow = (moved) => {
      const [x, y] = scene.shareAt(moved);
      move([x, y], [x - x0, y - y0]);
      drawScene();
    };
    dragging = { move: follow, finish };
  }

  function choose(id) {
    chosen = id;
    drawScene();
  }

  // Lets a shape be dragged. `reshape` gives the mark's new corners from its old ones, as `drag` moves.
  function draggable(made, mark, reshape) {
    const mustBeChosen = (event) => event.pointerType === "touch" && chosen !== mark.id;
    made.addEventListener("pointerup", (event) => mustBeChosen(event) && choose(mark.id));
    made.addEventListener("pointerdown", (event) => {
      if (armed || mustBeChosen(event)) return;
      const before = mark.corners;
      async function finish() {
        if (String(mark.corners) === String(before)) return;
        await saveChange(mark, { corners: mark.corners });
        tellDone(`“${mark.name}” is moved.`, "Undo", () => saveChange(mark, { corners: before }));
      }
      drag(event, (point, offset) => (mark.corners = reshape(before, point, offset)), finish);
    });
    return made;
  }

  function movable(made, mark, places) {
    const shifted = (corners, [dx, dy]) => corners.map(([x, y], place) => (places.includes(place) ? inside([x + dx, y + dy]) : [x, y]));
    made.addEventListener("keydown", (event) => {
      if (event.key in KEYS) mark.corners = shifted(mark.corners, KEYS[event.key].map((way) => way * KEY_STEP));
      else if (event.key === "Delete" && places.length === 1 && mark.corners.length > 3) mark.corners = mark.corners.toSpliced(places[0], 1);
      else return;
      event.preventDefault();
      saveChange(mark, { corners: mark.corners });
    });
    return draggable(made, mark, (before, _, offset) => shifted(before, offset));
  }

  const dot = ([x, y], attributes) => shape("circle", { cx: x * scene.ratio, cy: y, r: scene.pixels(6), ...attributes });

  // A pale handle halfway along each side of a zone adds a corner there.
  function newCorner(mark, place) {
    const [a, b] = [mark.corners[place], mark.corners[(place + 1) % mark.corners.length]];
    const made = dot([(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], { class: "handle new" });
    return draggable(made, mark, (before, point) => before.toSpliced(place + 1, 0, inside(point)));
  }

  function drawScene() {
    const named = (label) => ({ tabindex: 0, role: "button", "aria-label": `${label}. The arrow keys move it` });
    const shapes = marks.flatMap((mark) => {
      const places = [...mark.corners.keys()];
      const grip = shape("polygon", { class: mark.id === chosen ? "grip chosen" : "grip", points: scene.points(mark.corners), ...named(mark.name) });
      const handle = (place) => dot(mark.corners[place], { class: "handle", ...named(`${mark.name}, corner ${place + 1}`) });
      return [
        ...scene.markShapes(mark),
        movable(grip, mark, places),
        ...(places.length > 2 ? places.map((place) => newCorner(mark, place)) : []),
        ...places.map((place) => movable(handle(place), mark, [place])),
      ];
    });
    refill(scene.marks, ...shapes);
    scene.element.classList.toggle("choosing", marks.some(({ id }) => id === chosen));
  }

  function row(mark) {
    const input = element("input", { value: mark.name, "aria-label": "The mark's name" });
    function rename() {
      if (!isEdited(input)) return;
      mark.name = input.defaultValue = input.value;
      saveChange(mark, { name: mark.name });
    }
    function turnRound() {
      mark.corners = mark.corners.toReversed();
      saveChange(mark, { corners: mark.corners });
    }
    input.addEventListener("change", rename);
    input.addEventListener("keydown", (event) => event.key === "Enter" && rename());
    const flip = button({ onclick: turnRound, title: "Swap in and out" }, "Turn round");
    const drop = button({ onclick: () => remove(mark) }, "Delete");
    return element("li", { class: "row" }, input, mark.corners.length === 2 ? flip : "", drop);
  }

  function draw() {
    drawScene();
    if (![...list.querySelectorAll("input")].some(isEdited)) refill(list, ...marks.map(row));
    adders.forEach((adder, place) => adder.setAttribute("aria-pressed", armed === ["line", "zone"][place]));
    scene.element.classList.toggle("drawing", Boolean(armed));
    hint.textContent = armed ? `Drag across the picture to draw the ${armed}, on the floor.` : HINT;
  }

  scene.svg.addEventListener("pointerdown", (event) => {
    if (!armed) {
      if (chosen !== null) choose(null);
      return;
    }
    const [kind, first] = [armed, scene.shareAt(event)];
    const mark = add(usual(kind));
    const stretch = (point, offset) => Math.hypot(...offset) > 0.02 && (mark.corners = between(kind, first, point));
    drag(event, stretch, () => saveNew(mark));
  });
  scene.svg.addEventListener("pointermove", (event) => dragging?.move(event));
  scene.svg.addEventListener("lostpointercapture", (event) => {
    if (event.target !== scene.svg || !dragging) return;
    const { finish } = dragging;
    dragging = null;
    finish();
  });
  document.addEventListener("pointerdown", (event) => chosen === null || event.composedPath().includes(scene.svg) || choose(null), { signal });
  on("polled", catchUp, signal);
  new ResizeObserver(drawScene).observe(scene.element);
  on("polled", () => dragging || scene.ratio === scene.drawnAt || drawScene((scene.drawnAt = scene.ratio)), signal);
  draw();
  return [element("div", { class: "row" }, ...adders), hint, list];
}
