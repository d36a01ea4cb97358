// @ts-check
// One visit, over its screen: its clip, portrait, path and words, and why it was taken for what it is.
// Previous and next walk over the links to visits on that screen.

import { address } from "../address.js";
import { $, announce, ask, button, describe, element, icon, link } from "../common.js";
import { note } from "./controls.js";
import { falseAlarmPart } from "./false-alarm.js";
import { Scene } from "./scene.js";
import { dayName, refill, state } from "./state.js";
import { isPlain, judge, lengthOf } from "./visits.js";

/** @typedef {{ word: string, probability: number | null, source: string }} Tag */
/** @typedef {import("./visits.js").Visit & { noun: string, wrong: boolean, clip: boolean, path: number[][], events: string[][], tags: Tag[] }} Details */

// The list is asked for more when this many of its visits are left.
const LAST_VISITS = 3;
/** @type {HTMLDialogElement} */
const dialog = $("#visit");
const title = element("h2");
const previous = button({ class: "icon", "aria-label": "Previous visit", onclick: () => step(-1) }, icon("previous"));
const next = button({ class: "icon", "aria-label": "Next visit", autofocus: "", onclick: () => step(1) }, icon("next"));
const body = element("div", { class: "columns" });
let leaving = new AbortController();
/** The id of the open visit. It is null while none is, and undefined before the first screen.
 * @type {string | null | undefined} */
let shown;
let wasOpenedHere = false;
/** The ids on the screen, as they were when the open visit was last among them.
 * @type {string[]} */
let order = [];

/** @param {string | undefined} visit */
function replaceVisit(visit) {
  const { visit: _, ...rest } = address();
  history.replaceState(history.state, "", link(visit ? { ...rest, visit } : rest));
  announce("moved");
}

const leave = () => (wasOpenedHere ? history.back() : replaceVisit(undefined));

/** @param {number} way */
function step(way) {
  const neighbour = order[order.indexOf(shown ?? "") + way];
  if (neighbour) replaceVisit(neighbour);
}

function findNeighbours() {
  if (!shown) return;
  const links = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main a[data-visit]")]);
  const ids = [...new Set(links.map((each) => each.dataset.visit ?? ""))];
  if (ids.includes(shown)) order = ids;
  else if (!order.includes(shown)) order = [shown];
  const place = order.indexOf(shown);
  previous.ariaDisabled = String(place === 0);
  next.ariaDisabled = String(place === order.length - 1);
  if (place >= order.length - LAST_VISITS && order.length > 1) announce("near the end");
}

/** The words that the owner has taught, each to be confirmed or rejected, and a field for another.
 * @param {Details} first
 * @param {HTMLImageElement} portrait */
function wordsPart(first, portrait) {
  const tags = element("ul", { class: "tags" });
  /** @param {{ word: string, fits: boolean | null }} verdict */
  const teach = async (verdict) => refill(tags, ...(await judge(first.id, verdict)).tags.map(tagRow));
  /** @param {Tag} tag */
  function tagRow({ word, probability, source }) {
    const verdicts = [true, false].map((fits) => {
      const name = fits ? "right" : "wrong";
      const isGiven = source === (fits ? "confirmed" : "rejected");
      const onclick = () => teach({ word, fits: isGiven ? null : fits });
      return button({ class: name, "aria-label": `“${word}” is ${name}`, "aria-pressed": isGiven, onclick }, icon(name));
    });
    const light = () => portrait.setAttribute("src", link({ word }, `api/visits/${first.id}/portrait`));
    const name = button({ class: "plain", title: "Show where it is", onclick: light }, word);
    return element("li", { class: "row" }, name, element("span", { class: "note" }, describe(source, probability)), ...(first.portrait ? verdicts : []));
  }
  refill(tags, ...first.tags.map(tagRow));
  const input = element("input", { placeholder: "Teach a word: staff", "aria-label": "A word that fits", required: "" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    teach({ word: input.value, fits: true });
    input.value = "";
  };
  return [tags, state.words && first.portrait ? element("form", { class: "row", onsubmit }, input, element("button", {}, "Add")) : ""];
}

/** The camera's picture with the visit's path, and its clip there if a recording holds it.
 * @param {Details} visit
 * @param {AbortSignal} signal */
function footagePart(visit, signal) {
  const scene = new Scene(visit.camera, signal);
  scene.drawPaths([visit.path]);
  if (!visit.clip) return [scene.element, note("No recording holds this visit.")];
  const clip = element("video", { src: `api/visits/${visit.id}/clip`, controls: "", autoplay: "", loop: "", playsinline: "" });
  clip.poster = scene.picture.src;
  clip.muted = true;
  scene.showVideo(clip);
  return [scene.element];
}

/** @param {string} id
 * @param {string} query
 * @param {AbortSignal} signal */
async function fill(id, query, signal) {
  /** @type {Details} */
  const visit = await ask(`api/visits/${encodeURIComponent(id)}`, { signal });
  const path = `api/visits/${visit.id}`;
  const portrait = element("img", { alt: "The portrait" });
  if (visit.portrait) portrait.src = `${path}/portrait`;
  const light = () => portrait.setAttribute("src", link({ word: query }, `${path}/portrait`));
  if (isPlain(query)) portrait.addEventListener("load", light, { once: true });
  const portraits = element("div", { class: "portraits" }, visit.portrait ? portrait : "");
  const why = note();
  const events = element("dl", {}, ...visit.events.flatMap(([time, what]) => [element("dt", {}, time), element("dd", {}, what)]));
  const footage = element("div", { class: "stack" }, ...footagePart(visit, signal));
  const facts = element("div", { class: "stack" }, portraits, events, why, ...wordsPart(visit, portrait));
  title.replaceChildren(`${visit.start.slice(11, 19)} `, element("span", { class: "note" }, `${dayName(visit.start)} · ${visit.camera} · ${lengthOf(visit)}`));
  body.replaceChildren(footage, facts, falseAlarmPart(visit, signal));
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) next.focus();
  $("#notices").hidePopover(); // so that they come above the dialog
  $("#notices").showPopover();
  const { sentence, picture } = await ask(`${path}/why`, { signal });
  const meaning = `The coloured places weighed most in taking this for ${visit.noun}`;
  why.textContent = sentence;
  if (picture) portraits.append(element("img", { src: picture, alt: meaning, title: meaning }));
}

/** Opens the visit with an id, or closes the open one.
 * @param {string | null} id
 * @param {string} query that found it */
export function showVisit(id = null, query = "") {
  if (id === shown) return;
  if (!shown) wasOpenedHere = shown === null;
  shown = id;
  leaving.abort();
  leaving = new AbortController();
  if (id) {
    findNeighbours();
    fill(id, query, leaving.signal);
  } else {
    order = [];
    dialog.close();
    body.replaceChildren();
  }
}

const close = button({ class: "icon", "aria-label": "Close", onclick: leave }, icon("wrong"));
dialog.append(element("div", { class: "title" }, title, element("div", { class: "tools" }, previous, next, close)), body);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  leave();
});
dialog.addEventListener("keydown", (event) => {
  const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const takesArrows = event.target instanceof HTMLInputElement || event.target instanceof HTMLVideoElement;
  if (way && !takesArrows && !event.altKey) step(way);
});
new MutationObserver(findNeighbours).observe($("#screen"), { childList: true, subtree: true });
