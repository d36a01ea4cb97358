// @ts-check
// What moved and no detector explained: the owner sees it in groups that look alike, and names each group.

import { announce, ask, button, count, element, icon, link, send } from "../common.js";
import { tellDone } from "../notices.js";
import { note } from "./controls.js";
import { state } from "./state.js";

/**
 * @typedef {object} Group
 * @property {string} name
 * @property {boolean} alike
 * @property {number} total
 * @property {number} followers how many of its visits only look like those that the owner named
 * @property {number[]} visits
 * @property {number[]} pictured those of the `visits` that have a portrait
 */
/** @typedef {{ groups: Group[], names: string[], waiting: boolean, unexamined: boolean }} Answer */
/** @typedef {(visits: number[], name: string) => Promise<void>} GiveName */

const UNKNOWN = "unknown";
const NOTHING = "nothing";
const NAMED_NOTE = "Improve this camera, in its settings, trains a detector on these. The latest 50 portraits that you gave each name do not expire.";
const USUAL_NAMES = ["person", "car"];
// A group shows so many portraits, and as many more each time that it is asked to.
const PAGE = 18;
// While portraits are being described, the groups are asked for again after so long.
const SORTING_MILLISECONDS = 4000;

/** A group's portraits. Each has a box, and `chosen` follows the boxes.
 * @param {Group} group
 * @param {Set<number>} chosen
 * @param {Record<string, string>} asked */
function portraits(group, chosen, asked) {
  const list = element("ul", { class: "unknown-portraits" });
  const more = button({ class: "plain", onclick: showMore });

  /** @param {number} visit */
  function tile(visit) {
    const box = element("input", { type: "checkbox", "aria-label": `Visit ${visit}` });
    box.checked = chosen.has(visit);
    box.addEventListener("change", () => (box.checked ? chosen.add(visit) : chosen.delete(visit)));
    const picture = element("img", { src: `api/visits/${visit}/portrait`, alt: "", loading: "lazy" });
    const opener = { href: link({ ...asked, visit }), "data-visit": visit, "aria-label": `Open visit ${visit}` };
    return element("li", {}, element("label", {}, picture, box), element("a", opener, icon("search")));
  }

  function showMore() {
    list.append(...group.pictured.slice(list.children.length, list.children.length + PAGE).map(tile));
    const left = group.pictured.length - list.children.length;
    more.textContent = `Show more (${left.toLocaleString("en")})`;
    more.hidden = left === 0;
  }

  showMore();
  return element("div", {}, list, more);
}

/** The buttons and the field that name the `chosen` visits.
 * @param {string[]} names
 * @param {Set<number>} chosen
 * @param {GiveName} giveName */
function namer(names, chosen, giveName) {
  /** @param {string} name */
  const choice = (name) => button({ onclick: () => giveName([...chosen], name) }, name);
  const field = element("input", { placeholder: "another name", "aria-label": "Another name", required: "", maxlength: 60, autocapitalize: "off" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    giveName([...chosen], field.value);
  }
  const form = element("form", { onsubmit }, field, element("button", {}, "Name"));
  return element("fieldset", { class: "unknown-namer" }, element("legend", { class: "note" }), ...names.map(choice), form);
}

/** A group's card. The visits of a group that looks alike are all ticked at first.
 * @param {Group} group
 * @param {string[]} names
 * @param {Record<string, string>} asked
 * @param {GiveName} giveName
 * @param {(Node | string)[]} heading */
function groupCard(group, names, asked, giveName, heading) {
  const chosen = new Set(group.name === UNKNOWN && group.alike ? group.visits : []);
  const others = names.filter((name) => name !== group.name);
  const naming = namer(others, chosen, giveName);
  const grid = portraits(group, chosen, asked);
  const tickAll = button({ class: "plain", onclick: toggleAll });

  function toggleAll() {
    const isTicking = chosen.size === 0;
    chosen.clear();
    if (isTicking) for (const visit of group.visits) chosen.add(visit);
    for (const box of grid.querySelectorAll("input")) box.checked = isTicking;
    showChoice();
  }

  function showChoice() {
    naming.hidden = chosen.size === 0;
    naming.querySelector("legend").textContent = chosen.size === 1 ? "The ticked one is:" : `The ${chosen.size.toLocaleString("en")} ticked ones are:`;
    tickAll.textContent = chosen.size ? "Untick all" : "Tick all";
  }

  grid.addEventListener("change", showChoice);
  showChoice();
  const unseen = group.visits.length - group.pictured.length;
  const head = element("div", { class: "unknown-head" }, ...heading, tickAll);
  return element("section", { class: "card stack unknown-group" }, head, grid, unseen ? note(`${count(unseen, "visit")} with no portrait.`) : "", naming);
}

/** Why some visits are in no group, and what to do about it.
 * @param {boolean} isWaiting */
function unsortedHint(isWaiting) {
  if (isWaiting) return note("Portraits are being sorted by appearance…");
  if (state.words || state.keep === 0) return "";
  const onclick = () => send("PUT", "api/words", { wanted: true }).then(() => location.reload());
  const why = "With words turned on, these are sorted by appearance, and a name also goes to like visits, past and later.";
  return element("div", { class: "card stack" }, note(why), element("div", { class: "row" }, button({ onclick }, "Turn words on (downloads 1.5 GB)")));
}

/** The screen of a camera's unknown visits.
 * @param {Record<string, string>} asked
 * @param {AbortSignal} signal */
export function unknownScreen(asked, signal) {
  const screen = element("div", { class: "stack" });
  // Groups that changed while the owner is choosing in them would get the wrong name.
  let isTouched = false;
  screen.addEventListener("focusin", () => (isTouched = true));
  screen.addEventListener("pointerdown", () => (isTouched = true));

  /** @param {number[]} visits
   * @param {string | null} name */
  const store = (visits, name) => send("PUT", "api/unknown", { visits, name }).then(changed);

  /** The visits that were unticked in a group that looks alike are told to stay unknown, or they would follow.
   * @param {Group} group
   * @returns {GiveName} */
  const renaming = (group) => async (visits, name) => {
    const ticked = new Set(visits);
    const isUnnamed = group.name === UNKNOWN;
    const unticked = isUnnamed && group.alike ? group.visits.filter((visit) => !ticked.has(visit)) : [];
    await send("PUT", "api/unknown", { visits, name });
    await store(unticked, UNKNOWN);
    const undo = () => store([...visits, ...unticked], isUnnamed ? null : group.name);
    tellDone(`${count(visits.length, "visit")} named “${name}”.`, "Undo", undo);
  };

  /** @param {string} name */
  async function takeBack(name) {
    const { visits } = await send("DELETE", link({ camera: asked.camera, name }, "api/unknown"));
    await changed();
    tellDone(`What was named “${name}” is unknown again.`, "Undo", () => store(visits, name));
  }

  function changed() {
    announce("changed");
    return signal.aborted ? undefined : load();
  }

  /** @param {Answer} answer */
  function draw({ groups, names, waiting, unexamined }) {
    const offered = [...new Set([...names, ...USUAL_NAMES, NOTHING])];
    const unnamed = groups.filter((group) => group.name === UNKNOWN);
    const named = groups.filter((group) => group.name !== UNKNOWN);
    const total = unnamed.reduce((sum, group) => sum + group.total, 0);

    /** @param {Group} group */
    function unnamedCard(group) {
      const title = group.alike && group.total > 1 ? `${group.total.toLocaleString("en")} that look alike` : count(group.total, group.alike ? "visit" : "unsorted visit");
      return groupCard(group, offered, asked, renaming(group), [element("h3", {}, title)]);
    }

    /** @param {Group} group */
    function namedCard(group) {
      const how = group.followers ? `: you named ${group.total - group.followers}, and the rest look like those` : "";
      const title = element("div", {}, element("h3", {}, group.name), note(`${count(group.total, "visit")}${how}`));
      const undo = button({ class: "plain", onclick: () => takeBack(group.name) }, "Take the name back");
      return groupCard(group, [...offered, UNKNOWN], asked, renaming(group), [title, undo]);
    }

    const why = "These moved, and the detector did not recognise them, so they are in no count. Name them, and they are counted under that name.";
    screen.replaceChildren(
      element("h2", {}, total ? count(total, "unknown visit") : unexamined ? "Unknown visits" : "No unknown visits"),
      note(total ? why : "Whatever moves here and is not recognised will be shown on this page."),
      unexamined ? note("They were not looked for in the footage that an earlier release of seewhy read.") : "",
      unnamed.some((group) => !group.alike) ? unsortedHint(waiting) : "",
      ...unnamed.map(unnamedCard),
      ...(named.length ? [element("h2", {}, "Named"), note(NAMED_NOTE)] : []),
      ...named.map(namedCard),
    );
    isTouched = false;
    if (waiting) setTimeout(() => isTouched || signal.aborted || load(), SORTING_MILLISECONDS);
  }

  const load = () => ask(link({ camera: asked.camera }, "api/unknown"), { signal }).then(draw);
  load();
  return [screen];
}
