// @ts-check
// Check this count: the owner goes through a random sample of a line's time slice, and sees what it shows.

import { announce, ask, button, count, element, link, on, send } from "../common.js";
import { SliceEditor } from "./check-slice.js";
import { linkWith, note, segments } from "./controls.js";
import { cameraNamed, dayName, duration, follow, refill, shownClass } from "./state.js";

/** @typedef {import("./check-slice.js").Stretch} Stretch */
/** @typedef {import("./check-slice.js").Mistakes} Mistakes */
/** @typedef {{ name: string, corners: number[][] }} Line */
/** @typedef {{ text: string, counted: number, missed: number, false: number, seconds: number, start: string, end: string }} Accuracy */
/**
 * @typedef {object} Check
 * @property {string} things
 * @property {Accuracy | null} accuracy
 * @property {boolean} outdated
 * @property {boolean} other_setups
 * @property {boolean} waiting
 * @property {{ id: number, still: boolean, judged: boolean }[]} stretches
 */

const NARROW = matchMedia("(max-width: 46rem)");
/** @type {Mistakes} */
const NO_MISTAKES = { false: [], missed: [] };

/** What a check has shown so far, or why it shows nothing.
 * @param {Check} check */
function verdict({ accuracy, outdated, other_setups, stretches, things }) {
  if (outdated) return [element("p", {}, "Visits have been corrected since this count was checked, so that check no longer holds.")];
  if (!accuracy) {
    if (stretches.some((each) => each.judged)) return [element("p", {}, "Too little has been checked for a figure yet.")];
    const why = other_setups ? "The camera's view or detector has changed since this count was checked. " : "";
    const offer = `Look at five minutes chosen at random, and mark the ${things} that were missed or falsely counted.`;
    return [element("p", {}, `${why}${offer} From then on, the line's counts say how right they are.`)];
  }
  const days = [...new Set([accuracy.start, accuracy.end].map((time) => dayName(time)))].join(" to ");
  const found = `${accuracy.counted} counted, ${accuracy.false} of them false, and ${accuracy.missed} missed`;
  const still = stretches.filter((each) => each.judged && each.still).length;
  return [
    element("p", { class: "check-figure" }, accuracy.text),
    element("p", {}, `In ${duration(accuracy.seconds)} of ${days}: ${found}.`),
    note("A miss and a false count each lower the figure. Nine times in ten the truth is in this range, and more minutes narrow it."),
    still ? note(`The time in which nothing was seen near the line is taken to be like the ${count(still, "such slice")} that you checked.`) : "",
  ];
}

/** @param {Mistakes} mistakes */
function nextWords({ false: wrong, missed }) {
  const parts = [missed.length && `${missed.length} missed`, wrong.length && `${wrong.length} false`];
  return parts.filter(Boolean).join(", ") || "All right";
}

class CheckScreen {
  /**
   * @param {Record<string, string>} counted the camera, the line's name and the class
   * @param {Line} line
   * @param {AbortSignal} signal
   */
  constructor(counted, line, signal) {
    this.counted = counted;
    this.line = line;
    this.signal = signal;
    /** @type {Check | null} */
    this.check = null;
    /** The id of the stretch that is shown.
     * @type {number | null} */
    this.shown = null;
    /** @type {SliceEditor | null} */
    this.editor = null;
    /** @type {Map<number, Promise<Stretch>>} */
    this.loaded = new Map();
    /** What has been marked in each stretch, stored or not.
     * @type {Map<number, Mistakes>} */
    this.drafts = new Map();
    /** @type {(() => unknown)[]} */
    this.undoing = [];

    this.summary = element("section", { class: "card", "aria-live": "polite" });
    this.steps = element("div", { class: "check-steps" });
    this.slice = element("div", { class: "stack" });
    this.clip = element("div");
    this.undoButton = button({ onclick: () => this.undo(), disabled: "" }, "Undo");
    this.nextButton = button({ class: "primary", onclick: () => this.store() });
    this.playButton = button({ onclick: () => this.play() }, "Play the clip");
    this.actions = element("div", { class: "row check-actions" }, this.playButton, this.undoButton, this.nextButton);
    const keys = "Arrow keys move on the picture, and M marks a miss. Tab and Space mark a triangle. P plays, U undoes, and N goes on.";
    this.task = element("p");
    const notes = [
      note("Someone who only walks in front of the line leaves a shape too: the clip tells. The pale ends are not part of this check."),
      element("p", { class: "note check-keys" }, keys),
    ];
    this.help = [this.task, ...notes];
    this.work = element("section", { class: "card", hidden: "" }, this.steps, this.task, this.slice, this.actions, this.clip, ...notes);

    follow(() => link(counted, "api/check"), (/** @type {Check} */ check) => this.draw(check), signal);
    on("polled", () => this.check?.waiting && this.refresh(), signal);
    document.addEventListener("keydown", (event) => this.pressed(event), { signal });
  }

  async refresh() {
    const check = await ask(link(this.counted, "api/check"), { signal: this.signal });
    if (JSON.stringify(check) !== JSON.stringify(this.check)) this.draw(check);
  }

  /** @param {Check} check */
  draw(check) {
    this.check = check;
    this.task.textContent = `Whatever passed the line is a shape. Tap the ${check.things} that crossed and have no filled triangle, and each triangle where none crossed that way.`;
    const stretches = check.outdated ? [] : check.stretches;
    const pending = stretches.find((each) => !each.judged);
    if (!stretches.some((each) => each.id === this.shown)) this.show(pending?.id ?? null);
    const begin = button({ class: "primary", onclick: () => this.beginRound() }, stretches.length ? "Check five more minutes" : "Check this count");
    const waiting = [
      note("This camera has no recordings, so its next minutes are being caught, most of them as things come near the line. You can leave and come back. Their pictures expire as portraits do."),
      element("div", { class: "row" }, button({ onclick: () => this.stopWaiting() }, "Stop catching")),
    ];
    const offers = check.waiting ? waiting : pending ? [] : [element("div", { class: "row" }, begin)];
    refill(this.summary, element("h2", {}, `${this.line.name}: ${check.things}`), ...verdict(check), ...offers);
    this.work.hidden = !stretches.length;
    this.drawSteps();
  }

  drawSteps() {
    const steps = (this.check?.stretches ?? []).map(({ id, judged }, index) => {
      const label = `Slice ${index + 1}${judged ? ", checked" : ""}`;
      const current = id === this.shown && { "aria-current": true };
      return button({ class: judged ? "judged" : "", "aria-label": label, onclick: () => this.show(id), ...current }, `${index + 1}`);
    });
    refill(this.steps, ...steps);
  }

  /** @param {number} id */
  load(id) {
    const stretch = this.loaded.get(id) ?? ask(link(NARROW.matches ? { narrow: "" } : {}, `api/check/${id}`), { signal: this.signal });
    this.loaded.set(id, stretch);
    stretch.catch(() => this.loaded.delete(id));
    return stretch;
  }

  /** Shows a stretch, or none, and meanwhile has the next one drawn.
   * @param {number | null} id */
  async show(id) {
    this.shown = id;
    this.editor = null;
    this.clip.replaceChildren();
    this.slice.replaceChildren(id === null ? "" : element("p", { class: "note check-loading" }, "Reading the footage…"));
    this.drawSteps();
    this.drawActions();
    if (id === null) return;
    try {
      const stretch = await this.load(id);
      if (this.shown !== id) return;
      const mistakes = this.drafts.get(id) ?? stretch.findings ?? NO_MISTAKES;
      this.editor = new SliceEditor(stretch, mistakes, (changed) => this.mark(id, changed));
    } catch (error) {
      if (this.shown === id) this.showFailure(/** @type {Error} */ (error));
      return;
    }
    this.slice.replaceChildren(this.editor.element);
    this.editor.element.focus({ preventScroll: true });
    this.actions.scrollIntoView({ block: "nearest" });
    this.drawActions();
    const next = this.pendingAfter(id);
    if (next !== null) this.load(next);
  }

  /** @param {Error} error */
  showFailure(error) {
    const again = button({ onclick: () => this.beginRound() }, "Choose other minutes");
    this.slice.replaceChildren(element("p", { class: "failed" }, error.message), element("div", { class: "row" }, again));
  }

  drawActions() {
    this.undoButton.disabled = !this.undoing.length;
    for (const each of [this.playButton, this.nextButton, ...this.help]) each.hidden = this.shown === null;
    for (const each of [this.playButton, this.nextButton]) each.disabled = !this.editor;
    this.nextButton.textContent = `${nextWords(this.editor?.mistakes ?? NO_MISTAKES)} · Next`;
  }

  /** @param {number} id */
  pendingAfter(id) {
    return this.check?.stretches.find((each) => !each.judged && each.id !== id)?.id ?? null;
  }

  /** @type {(id: number, mistakes: Mistakes) => void} */
  mark(id, mistakes) {
    const before = this.editor?.mistakes ?? NO_MISTAKES;
    this.undoing.push(() => this.setDraft(id, before));
    this.setDraft(id, mistakes);
  }

  /** @type {(id: number, mistakes: Mistakes) => void} */
  setDraft(id, mistakes) {
    this.drafts.set(id, mistakes);
    if (this.shown === id) this.editor?.show(mistakes);
    else this.show(id);
    this.drawActions();
  }

  /** Stores what is marked in the shown stretch, and goes on to the next. */
  async store() {
    const { shown: id, editor } = this;
    if (id === null || !editor) return;
    this.nextButton.disabled = true;
    const { stretch, mistakes } = editor;
    const before = stretch.findings;
    const findings = { ...mistakes, counted: stretch.counted.map(({ time, inward }) => [time, inward]) };
    try {
      await this.put(id, stretch, findings);
    } catch (error) {
      await this.reload(id, /** @type {{ status?: number }} */ (error).status === 400);
      throw error;
    }
    this.undoing.push(() => this.put(id, stretch, before).then(() => this.show(id)));
    this.show(this.pendingAfter(id));
  }

  /** Shows a stretch again that could not be stored: anew, if the server refused what was marked in it.
   * @type {(id: number, isRefused: boolean) => Promise<void>} */
  reload(id, isRefused) {
    if (isRefused) {
      this.loaded.delete(id);
      this.drafts.delete(id);
      this.undoing = [];
    }
    return this.show(id);
  }

  /** @type {(id: number, stretch: Stretch, findings: Mistakes | null) => Promise<void>} */
  async put(id, stretch, findings) {
    await send("PUT", `api/check/${id}`, { findings });
    stretch.findings = findings;
    await this.refresh();
    announce("changed");
  }

  async undo() {
    await this.undoing.pop()?.();
    this.drawActions();
  }

  play() {
    if (!this.editor) return;
    this.clip.replaceChildren(this.editor.clip(`api/check/${this.shown}/clip`, this.line.corners));
    this.clip.style.setProperty("--shape", cameraNamed(this.counted.camera).shape);
    this.clip.scrollIntoView({ block: "nearest" });
  }

  async beginRound() {
    try {
      await send("POST", link(this.counted, "api/check"));
    } finally {
      this.undoing = [];
      this.shown = null;
      this.check = null;
      await this.refresh();
    }
  }

  async stopWaiting() {
    await send("DELETE", link(this.counted, "api/check/waiting"));
    await this.refresh();
  }

  /** @param {KeyboardEvent} event */
  pressed(event) {
    const isElsewhere = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
    if (isElsewhere || event.altKey || event.repeat) return;
    const key = `${event.ctrlKey || event.metaKey ? "control " : ""}${event.key.toLowerCase()}`;
    const pressed = { u: this.undoButton, "control z": this.undoButton, n: this.nextButton, p: this.playButton }[key];
    if (!pressed) return;
    event.preventDefault();
    pressed.click();
  }
}

/** Links that choose among some values of one parameter of the address, if there are several.
 * @type {(label: string, name: string, values: string[], chosen: string) => HTMLElement | string} */
function choices(label, name, values, chosen) {
  const links = values.map((text) => ({ text, href: linkWith({ [name]: text }), isCurrent: text === chosen }));
  return values.length > 1 ? segments(label, links) : "";
}

/** The check of the line that `asked.check` names, or of the camera's first.
 * @param {Record<string, string>} asked
 * @param {AbortSignal} signal */
export function checkScreen(asked, signal) {
  const camera = cameraNamed(asked.camera);
  /** @type {Line[]} */
  const lines = camera.marks.filter((/** @type {Line} */ mark) => mark.corners.length === 2);
  const line = lines.find((each) => each.name === asked.check) ?? lines[0];
  if (!line) return [element("section", { class: "card" }, element("p", {}, "A count is checked at a line. Draw one first."))];
  const shown = shownClass(camera, asked.class);
  const screen = new CheckScreen({ camera: asked.camera, line: line.name, class: shown }, line, signal);
  const names = lines.map((each) => each.name);
  const chosen = [choices("The line", "check", names, line.name), choices("The class", "class", camera.classes, shown)];
  return [chosen.some(Boolean) ? element("div", { class: "row" }, ...chosen) : "", screen.summary, screen.work];
}
