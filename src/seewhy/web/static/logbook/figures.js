// @ts-check
// The totals of a line or a zone. Every number is a link to its visits.

import { address } from "../address.js";
import { element, link } from "../common.js";
import { capital, note } from "./controls.js";
import { cameraNamed } from "./state.js";

/** @typedef {{ key: string, number: string, label: string, visits: Record<string, string>, of: string }} Figure */
/** @typedef {{ name: string, figures: Figure[], change: string, note: string }} ClassFigures */
/** @typedef {{ name: string, title: string, is_line: boolean, classes: ClassFigures[], unknown: Figure | null, partial: string, accuracy: string }} Card */

const COUNTS = ["in", "out", "entered"];
/** @type {Record<string, string>} */
const MEANINGS = {
  undecided: "The words cannot judge these: their portraits have expired, or are not described yet. They are not in the count",
  unknown: "Things that moved here and that the detector did not explain. They are not in the count",
};

/** @param {Record<string, string>} visits */
export const visitsLink = (visits) => link({ visits: "", ...visits });

/** The class that gives a line or a zone its colour, by its place among its camera's.
 * @param {number} place */
export const colourOf = (place) => (place < 0 ? "" : `colour-${place % 8}`);

/** @type {(camera: string, mark: string) => string} */
export const colourOfNamed = (camera, mark) => colourOf(cameraNamed(camera).marks.findIndex(({ name }) => name === mark));

/** @param {Figure} figure */
function figureLink({ key, number, label, visits, of }) {
  const attributes = { class: key, href: visitsLink(visits), ...(key in MEANINGS && { title: MEANINGS[key] }) };
  return element("a", attributes, element("b", {}, number), of ? ` of ${of} ${label}` : ` ${label}`);
}

/** @param {ClassFigures} counted
 * @param {boolean} isNamed */
function classFigures(counted, isNamed) {
  const name = isNamed ? element("p", { class: "class-name" }, capital(counted.name)) : "";
  if (!counted.figures.length) return element("div", {}, name, element("p", { class: "not-known" }, counted.note));
  const change = counted.change ? element("p", { class: "change", title: counted.note }, capital(counted.change)) : "";
  const main = element("p", { class: "figures" }, ...counted.figures.filter(({ key }) => COUNTS.includes(key)).map(figureLink));
  const minor = element("p", { class: "minor" }, ...counted.figures.filter(({ key }) => !COUNTS.includes(key)).map(figureLink));
  return element("div", {}, name, element("div", { class: "numbers" }, main, minor), change);
}

/** What stands beside a count, and says how far to trust it.
 * @param {string} camera
 * @param {Card} card */
function doubts(camera, { name, is_line, classes, unknown, accuracy }) {
  if (!classes.some(({ figures }) => figures.length)) return "";
  const unexplained = unknown ? figureLink(unknown) : note("Unknown: not looked for");
  unexplained.classList.toggle("none", unknown?.number === "0");
  const chosen = address().class;
  const href = link({ camera, check: name, ...(chosen && { class: chosen }) });
  const check = element("a", { class: accuracy ? "checked" : "", href }, accuracy || "Check this count");
  return element("div", { class: "doubts" }, unexplained, is_line ? check : "");
}

/** The figures of a card, under their classes' names unless they are just of people.
 * @param {string} camera
 * @param {Card} card */
export function cardFigures(camera, card) {
  const isNamed = card.classes.length > 1 || card.classes[0].name !== "people";
  const classes = card.classes.map((each) => classFigures(each, isNamed));
  const partial = card.partial ? element("p", { class: "change" }, card.partial) : "";
  return [element("div", { class: "classes" }, ...classes), partial, doubts(camera, card)];
}
