// @ts-check
// The times that were not watched, as hatching and in words.

import { element } from "../common.js";
import { dayName, duration } from "./state.js";

/** @typedef {{ start: string, end: string, seconds: number, why: string }} Gap */
/** @typedef {{ start: string, end: string, watched: number, unwatched: number, gaps: Gap[] }} Period */

const MOVED = "camera moved";
const LISTED_GAPS = 4;
const DAY_MILLISECONDS = 86400e3;

/** Why nothing is known of a period of which none was watched.
 * @param {Period} period */
export const whyUnknown = ({ gaps }) => (gaps.some(({ why }) => why === MOVED) ? MOVED : "not watched");

/** How much of a period was watched: "22.0 h of 24.0 h", "60 min" or "not watched".
 * @param {Period} period */
export function watchedText(period) {
  if (!period.watched) return whyUnknown(period);
  const watched = duration(period.watched);
  return period.unwatched ? `${watched} of ${duration(period.watched + period.unwatched)}` : watched;
}

/** The gaps of periods that follow each other. One that goes on into the next period is one gap.
 * @param {Period[]} periods */
export function joinedGaps(periods) {
  /** @type {Gap[]} */
  const joined = [];
  for (const gap of periods.flatMap(({ gaps }) => gaps)) {
    const last = joined.at(-1);
    if (last?.end === gap.start && last.why === gap.why) {
      last.end = gap.end;
      last.seconds += gap.seconds;
    } else joined.push({ ...gap });
  }
  return joined;
}

/** @param {Gap} gap
 * @param {boolean} withDays */
function gapText({ start, end, why }, withDays) {
  /** @param {string} time */
  const written = (time) => (withDays ? `${dayName(time, { day: "numeric", month: "short" })} ` : "") + time.slice(11, 19);
  return `${why} from ${written(start)} to ${written(end)}`;
}

/** An element for each gap, which covers its share of a parent that stands for the whole period.
 * @param {Period} period */
export function hatching(period) {
  const start = Date.parse(period.start);
  const length = Date.parse(period.end) - start;
  return period.gaps.map((gap) => {
    const title = gapText(gap, length > DAY_MILLISECONDS);
    const hatch = element("i", { class: gap.why === MOVED ? "hatch moved" : "hatch", title });
    hatch.style.left = `${(100 * (Date.parse(gap.start) - start)) / length}%`;
    hatch.style.width = `${(100 * 1000 * gap.seconds) / length}%`;
    return hatch;
  });
}

/** Says how much of a period was watched and names its gaps, the longest if there are many.
 * @param {Period} period */
export function watchedSentence(period) {
  const withDays = Date.parse(period.end) - Date.parse(period.start) > 1.1 * DAY_MILLISECONDS;
  const longest = period.gaps.toSorted((a, b) => b.seconds - a.seconds).slice(0, LISTED_GAPS);
  const listed = period.gaps.filter((gap) => longest.includes(gap)).map((gap) => gapText(gap, withDays));
  const others = period.gaps.length - listed.length;
  if (others) listed.push(`and ${others} shorter ${others === 1 ? "gap" : "gaps"}`);
  return `${[period.watched ? `Watched for ${watchedText(period)}` : "Nothing was watched", ...listed].join("; ")}.`;
}

/** A strip for the whole of a period, hatched where it was not watched, over the same in words.
 * @param {Period} period */
export function coverage(period) {
  const strip = element("div", { class: "strip", "aria-hidden": true }, ...hatching(period));
  const passed = (1000 * (period.watched + period.unwatched)) / (Date.parse(period.end) - Date.parse(period.start));
  strip.style.setProperty("--passed", `${100 * passed}%`);
  return element("div", { class: "coverage" }, strip, element("p", { class: "note" }, watchedSentence(period)));
}
