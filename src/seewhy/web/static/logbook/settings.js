// @ts-check
// A camera's settings: improving it, its words, its name, and its recordings with how much of each was watched.

import { address, go } from "../address.js";
import { button, element, link, send } from "../common.js";
import { tellDone } from "../notices.js";
import { linkWith, note } from "./controls.js";
import { improveCard } from "./improve.js";
import { cameraNamed, cameraNames, dayName, duration, follow, readState, refill } from "./state.js";
import { wordsCard } from "./visits.js";

/** @typedef {{ file: string, start: string | null, seconds: number, watched: number, why?: string | null }} Recording */

/** @param {Recording} recording */
function fileItem({ file, start, seconds, watched, why }) {
  const when = start ? `${dayName(start)} ${start.slice(11, 19)}` : "No time";
  const share = watched ? `${duration(watched)} of ${duration(seconds)} watched` : "not watched";
  return element(
    "li",
    {},
    element("p", {}, file),
    note(`${when} · ${share}`),
    why ? element("p", { class: "failed" }, why) : "",
  );
}

/** @param {string} camera
 * @param {AbortSignal} signal */
function ledger(camera, signal) {
  const list = element("ul", { class: "files" });
  const pages = element("div", { class: "row" });
  /** @param {{ files: Recording[], page: number, more: boolean }} answer */
  function draw({ files, page, more }) {
    /** @type {(words: string, number: number) => HTMLElement} */
    const pageLink = (words, number) =>
      element("a", { id: words, class: "button", href: linkWith({ page: number }) }, words);
    refill(list, ...(files.length ? files.map(fileItem) : [element("li", { class: "note" }, "No recordings.")]));
    refill(pages, page ? pageLink("Previous", page - 1) : "", more ? pageLink("Next", page + 1) : "");
  }
  follow(() => link({ camera, page: address().page ?? 0 }, "api/files"), draw, signal);
  const order = note("Those that were left out come first, and then the latest.");
  return element("section", { class: "card" }, element("h2", {}, "Recordings"), order, list, pages);
}

/** A form with one control, any words `before` it, and a button that calls `act` with the control's value.
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} words
 * @param {(value: string) => unknown} act */
function action(control, words, act, before = "") {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    act(control.value);
  };
  return element("form", { class: "row", onsubmit }, before, control, element("button", {}, words));
}

/** @param {string} camera */
function changes(camera) {
  /** Makes a change, and then shows the camera that the answer names, or else all of them.
   * @type {(method: string, body: object, done: string) => Promise<void>} */
  const change = async (method, body, done) => {
    const next = await send(method, link({ camera }, "api/camera"), body);
    await readState();
    go(link(next));
    tellDone(done);
  };
  /** @param {string} name */
  const rename = (name) => change("PATCH", { name }, `“${camera}” is renamed.`);
  /** @param {string} into */
  const merge = (into) =>
    confirm(`Make the visits and recordings of “${camera}” those of “${into}”? This cannot be undone.`) &&
    change("PATCH", { into }, `“${camera}” is now a part of “${into}”.`);
  const remove = () =>
    confirm(`Delete the visits, lines and zones of “${camera}” for good? Its recordings stay, and are read anew if their folder is.`) &&
    change("DELETE", {}, `“${camera}” is removed.`);

  const others = cameraNames().filter((name) => name !== camera);
  const name = element("input", { value: camera, required: "", "aria-label": "The camera's name" });
  const target = element("select", { "aria-label": "The camera to merge into" }, ...others.map((each) => new Option(each, each)));
  const controls = [
    action(name, "Rename", rename),
    others.length ? action(target, "Merge", merge, `Merge “${camera}” into`) : "",
    element("div", { class: "row" }, button({ onclick: remove }, "Remove the camera")),
  ];
  const busy = note("It is being watched live. To rename, merge or remove it, serve the logbook without it.");
  return element("section", { class: "card" }, element("h2", {}, "The camera"), ...(cameraNamed(camera).live ? [busy] : controls));
}

/** @param {string} camera */
function falseAlarms(camera) {
  const list = element("a", { href: link({ visits: "", camera, wrong: "" }) }, "See them, or take one back");
  return element("section", { class: "card" }, element("h2", {}, "False alarms"), note("The visits that you have removed are in no count."), list);
}

/** @param {import("./state.js").Asked} asked
 * @param {AbortSignal} signal */
export function settingsScreen({ camera }, signal) {
  const cards = element("div", { class: "stack" }, improveCard(camera, signal), falseAlarms(camera), wordsCard(), changes(camera));
  return [element("div", { class: "columns" }, cards, ledger(camera, signal))];
}
