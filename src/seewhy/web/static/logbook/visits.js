// @ts-check
// The visits behind a number or a search.

import { address } from "../address.js";
import { announce, button, count, element, icon, link, on, send } from "../common.js";
import { DateField, goWith, linkWith, note } from "./controls.js";
import { cameraNamed, cameraNames, dayName, duration, follow, readState, refill, state } from "./state.js";

/** @typedef {import("./state.js").Asked} Asked */
/** @typedef {{ id: number, camera: string, start: string, end: string, score: number, class?: string, portrait: boolean, fits?: boolean | null }} Visit */
/** @typedef {{ visits: Visit[], total: number, exact: boolean, undecided: number, coverage: Record<string, string> }} Listed */

const PAGE = 120;

/** Whether a query is one word or phrase, which can be taught and shown.
 * @param {string | undefined} query */
export const isPlain = (query = "") => Boolean(query.trim()) && !/\b(AND|OR|NOT)\b|[(),"]|(^|\s)-/.test(query);

/** @param {Visit} visit */
export const lengthOf = ({ start, end }) => duration((Date.parse(end) - Date.parse(start)) / 1000);

/** @param {number} id
 * @param {object} change */
export async function judge(id, change) {
  const visit = await send("PATCH", `api/visits/${id}`, change);
  announce("changed");
  return visit;
}

export function wordsCard() {
  const onclick = () => send("PUT", "api/words", { wanted: !state.words }).then(readState).then(() => location.reload());
  const why = "With words, you can search for “a red jacket”, or count customers without staff.";
  const hasNoPortraits = state.keep === 0 && !state.words;
  const toggle = button({ onclick }, state.words ? "Turn words off" : "Turn words on (downloads 1.5 GB)");
  const parts = hasNoPortraits ? [note("Words are read from portraits, and this logbook stores none.")] : [element("div", { class: "row" }, toggle)];
  return element("section", { class: "card" }, element("h2", {}, "Words"), note(state.words ? `${why} What you have taught stays if they are off.` : why), ...parts);
}

/** @param {{ id: number, portrait: boolean }} visit */
export const portraitOf = ({ id, portrait }) =>
  portrait ? element("img", { src: `api/visits/${id}/portrait`, alt: "", loading: "lazy" }) : element("span", { class: "gone" }, "No portrait");

/** @param {Visit} visit
 * @param {Asked} asked */
export function visitTile(visit, asked) {
  const isScored = asked.q && !("undecided" in asked) && typeof visit.fits !== "boolean";
  const facts = [
    dayName(visit.start, { day: "numeric", month: "short" }),
    !asked.camera && visit.camera,
    !asked.class && visit.class,
    isScored && `${Math.min(99, Math.round(100 * visit.score))}%`,
  ];
  const length = element("span", { class: "length" }, lengthOf(visit));
  const attributes = { href: link({ ...asked, visit: visit.id }), "data-visit": visit.id };
  const anchor = element("a", attributes, portraitOf(visit), length, element("b", {}, visit.start.slice(11, 19)));
  return element("li", {}, anchor, note(facts.filter(Boolean).join(" · ")));
}

/** A result of a search for one word, which the owner can call right or wrong. Pressed again, that is undone.
 * @param {Visit} visit
 * @param {Asked} asked
 * @param {(visit: Visit, fits: boolean | null) => Promise<void>} teach */
function judgedTile(visit, asked, teach) {
  const tile = visitTile(visit, asked);
  if (!isPlain(asked.q) || !visit.portrait) return tile;
  const verdicts = [true, false].map((fits) => {
    const name = fits ? "right" : "wrong";
    const onclick = () => teach(visit, visit.fits === fits ? null : fits);
    return button({ class: name, "aria-label": `“${asked.q}” is ${name}`, "aria-pressed": visit.fits === fits, onclick }, icon(name));
  });
  if (typeof visit.fits === "boolean") tile.className = visit.fits ? "is-right" : "is-wrong";
  tile.append(element("div", { class: "row" }, ...verdicts));
  return tile;
}

/** The fields for one end of the time. A day alone stands for all of it.
 * @param {"from" | "to"} name */
function timeFilter(name) {
  const pick = () => {
    const time = clock.element.value && `T${clock.element.value}`;
    goWith({ [name]: day.element.value ? day.element.value + time : undefined });
  };
  const day = new DateField("date", `${name}: the day`, pick);
  const clock = new DateField("time", `${name}: the time`, pick);
  function update() {
    const value = address()[name] ?? "";
    day.show(value.slice(0, 10));
    clock.show(value.slice(11, 16));
    clock.element.hidden = !value;
  }
  return { element: element("div", { class: "row" }, element("span", { class: "note" }, name), day.element, clock.element), update };
}

/** A list to choose one part of the address from.
 * @param {string} name
 * @param {string} label
 * @param {string[][]} options each value and its text. The first is the usual one
 * @param {string[]} cleared the parts that depend on it */
function choice(name, label, options, cleared = []) {
  const select = element("select", { "aria-label": label }, ...options.map(([value, text]) => new Option(text, value)));
  select.value = address()[name] ?? "";
  select.addEventListener("change", () => goWith({ [name]: select.value || undefined, ...Object.fromEntries(cleared.map((key) => [key, undefined])) }));
  return options.length > 1 ? select : "";
}

/** @param {AbortSignal} signal */
function filters(signal) {
  const choices = element("div", { class: "row" });
  const ends = [timeFilter("from"), timeFilter("to")];
  /** @param {string[]} names */
  const named = (names) => names.map((name) => [name, name]);
  function update() {
    const { camera, mark } = address();
    const marks = cameraNamed(camera)?.marks ?? [];
    const classes = new Set(state.cameras.filter(({ name }) => name === (camera || name)).flatMap((each) => each.classes));
    const isLine = marks.some(({ name, corners }) => name === mark && corners.length === 2);
    const places = [["", "Anywhere"], ...named(marks.map(({ name }) => name)), ...(mark === "all" ? [["all", "Whole picture"]] : [])];
    refill(
      choices,
      choice("camera", "Camera", [["", "Every camera"], ...named(cameraNames())], ["mark", "direction"]),
      choice("mark", "Line or zone", places, ["direction"]),
      isLine ? choice("direction", "Direction", [["", "In and out"], ...named(["in", "out"])]) : "",
      choice("class", "Class", [["", "Every class"], ...named([...classes, "unknown"])]),
    );
    for (const end of ends) end.update();
  }
  on("moved", update, signal);
  update();
  return element("div", { class: "toolbar filters" }, choices, ...ends.map((end) => end.element));
}

/** @param {Listed} listed
 * @param {Asked} asked */
function heading({ total, exact }, asked) {
  const noun = "wrong" in asked ? "false alarm" : "undecided" in asked ? "undecided visit" : "visit";
  const chosen = [asked.q, asked.words].filter(Boolean).map((words) => `“${words}”`);
  const parts = [`${exact ? "" : "Over "}${count(total, noun)}`, asked.class, asked.direction && `going ${asked.direction}`, ...chosen];
  return parts.filter(Boolean).join(" · ");
}

/** What the list cannot know: the time that was not watched, and the visits that its words cannot judge.
 * @param {Listed} listed
 * @param {Asked} asked */
function unknowns({ coverage, undecided }, asked) {
  const gaps = Object.entries(coverage).map(([camera, sentence]) => note(`${camera}: ${sentence}`));
  if (!undecided || "undecided" in asked) return gaps;
  const others = element("a", { href: linkWith({ undecided: "" }) }, count(undecided, "other visit"));
  return [...gaps, note(others, " cannot be judged, since the portrait has expired or is not described yet.")];
}

/** @param {Asked} _
 * @param {AbortSignal} signal */
export function visitsScreen(_, signal) {
  const title = element("h2", { class: "total-visits" }, "Visits");
  const csv = element("a", { download: "" });
  const notes = element("div", { class: "stack" });
  const grid = element("ul", { class: "visits" });
  const more = button({ onclick: showMore, hidden: "" }, "Show more");
  const rankAgain = button({ class: "primary floating", onclick: thaw, hidden: "" }, "Search again with what you taught");
  /** The server's last answer, and the same as it is shown: after a verdict, in the order that it had before.
   * @type {Listed | null} */
  let latest = null;
  /** @type {Listed | null} */
  let shown = null;
  let wanted = PAGE;
  let query = "";

  function filter() {
    const { visit, ...asked } = address();
    return asked;
  }

  function path() {
    if (query !== link(filter())) {
      query = link(filter());
      wanted = PAGE;
      rankAgain.hidden = true;
    }
    if (!filter().q || state.words) return link({ ...filter(), count: wanted }, "api/visits");
    title.textContent = "A search needs words";
    refill(notes, wordsCard());
    refill(grid);
    more.hidden = true;
    return null;
  }

  function showMore() {
    if (more.hidden || !shown) return;
    wanted = shown.visits.length + PAGE;
    refresh();
  }

  function thaw() {
    rankAgain.hidden = true;
    if (latest) draw(latest);
  }

  /** The results keep their places after a verdict, so that it can be seen and taken back.
   * @param {Visit} visit
   * @param {boolean | null} fits */
  async function teach(visit, fits) {
    rankAgain.hidden = false;
    await judge(visit.id, { word: filter().q, fits });
    visit.fits = fits;
    drawTiles();
  }

  function drawTiles() {
    refill(grid, ...(shown?.visits ?? []).map((visit) => judgedTile(visit, filter(), teach)));
  }

  /** @param {Listed} listed */
  function draw(listed) {
    const asked = filter();
    const kept = rankAgain.hidden ? [] : (shown?.visits ?? []);
    const keptIds = new Set(kept.map(({ id }) => id));
    latest = listed;
    shown = { ...listed, visits: [...kept, ...listed.visits.filter(({ id }) => !keptIds.has(id))] };
    title.textContent = heading(listed, asked);
    csv.href = link({ ...asked, csv: 1 }, "api/visits");
    csv.textContent = Object.keys(asked).length > 1 ? "Filtered CSV" : "CSV";
    more.hidden = listed.total <= listed.visits.length && listed.exact;
    refill(notes, ...unknowns(listed, asked));
    drawTiles();
  }

  const refresh = follow(path, draw, signal);
  on("near the end", showMore, signal);
  const top = element("div", { class: "title" }, title, element("div", { class: "downloads" }, icon("download"), csv));
  return [filters(signal), top, notes, grid, element("div", { class: "row" }, more), rankAgain];
}
