// @ts-check
// A camera's time from left to right: what was watched, the gaps, and a lane of visits for each class.
// A press plays the footage from there. Times are seconds since 1970.

import { address } from "../address.js";
import { button, count, element, icon, link } from "../common.js";
import { legend, timeAxis } from "./chart.js";
import { capital, goWith, note, styled } from "./controls.js";
import { cameraNamed, clockAfter, dayName, follow } from "./state.js";

/** @typedef {{ place: number, most: number, begun: number, visit: number, start: number }} Slot */
/** @typedef {{ name: string, title: string, slots: Slot[] }} Lane */
/**
 * @typedef {object} Drawn
 * @property {number} start
 * @property {number} end
 * @property {number} until later time is still to come
 * @property {number} slots
 * @property {{ start: number, end: number, why: string }[]} gaps
 * @property {Lane[]} lanes
 * @property {import("./chart.js").Tick[]} ticks
 * @property {string[]} hours the local time at which each begins
 */

const SLOT_PIXELS = 4;
// A press this many slots from a visit is meant for it.
const SNAP_SLOTS = 2;
// A visit is played from so many seconds before it.
const LEAD_SECONDS = 1;
const ZOOM = 4;
const SHORTEST_SECONDS = 60;
// An arrow key moves the cursor by this share of the timeline.
const KEY_STEP = 1 / 96;
const KEYS = "The arrow keys move, with Shift to the next visit. Enter plays, and + and - zoom";

export class Timeline {
  /** @param {string} camera
   * @param {import("./player.js").Player} player
   * @param {AbortSignal} signal */
  constructor(camera, player, signal) {
    this.player = player;
    /** The time that the screen shows, and the part of it that is zoomed in on. */
    this.whole = { start: 0, end: 0 };
    this.view = this.whole;
    /** @type {Drawn | null} */
    this.drawn = null;
    /** @type {number | null} */
    this.cursor = null;
    /** A new time is zoomed to its recordings, which a live camera would soon outgrow. */
    this.isLive = cameraNamed(camera).live;
    this.isNew = false;

    this.lanes = element("div", { class: "lanes" });
    this.playhead = element("i", { class: "playhead", hidden: "" });
    this.pointer = element("i", { class: "pointer", hidden: "" }, element("span", { class: "tip" }));
    const slider = { class: "track", tabindex: 0, role: "slider", "aria-label": `The timeline. ${KEYS}` };
    /** @type {HTMLElement} */
    this.track = element("div", slider, this.lanes, this.playhead, this.pointer);
    this.under = element("div", { "aria-hidden": true });
    this.watched = note();
    /** @type {(name: string, label: string, onclick: () => void) => HTMLButtonElement} */
    const tool = (name, label, onclick) => button({ class: "icon", "aria-label": label, title: label, onclick }, icon(name));
    this.earlier = tool("previous", "Earlier", () => this.pan(-0.5));
    this.later = tool("next", "Later", () => this.pan(0.5));
    this.zoomOut = tool("minus", "Zoom out", () => this.zoom(ZOOM));
    this.zoomIn = tool("plus", "Zoom in", () => this.zoom(1 / ZOOM));
    const tools = element("div", { class: "tools" }, this.earlier, this.later, this.zoomOut, this.zoomIn);
    const title = element("div", { class: "title" }, element("h2", {}, "Timeline"), tools);
    this.element = element("section", { class: "card timeline" }, title, element("div", {}, this.track, this.under), this.watched);

    this.track.addEventListener("pointermove", (event) => this.point(this.timeAt(event)));
    this.track.addEventListener("pointerleave", () => this.point(null));
    this.track.addEventListener("blur", () => this.point(null));
    this.track.addEventListener("click", (event) => this.play(this.timeAt(event)));
    this.track.addEventListener("keydown", (event) => this.press(event));
    player.ontime = (time) => this.showPlaying(time);
    const path = () => {
      const slots = Math.round(this.track.clientWidth / SLOT_PIXELS);
      const { start, end } = this.view;
      return end ? link({ camera, from: start, to: end, slots, class: address().class ?? "" }, "api/timeline") : null;
    };
    this.refresh = follow(path, (drawn) => this.draw(drawn), signal);
    addEventListener("resize", this.refresh, { signal });
  }

  /** Shows the time between two moments. `watched` says in words how much of it was.
   * @param {number} start
   * @param {number} end
   * @param {string} watched */
  show(start, end, watched) {
    this.watched.textContent = watched;
    if (start === this.whole.start && end === this.whole.end) return;
    this.whole = { start, end };
    this.cursor = null;
    this.isNew = true;
    this.player.stop();
    this.look(start, end - start);
  }

  /** Zooms to so many seconds from a time, as far as they lie within the whole.
   * @param {number} from
   * @param {number} seconds */
  look(from, seconds) {
    const { whole } = this;
    const length = Math.round(Math.min(whole.end - whole.start, Math.max(SHORTEST_SECONDS, seconds)));
    const start = Math.round(Math.max(whole.start, Math.min(from, whole.end - length)));
    this.view = { start, end: start + length };
    this.earlier.disabled = start === whole.start;
    this.later.disabled = start + length === whole.end;
    this.zoomOut.disabled = this.earlier.disabled && this.later.disabled;
    this.zoomIn.disabled = length === SHORTEST_SECONDS;
    this.refresh();
  }

  /** Zooms round the cursor, or else round the latest visit in view.
   * @param {number} factor */
  zoom(factor) {
    const { start, end } = this.view;
    const times = [this.cursor ?? -1, ...this.slots().map((slot) => slot.start).reverse()];
    const middle = times.find((time) => start <= time && time < end) ?? (start + end) / 2;
    const seconds = Math.max(SHORTEST_SECONDS, factor * (end - start));
    this.look(middle - seconds / 2, seconds);
  }

  /** @param {number} share */
  pan(share) {
    const { start, end } = this.view;
    this.look(start + share * (end - start), end - start);
  }

  /** @param {Drawn} drawn */
  draw(drawn) {
    this.drawn = drawn;
    /** @type {(kind: string, start: number, end: number) => HTMLElement} */
    const stretch = (kind, start, end) =>
      styled(element("i", { class: kind }), { left: `${this.across(start)}%`, right: `${100 - this.across(end)}%` });
    const kinds = drawn.lanes.map(({ name }, place) => (name === "unknown" ? "unknown" : `class class-${place % 6}`));
    const lanes = drawn.lanes.map(({ slots }, place) => {
      const peak = Math.max(2, ...slots.map((slot) => Math.max(slot.most, slot.begun)));
      const bars = slots.map((slot) => {
        const level = Math.max(slot.most, slot.begun) / peak;
        const width = 100 / drawn.slots;
        return styled(element("i", { class: kinds[place] }), { left: `${slot.place * width}%`, width: `${width}%`, "--level": level });
      });
      return element("div", { class: "lane" }, ...bars);
    });
    const gaps = drawn.gaps.map(({ start, end, why }) => stretch(why === "camera moved" ? "moved" : "gap", start, end));
    this.lanes.replaceChildren(stretch("watched", drawn.start, Math.max(drawn.start, drawn.until)), ...gaps, ...lanes);
    const whys = [...new Set(drawn.gaps.map(({ why }) => why))].map((why) => [why === "camera moved" ? "moved" : "gap", why]);
    const keys = [...drawn.lanes.map(({ name, title }, place) => [kinds[place], name === "unknown" ? name : title]), ["watched", "watched"]];
    this.under.replaceChildren(timeAxis(drawn.ticks), legend([...keys, ...whys]));
    this.track.ariaValueMin = String(drawn.start);
    this.track.ariaValueMax = String(drawn.end);
    this.placeCursor();
    if (this.isNew && !this.isLive) this.fit(drawn);
    this.isNew = false;
  }

  /** Zooms to the time that was watched, if that is a small part of the whole.
   * @param {Drawn} drawn */
  fit({ start, end, until, gaps }) {
    const holes = gaps.filter(({ why }) => why === "not watched");
    const first = holes.find((gap) => gap.start === start)?.end ?? start;
    const seconds = (holes.find((gap) => gap.end === until)?.start ?? until) - first;
    if (seconds <= 0 || seconds > (end - start) / ZOOM) return;
    const length = Math.max(SHORTEST_SECONDS, 1.2 * seconds);
    this.look(first - (length - seconds) / 2, length);
  }

  /** The slots of all lanes, in order of time. */
  slots() {
    return (this.drawn?.lanes ?? []).flatMap((lane) => lane.slots).sort((a, b) => a.start - b.start);
  }

  /** How far across a time lies, in per cent.
   * @param {number} time */
  across(time) {
    const { start, end } = this.drawn ?? this.view;
    return (100 * (time - start)) / (end - start);
  }

  /** @param {MouseEvent} event */
  timeAt({ clientX }) {
    const { left, width } = this.track.getBoundingClientRect();
    const { start, end } = this.drawn ?? this.view;
    return start + Math.max(0, Math.min(1, (clientX - left) / width)) * (end - start);
  }

  /** The slot with a visit that a press at a time is meant for, if any.
   * @param {number} time */
  slotNear(time) {
    const place = (this.across(time) / 100) * (this.drawn?.slots ?? 0) - 0.5;
    const near = this.slots().filter((slot) => Math.abs(slot.place - place) <= SNAP_SLOTS);
    return near.sort((a, b) => Math.abs(a.place - place) - Math.abs(b.place - place)).at(0);
  }

  /** A time in words, with what there was then.
   * @param {number} time */
  describe(time) {
    if (!this.drawn) return "";
    const { hours, gaps, until, start, end } = this.drawn;
    const slot = this.slotNear(time);
    const moment = slot?.start ?? time;
    const hour = hours.findLast((each) => Date.parse(each) / 1000 <= moment) ?? hours[0];
    const clock = clockAfter(hour, moment - Date.parse(hour) / 1000);
    const day = end - start > 25 * 3600 ? `${dayName(clock, { weekday: "short", day: "numeric" })} ` : "";
    const why = gaps.find((gap) => gap.start <= time && time < gap.end)?.why;
    const seen = slot && (slot.begun > slot.most ? count(slot.begun, "visit") : `${slot.most} in view`);
    return `${day}${clock.slice(11)} · ${capital(seen ?? why ?? (time > until ? "still to come" : "nothing in view"))}`;
  }

  /** Shows what is at the time that is pointed at.
   * @param {number | null} time */
  point(time) {
    this.pointer.hidden = time === null;
    if (time === null) return;
    styled(this.pointer, { left: `${this.across(time)}%`, "--across": `${this.across(time)}%` });
    this.pointer.firstChild.textContent = this.describe(time);
  }

  placeCursor() {
    const across = this.cursor === null ? -1 : this.across(this.cursor);
    this.playhead.hidden = across < 0 || across > 100;
    this.playhead.style.left = `${across}%`;
    this.track.ariaValueNow = String(Math.round(this.cursor ?? this.view.start));
  }

  /** Moves the cursor with the footage, and the view with the cursor when that runs out of it.
   * @param {number | null} time */
  showPlaying(time) {
    const { end } = this.view;
    if (time !== null && this.cursor !== null && this.cursor <= end && end < time && !this.later.disabled) this.pan(0.75);
    this.cursor = time;
    this.placeCursor();
  }

  /** Plays from a time, or from the visit beside it. A visit that no recording holds is opened instead.
   * @param {number} time */
  async play(time) {
    const slot = this.slotNear(time);
    this.cursor = slot ? slot.start - LEAD_SECONDS : time;
    this.placeCursor();
    this.point(null);
    this.player.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
    const isRecorded = await this.player.playFrom(this.cursor);
    if (slot && !isRecorded) goWith({ visit: slot.visit });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { start, end } = this.view;
    const now = this.cursor ?? start;
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (way) {
      const visits = this.slots().filter((slot) => slot.begun && way * (slot.start - now) > 0);
      const time = event.shiftKey ? (visits.at(way > 0 ? 0 : -1)?.start ?? now) : now + way * KEY_STEP * (end - start);
      this.player.stop();
      this.cursor = Math.max(start, Math.min(end, time));
      this.placeCursor();
      this.point(this.cursor);
      this.track.ariaValueText = this.describe(this.cursor);
    } else if (event.key === "Enter") this.play(now);
    else if (event.key === " ") this.player.toggle();
    else if (event.key === "+" || event.key === "-") this.zoom(event.key === "+" ? 1 / ZOOM : ZOOM);
    else return;
    event.preventDefault();
  }
}
