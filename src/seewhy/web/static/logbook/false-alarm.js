// @ts-check
// *Not a person*: a visit leaves the counts, and the same thing's other visits are offered to go with it.

import { ask, button, count, element, icon } from "../common.js";
import { note } from "./controls.js";
import { dayName, refill } from "./state.js";
import { judge, portraitOf } from "./visits.js";

/** @typedef {{ ids: number[], visits: import("./visits.js").Visit[] }} Repeats all of them, and the latest in full */

/** The other visits of the same thing, each of which the owner can spare.
 * @param {Repeats} repeats
 * @param {(ids: number[]) => void} remove */
function offer({ ids, visits }, remove) {
  /** @type {Set<number>} */
  const chosen = new Set(ids);
  const confirm = button({ class: "no", onclick: () => remove([...chosen]) });
  function update() {
    confirm.textContent = `Remove ${chosen.size === 1 ? "it" : `these ${chosen.size.toLocaleString("en")}`} too`;
    confirm.disabled = !chosen.size;
  }
  const tiles = visits.map((visit) => {
    const onchange = () => {
      if (!chosen.delete(visit.id)) chosen.add(visit.id);
      update();
    };
    const when = `${dayName(visit.start, { day: "numeric", month: "short" })} ${visit.start.slice(11, 16)}`;
    return element("li", {}, element("label", {}, portraitOf(visit), element("input", { type: "checkbox", checked: "", onchange }), when));
  });
  update();
  const others = ids.length - visits.length;
  const words = `${count(ids.length, "other visit")} stayed in the same place, and may be the same thing.`;
  return [
    element("div", { class: "title" }, element("p", {}, words), confirm),
    element("ul", { class: "visits strip" }, ...tiles, others ? element("li", { class: "note" }, `and ${count(others, "earlier one")}`) : ""),
  ];
}

/** @param {import("./visit.js").Details} visit
 * @param {AbortSignal} signal */
export function falseAlarmPart(visit, signal) {
  const verdict = element("div", { class: "row" });
  const others = element("div", { class: "stack", "aria-live": "polite" });
  const part = element("div", { class: "stack false-alarm" }, verdict, others);
  const isUnknown = visit.class === "unknown";
  /** The other visits that were removed with this one, and that come back with it.
   * @type {number[]} */
  let removed = [];

  /** @param {number[]} ids */
  async function remove(ids) {
    await judge(visit.id, { wrong: true, repeats: ids });
    removed = ids;
    refill(others, note(`${count(ids.length, "other visit")} removed too.`));
    verdict.firstChild.focus();
  }

  async function toggle() {
    await judge(visit.id, { wrong: !visit.wrong, repeats: removed });
    visit.wrong = !visit.wrong;
    removed = [];
    await draw();
  }

  async function draw() {
    part.classList.toggle("is-wrong", visit.wrong);
    refill(others);
    if (!visit.wrong) return refill(verdict, button({ onclick: toggle }, icon("wrong"), isUnknown ? "It is nothing" : `Not ${visit.noun}`));
    const undo = button({ onclick: toggle }, icon("undo"), `Undo: it is ${isUnknown ? "something" : visit.noun}`);
    refill(verdict, undo, element("p", {}, "It is left out of the counts."));
    refill(others, note("Looking for other visits of the same thing…"));
    /** @type {Repeats} */
    const repeats = await ask(`api/visits/${visit.id}/repeats`, { signal });
    if (visit.wrong) refill(others, ...(repeats.ids.length ? offer(repeats, remove) : []));
  }
  draw();
  return part;
}
