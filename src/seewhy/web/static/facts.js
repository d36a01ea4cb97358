// @ts-check
// The facts that a search names, as chips that take them out of it, and what made each result a match.

import { dateName, element, icon, link } from "./common.js";

/**
 * @typedef {{ kind: string, label: string, negated: boolean, without: string }} Fact
 * @typedef {Record<string, string>} State The page's address.
 */

/** @type {Fact[]} */
let shownFacts = [];

/**
 * Show a chip for each fact of a query and for the folder or month that it is confined to, then any notes.
 * @param {State} state
 * @param {{ facts: Fact[], notes: string[] }} found
 */
export function showFacts(state, { facts, notes }) {
  shownFacts = facts;
  const { start, photo, ...search } = state;
  const chips = facts.map(({ kind, label, negated, without }) =>
    chip(negated ? `not ${kind}` : kind, label, { ...search, q: without }),
  );
  if (search.q) {
    const { folder, ...anyFolder } = search;
    const { date, ...anyDate } = search;
    if (folder) chips.push(chip("folder", folder, anyFolder));
    if (date) chips.push(chip("date", dateName(date), anyDate));
  }
  const list = element("ul", { id: "facts", "aria-label": "Facts in this search" }, ...chips);
  const paragraphs = notes.map((note) => element("p", { class: "fact-note" }, `${note}.`));
  const parts = [...(chips.length ? [list] : []), ...paragraphs];
  const screen = document.getElementById("screen");
  const isSame = parts.length === screen?.children.length && parts.every(isShown);
  if (!isSame) screen?.replaceChildren(...parts); // otherwise a chip would lose the focus at each refresh
}

/**
 * @param {Element} part
 * @param {number} place
 */
function isShown(part, place) {
  return part.isEqualNode(document.getElementById("screen")?.children[place] ?? null);
}

/**
 * @param {string} kind
 * @param {string} label
 * @param {State} without The address of the search without this chip.
 */
function chip(kind, label, without) {
  const remove = element(
    "a",
    { href: link(without), "aria-label": `Remove ${kind} ${label}`, title: "Search without this" },
    element("small", {}, kind),
    element("span", {}, label),
    icon("wrong"),
  );
  return element("li", {}, remove);
}

/**
 * Whether there are results, and each matched by a fact and not by what the model sees in it.
 * @param {{ matched?: string[] }[]} photos
 */
export function areByFacts(photos) {
  return (
    photos.length > 0 &&
    photos.every(({ matched = [] }) => matched.includes("fact") && !matched.includes("picture"))
  );
}

/**
 * What to write on a result in place of a probability, if the model had no part in it.
 * @param {{ source: string, matched?: string[] }} photo
 * @returns {string | undefined}
 */
export function matchedBy({ source, matched = [] }) {
  if (source !== "predicted" || !matched.length || matched.includes("picture")) return undefined;
  if (matched.includes("tag")) return "tagged";
  const kinds = new Set(shownFacts.filter(({ negated }) => !negated).map(({ kind }) => kind));
  return kinds.size === 1 ? `by ${[...kinds][0]}` : "by facts";
}
