// @ts-check
// A camera's recordings, each with how much of it was watched, and renaming, merging and removing the camera.

import { go } from "../address.js";
import { button, element, link, send } from "../common.js";
import { tellDone } from "../notices.js";
import { cameraNamed, cameraNames, dayName, duration, follow, readState, refill } from "./state.js";

/** @typedef {{ file: string, start: string | null, seconds: number, watched: number, why?: string | null }} Recording */

/** @param {Recording} recording */
function fileItem({ file, start, seconds, watched, why }) {
  const when = start ? `${dayName(start)} ${start.slice(11, 19)}` : "No time";
  const share = watched ? `${duration(watched)} of ${duration(seconds)} watched` : "not watched";
  return element(
    "li",
    {},
    element("p", {}, file),
    element("p", { class: "note" }, `${when} · ${share}`),
    why ? element("p", { class: "failed" }, why) : "",
  );
}

/** @param {Record<string, string>} asked
 * @param {AbortSignal} signal */
function ledger(asked, signal) {
  const list = element("ul", { class: "files" });
  const pages = element("div", { class: "row" });
  /** @param {{ files: Recording[], page: number, more: boolean }} answer */
  function draw({ files, page, more }) {
    /** @type {(words: string, number: number) => HTMLElement} */
    const pageLink = (words, number) =>
      element("a", { id: words, class: "button", href: link({ ...asked, page: number }) }, words);
    refill(list, ...(files.length ? files.map(fileItem) : [element("li", { class: "note" }, "No recordings.")]));
    refill(pages, page ? pageLink("Previous", page - 1) : "", more ? pageLink("Next", page + 1) : "");
  }
  follow(() => link(asked, "api/files"), draw, signal);
  const order = element("p", { class: "note" }, "Those that were left out come first, and then the latest.");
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
    confirm(`Delete the visits and marks of “${camera}” for good? Its recordings stay, and are read anew if their folder is.`) &&
    change("DELETE", {}, `“${camera}” is removed.`);

  const others = cameraNames().filter((name) => name !== camera);
  const name = element("input", { value: camera, required: "", "aria-label": "The camera's name" });
  const target = element("select", { "aria-label": "The camera to merge into" }, ...others.map((each) => new Option(each, each)));
  const controls = [
    action(name, "Rename", rename),
    others.length ? action(target, "Merge", merge, `Merge “${camera}” into`) : "",
    element("div", { class: "row" }, button({ onclick: remove }, "Remove the camera")),
  ];
  const busy = element("p", { class: "note" }, "It is being watched live. To rename, merge or remove it, serve the logbook without it.");
  return element("section", { class: "card" }, element("h2", {}, "The camera"), ...(cameraNamed(camera).live ? [busy] : controls));
}

/** @param {Record<string, string>} asked
 * @param {AbortSignal} signal */
export function filesScreen(asked, signal) {
  const title = element("h1", {}, element("a", { href: link({ camera: asked.camera }) }, asked.camera));
  return [title, element("div", { class: "columns" }, ledger(asked, signal), changes(asked.camera))];
}
