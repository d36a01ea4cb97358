// @ts-check
// *Improve this camera*: its progress, what came of it, and the choice of which detector the camera uses.

import { button, count, element, link, on, send } from "../common.js";
import { capital, note } from "./controls.js";
import { cameraNamed, duration, readState, refill } from "./state.js";

/** @typedef {{ pictures: number, people: number, misses: number, false_alarms: number }} Score */
/** @typedef {{ what: string, done: number, total: number | null, seconds_left: number | null }} Progress */
/**
 * @typedef {object} Model
 * @property {boolean} taught there is a new detector
 * @property {boolean} adopted the camera uses it
 * @property {boolean} own the camera uses it or an earlier one
 * @property {boolean} sheet
 * @property {boolean} [running]
 * @property {Progress | null} [progress]
 * @property {string} [fault]
 * @property {Score | null} [before]
 * @property {Score | null} [after]
 * @property {boolean | null} [better]
 * @property {string} [things] what it counts, such as "people"
 */

// The training's own names for its steps, and what they mean to the owner.
const STEPS = [
  ["downloading", "Downloading the larger detector, once"],
  ["looking at the footage", "Looking through this camera's footage"],
  ["gathering pictures", "Gathering the pictures that you named"],
  ["reading", "Gathering this camera's pictures"],
  ["asking the teacher", "A larger detector points out what was missed"],
  ["training", "Practising on this camera's pictures"],
  ["validating", "Testing it on other pictures"],
  ["scoring", "Testing it on other pictures"],
];
const PROMISE = "Counting goes on meanwhile, and nothing changes until you choose.";

/** @param {string[]} named */
function offer(named) {
  if (named.length) return `It can learn what you have named here (${named.join(", ")}), and count that by itself. That takes about ten minutes. ${PROMISE}`;
  const how = "It can practise on its own footage, with a larger and slower detector pointing out what it missed.";
  return `Does this camera miss people? ${how} That takes about ten minutes, and downloads 167 MB once. ${PROMISE}`;
}

/** @param {Progress | null | undefined} progress
 * @param {boolean} isLive */
function stepWords(progress, isLive) {
  const first = isLive ? "Watching this camera for a few minutes" : "Getting ready";
  const words = STEPS.find(([name]) => progress?.what.includes(name))?.[1] ?? (progress ? "Working" : first);
  return progress?.seconds_left ? `${words}: about ${duration(progress.seconds_left)} left of this step` : `${words}…`;
}

/** @param {Model} model */
function conclusion({ before, after, better, adopted }) {
  if (adopted) return "This camera uses its new detector.";
  if (better) return "The new detector makes fewer mistakes. Use it?";
  if (!before || !after) return "A new detector is ready. Use it if this is good enough.";
  if (!before.misses && !before.false_alarms) return "This camera missed nothing in the test, so there is nothing to gain. Keep it as it is.";
  return "The new detector is no better. Keep the camera as it is.";
}

/** How the detectors before and after did in the test.
 * @param {Model} model */
function scores({ before, after, things = "" }) {
  if (!after) return [];
  const stages = [...(before ? [{ name: "Before", score: before }] : []), { name: "New", score: after }];
  /** @type {(name: string, cell: (score: Score) => string) => HTMLElement} */
  const row = (name, cell) => element("tr", {}, element("th", { scope: "row" }, name), ...stages.map(({ score }) => element("td", {}, cell(score))));
  const table = element(
    "table",
    {},
    element("tr", {}, element("td"), ...stages.map(({ name }) => element("th", { scope: "col" }, name))),
    row(`${capital(things)} found`, ({ people, misses }) => `${people - misses} of ${people}`),
    row("False alarms", (score) => String(score.false_alarms)),
  );
  return [table, note(`Tested on ${count(after.pictures, "picture")} of this camera. A model marked the right answers, and can be wrong too.`)];
}

/** @param {string} camera
 * @param {AbortSignal} signal */
export function improveCard(camera, signal) {
  const card = element("section", { class: "card" });
  const step = element("p", { role: "status" });
  const bar = element("progress", { "aria-label": "Progress of this step" });
  /** @type {(words: string, method: string, path: string, body?: object, kind?: string) => HTMLElement} */
  const action = (words, method, path, body, kind = "") =>
    button({ class: kind, onclick: () => send(method, link({ camera }, path), body).then(readState) }, words);

  /** @param {Model} model */
  function result(model) {
    const sheet = element("img", { class: "sheet", src: link({ camera, at: Date.now() }, "api/sheet"), alt: "What it finds, before and after" });
    const actions = [
      model.taught && !model.adopted ? action("Use the new detector", "PUT", "api/model", { adopted: true }, model.better ? "primary" : "") : "",
      model.own ? action("Go back to the usual detector", "PUT", "api/model", { adopted: false }) : "",
      action(model.taught ? "Improve it again" : "Improve this camera", "POST", "api/improve", {}, model.taught ? "" : "primary"),
    ];
    return [
      model.fault ? element("p", { class: "failed" }, `It could not be improved: ${model.fault}`) : "",
      ...(model.taught ? [element("p", { class: "conclusion" }, conclusion(model)), ...scores(model)] : [note(offer(cameraNamed(camera).named))]),
      element("div", { class: "row" }, ...actions),
      model.sheet ? element("details", {}, element("summary", {}, "See the test's pictures"), sheet) : "",
    ];
  }

  let drawn = "";
  function draw() {
    const { progress, ...model } = cameraNamed(camera).model;
    const words = stepWords(progress, cameraNamed(camera).live);
    if (step.textContent !== words) step.textContent = words;
    if (progress?.total) bar.value = progress.done / progress.total;
    else bar.removeAttribute("value");
    if (drawn === JSON.stringify(model)) return;
    drawn = JSON.stringify(model);
    const cancel = element("div", { class: "row" }, action("Cancel", "DELETE", "api/improve"), note("Counting goes on, and you can close this page."));
    refill(card, element("h2", {}, "Improve this camera"), ...(model.running ? [step, bar, cancel] : result(model)));
  }
  on("polled", draw, signal);
  draw();
  return card;
}
