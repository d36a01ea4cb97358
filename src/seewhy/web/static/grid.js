// The grid of results. It holds the whole list, and has elements only for the rows near the window.

import { $, button, dateName, describe, element, icon, link, on, pictureOf, recall, remember } from "./common.js";
import { matchedBy } from "./facts.js";
import { layOut } from "./layout.js";
import { selection, setSelected } from "./selection.js";
import { verdictButtons } from "./verdicts.js";
import { timeLabel } from "./videos.js";
import { isViewing, openViewer } from "./viewer.js";

const MARGIN = 500; // pixels beyond the window that are drawn too
const HOLD_MILLISECONDS = 450;
const list = $("#grid");
const drawn = new Map(); // elements, by photo id or by heading
let photos = [];
let places = new Map(); // by id
let look = {};
let layout = layOut([], 0, 0);
let width = 0;
let isLit = false;
let anchor = null; // the id from which a range is selected

// `words` are those to explain, `word` the one to judge; `scored` shows scores, and `byMonth` headings.
export function showPhotos(found, how = {}) {
  [photos, look] = [found, how];
  places = new Map(photos.map(({ id }, place) => [id, place]));
  setSelected(
    [...selection].filter((id) => !places.has(id)),
    false,
  );
  arrange();
}

export const shownPhotos = () => photos;

export const judgedWord = () => look.word;

// Show other photos, or the same at another width, so that the first one in view stays where it is.
export function keepingPlace(change) {
  const first = layout.boxes.findIndex(({ top }) => top >= scrollY - list.offsetTop);
  const [id, offset] = first > 0 ? [photos[first].id, scrollY - layout.boxes[first].top] : [];
  change();
  if (places.has(id)) scrollTo(0, layout.boxes[places.get(id)].top + offset);
}

// How many photos lie in the window or above it, or before the last selected one.
export function countSeen() {
  const bottom = scrollY + innerHeight - list.offsetTop;
  return 1 + photos.findLastIndex(({ id }, place) => layout.boxes[place].top < bottom || selection.has(id));
}

function arrange() {
  if (!isViewing()) width = list.clientWidth;
  const rowHeight = width >= 640 ? 190 : 100;
  layout = layOut(photos, width, rowHeight, ({ date }) => look.byMonth && date.slice(0, 7));
  list.style.height = `${layout.height}px`;
  draw();
}

function draw() {
  const [top, bottom] = [scrollY - list.offsetTop - MARGIN, scrollY - list.offsetTop + innerHeight + MARGIN];
  const focusRow = layout.rows[layout.boxes[places.get(focusedId())]?.row];
  const wanted = new Map();
  for (const row of layout.rows) {
    if (row !== focusRow && (row.top + row.height < top || row.top > bottom)) continue;
    if (row.section) wanted.set(row.section, drawHeading(row));
    else for (let place = row.start; place < row.stop; place++) wanted.set(photos[place].id, drawTile(place));
  }
  for (const [key, made] of drawn) {
    if (wanted.has(key)) continue;
    made.querySelector("img")?.removeAttribute("src"); // which calls off its request
    made.remove();
    drawn.delete(key);
  }
  let next = list.firstElementChild;
  for (const [key, made] of wanted) {
    drawn.set(key, made);
    if (made === next) next = next.nextElementSibling;
    else list.insertBefore(made, next);
  }
  lightNext();
}

export function lightUp(isOn) {
  isLit = isOn;
  draw();
}

export const isLitUp = () => isLit;

// A heat map takes most of a second, so they are asked for one at a time, of the photos in view.
function lightNext() {
  const word = isLit && look.words?.[0];
  for (const layer of list.querySelectorAll(".lit")) if (layer.dataset.word !== word) layer.remove();
  if (!word || [...list.querySelectorAll(".lit")].some((layer) => !layer.complete)) return;
  const isDue = (made) => made.getBoundingClientRect().bottom > 0 && !made.querySelector(".lit");
  const made = [...list.querySelectorAll(".tile")].find(isDue);
  if (!made) return;
  const src = link({ word, stamp: photos[places.get(Number(made.dataset.id))].stamp }, `photos/${made.dataset.id}/heat`);
  const layer = { class: "lit", "data-word": word, src, alt: "", onload: lightNext, onerror: lightNext };
  made.querySelector(".photo").append(element("img", layer));
}

function drawHeading({ section, top, start, stop }) {
  const made =
    drawn.get(section) ??
    element(
      "li",
      { class: "month" },
      element("h2", {}, dateName(section)),
      button({ class: "plain" }, "Select"),
    );
  made.style.top = `${top}px`;
  made.lastChild.onclick = () => {
    const ids = photos.slice(start, stop).map(({ id }) => id);
    setSelected(ids, !ids.every((id) => selection.has(id)));
  };
  return made;
}

function drawTile(place) {
  const photo = photos[place];
  const made = drawn.get(photo.id) ?? tile(photo);
  for (const side of ["left", "top", "width", "height"]) made.style[side] = `${layout.boxes[place][side]}px`;
  const picture = made.querySelector("img");
  if (picture.getAttribute("src") !== pictureOf(photo)) picture.src = pictureOf(photo);
  if ("time" in photo) made.dataset.time = timeLabel(photo);
  picture.alt = made.title = photo.file;
  made.className = `tile ${photo.source}${selection.has(photo.id) ? " selected" : ""}`;
  made.querySelector(".check").setAttribute("aria-checked", selection.has(photo.id));
  made.querySelector(".score").textContent = look.scored
    ? (matchedBy(photo) ?? describe(photo.source, photo.score))
    : "";
  const verdict = look.word ? `${look.word} ${photo.source}` : "";
  if (made.dataset.verdict !== verdict) {
    const pressed = made.querySelector(".verdict :focus")?.classList[0];
    made.dataset.verdict = verdict;
    made.lastChild.replaceChildren(...(look.word ? verdictButtons(photo.id, look.word, photo.source) : []));
    if (pressed) made.querySelector(`.${pressed}`)?.focus();
  }
  return made;
}

function tile({ id }) {
  let [timer, wasHeld] = [null, false];
  const release = () => clearTimeout(timer);
  const onpointerdown = ({ pointerType }) => {
    wasHeld = false;
    if (pointerType !== "touch") return;
    timer = setTimeout(() => {
      wasHeld = true;
      select(id, selection.size > 0);
    }, HOLD_MILLISECONDS);
  };
  const onclick = (event) => {
    const isChoosing = event.shiftKey || event.ctrlKey || event.metaKey || (selection.size && event.detail);
    if (wasHeld && event.detail) return;
    if (isChoosing) select(id, event.shiftKey);
    else open(id);
  };
  const oncontextmenu = (event) => (wasHeld || event.pointerType === "touch") && event.preventDefault();
  const check = { class: "check", role: "checkbox", "aria-label": "Select", tabindex: -1 };
  return element(
    "li",
    { "data-id": id },
    button(
      {
        class: "photo",
        onclick,
        onpointerdown,
        onpointerup: release,
        onpointercancel: release,
        oncontextmenu,
      },
      element("img", { draggable: false }),
    ),
    button({ ...check, onclick: (event) => select(id, event.shiftKey) }, icon("right")),
    element("span", { class: "score" }),
    element("div", { class: "verdict" }),
  );
}

export const open = (id) => openViewer(photos, id, look.words ?? []);

// Select a photo or let it go, or select all from the one that was chosen last.
export function select(id, asRange) {
  if (asRange && selection.size && places.has(anchor)) {
    const [start, last] = [places.get(anchor), places.get(id)].sort((a, b) => a - b);
    setSelected(
      photos.slice(start, last + 1).map((photo) => photo.id),
      true,
    );
  } else setSelected([id], !selection.has(id));
  anchor = id;
}

export const focusedId = () => Number(document.activeElement?.closest("#grid > .tile")?.dataset.id) || null;

// The photo that keys act on: the one that has the focus, or had it last on this screen.
export const currentId = () => [focusedId(), recall(`focus ${history.state.key}`)].find((id) => places.has(id)) ?? null;

export function focusPhoto(id, { scroll = true } = {}) {
  const box = layout.boxes[places.get(id)];
  if (!box) return;
  if (scroll && !drawn.has(id)) {
    scrollTo(0, list.offsetTop + box.top - innerHeight / 2);
    draw();
  }
  drawn.get(id)?.querySelector(".photo").focus({ preventScroll: true });
  if (scroll) drawn.get(id).scrollIntoView({ block: "nearest" });
}

// Move the focus by some photos or rows, or to the first photo in view if none has it.
export function move(across, down, isSelecting = false) {
  const from = currentId();
  const first = layout.boxes.findIndex(({ top }) => top >= scrollY - list.offsetTop);
  const to =
    photos[from === null ? first : down ? placeBelow(places.get(from), down) : places.get(from) + across];
  if (!to) return;
  if (isSelecting && from !== null) {
    if (!selection.has(from)) select(from, false);
    anchor = from;
    select(to.id, true);
  }
  focusPhoto(to.id);
}

function placeBelow(place, down) {
  const { left, width, row } = layout.boxes[place];
  const next = layout.rows[row + (layout.rows[row + down]?.section ? 2 * down : down)];
  if (!next) return -1;
  const boxes = layout.boxes.slice(next.start, next.stop);
  return next.start + boxes.findLastIndex((box) => box.left <= left + width / 2);
}

// Under the viewer the page loses its scroll bar, which must not move the photos.
function fitWidth() {
  if (width !== list.clientWidth && !isViewing()) keepingPlace(arrange);
}

new ResizeObserver(() => requestAnimationFrame(fitWidth)).observe(list);
addEventListener("scroll", draw, { passive: true });
addEventListener("resize", draw);
list.addEventListener("focusin", () => focusedId() && remember(`focus ${history.state.key}`, focusedId()));
on("tagged", () => focusPhoto(currentId(), { scroll: false }));
on("selected", draw);
on("closed", ({ id, hasMoved }) => {
  fitWidth();
  focusPhoto(id, { scroll: hasMoved });
});
on("judged", ({ verdicts }) => {
  for (const { id, source } of verdicts.filter(({ id, word }) => word === look.word && places.has(id))) {
    const photo = photos[places.get(id)];
    if (photo.source !== "predicted") photo.score = null; // until the next answer, only the verdict is known
    photo.source = source;
  }
  draw();
});
$("#select-all").onclick = () => setSelected([...places.keys()], true);
