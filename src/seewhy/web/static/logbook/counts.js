// @ts-check
// A camera's first screen: its counts for an hour, a day or a week, its picture, its timeline and its visits.

import { address } from "../address.js";
import { element, icon, link, on } from "../common.js";
import { barChart, table, weekGrid } from "./chart.js";
import { capital, DateField, goWith, linkWith, note, segments } from "./controls.js";
import { cardFigures, colourOfNamed, visitsLink } from "./figures.js";
import { Player } from "./player.js";
import { cameraNamed, follow, refill, state, usualDay } from "./state.js";
import { Timeline } from "./timeline.js";
import { visitTile } from "./visits.js";

/**
 * @typedef {object} Counts
 * @property {string} title
 * @property {string} start
 * @property {string} end
 * @property {string} before a moment of the period before
 * @property {import("./figures.js").Card[]} cards
 * @property {string} mark whose chart it has
 * @property {string} by
 * @property {string[]} steps what `by` may be
 * @property {string} watched
 * @property {import("./chart.js").Chart} chart
 * @property {import("./chart.js").Period[]} periods
 * @property {[string, import("./chart.js").Cell[]][]} grid
 */

/** @type {Record<string, string>} */
const STEP_NAMES = { "15min": "15 min", hour: "Hours", day: "Days" };
const LATEST_VISITS = 24;

/** What the address asks to be counted.
 * @param {string} camera */
function counted(camera) {
  const { span = "day", at, class: className = "", words = "" } = address();
  const usual = (span === "hour" && cameraNamed(camera).last) || usualDay(cameraNamed(camera));
  return { camera, span, at: at || usual, class: className, words };
}

/** The controls that choose the time, the class and the words.
 * @param {string} camera */
function toolbar(camera) {
  const date = new DateField("date", "The day", (day) => {
    const { span, at } = counted(camera);
    goWith({ at: day ? day + (span === "hour" ? at.slice(10, 16) : "") : undefined });
  });
  /** @param {string} name */
  const step = (name) => element("a", { class: "icon", href: linkWith({}), "aria-label": capital(name) }, icon(name));
  const previous = step("previous");
  const next = step("next");
  const choices = element("div", { class: "row" });
  const words = element("input", { type: "search", placeholder: "Count only: staff, or NOT staff", "aria-label": "Count only these" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    goWith({ words: words.value || undefined });
  };
  const stepper = element("div", { class: "stepper" }, previous, date.element, next);
  const form = state.words ? element("form", { onsubmit }, words) : "";

  /** @param {Counts} counts */
  function draw(counts) {
    const asked = counted(camera);
    const { classes, live } = cameraNamed(camera);
    previous.href = linkWith({ at: counts.before });
    next.href = linkWith({ at: counts.end });
    date.show(asked.at.slice(0, 10));
    if (document.activeElement !== words) words.value = asked.words;
    const spans = ["hour", "day", "week"].map((span) => ({
      text: capital(span),
      href: linkWith({ span, by: undefined }),
      isCurrent: span === asked.span,
    }));
    const classChoices = ["", ...classes].map((name) => ({
      text: capital(name || "all"),
      href: linkWith({ class: name || undefined }),
      isCurrent: name === asked.class,
    }));
    const latest = element("a", { class: "button", href: linkWith({ at: undefined }) }, live ? "Now" : "Latest");
    refill(choices, segments("How long", spans), classes.length > 1 ? segments("Class", classChoices) : "", address().at ? latest : "");
  }
  return { element: element("div", { class: "toolbar" }, stepper, choices, form), draw };
}

/** A card for each line and zone. Its title chooses it for the chart.
 * @param {string} camera
 * @param {Counts} counts */
function tiles(camera, counts) {
  const { marks } = cameraNamed(camera);
  const cards = counts.cards.map((card) => {
    const colour = colourOfNamed(camera, card.name);
    const isChosen = card.name === counts.mark;
    const choose = element("a", { href: linkWith({ mark: card.name }), ...(isChosen && { "aria-current": true }) }, card.title);
    return element("section", { class: `card total ${colour}` }, element("h2", {}, choose), ...cardFigures(camera, card));
  });
  const invitation = element("a", { class: "card invitation", href: link({ camera, marks: "" }) }, "Draw a line to count ins and outs");
  return marks.length ? cards : [...cards, invitation];
}

/** @param {string} camera
 * @param {Counts} counts */
function chartParts(camera, counts) {
  const asked = counted(camera);
  const title = counts.cards.find(({ name }) => name === counts.mark)?.title ?? "";
  const steps = counts.steps.map((by) => ({ text: STEP_NAMES[by], href: linkWith({ by }), isCurrent: by === counts.by }));
  const heading = element("div", {}, element("h2", {}, title), note(counts.title));
  const downloads = [
    element("a", { download: "", href: link({ ...asked, by: counts.by }, "api/counts.csv") }, asked.words || asked.class ? "Filtered CSV" : "CSV"),
    element("a", { download: "", href: link(asked, "api/report") }, "The week's report"),
  ];
  return [
    element("div", { class: "title" }, heading, steps.length > 1 ? segments("Each bar", steps) : ""),
    barChart(counts.chart, counts.periods),
    counts.grid.length ? element("details", {}, element("summary", {}, "Busy hours"), weekGrid(counts.grid)) : "",
    element("details", {}, element("summary", {}, "As a table"), table(counts.periods)),
    element("div", { class: "downloads" }, icon("download"), ...downloads),
  ];
}

/** The latest visits of the time that is shown. Returns the card, and a function that asks for them again.
 * @param {() => Record<string, string> | null} filter
 * @param {AbortSignal} signal */
function latestVisits(filter, signal) {
  const all = element("a");
  const list = element("ul", { class: "visits strip" });
  /** @param {import("./visits.js").Listed} listed */
  function draw({ visits, total }) {
    all.href = visitsLink(filter() ?? {});
    all.textContent = total ? `All ${total.toLocaleString("en")}` : "";
    refill(list, ...(visits.length ? visits.map((visit) => visitTile(visit, address())) : [element("li", { class: "note" }, "None.")]));
  }
  const refresh = follow(() => filter() && link({ ...filter(), count: LATEST_VISITS }, "api/visits"), draw, signal);
  function relink() {
    for (const anchor of list.querySelectorAll("a")) anchor.href = linkWith({ visit: anchor.dataset.visit });
  }
  on("moved", relink, signal);
  const title = element("div", { class: "title" }, element("h2", {}, "Latest visits"), all);
  return { element: element("section", { class: "card latest" }, title, list), refresh };
}

/** @param {import("./state.js").Asked} asked
 * @param {AbortSignal} signal */
export function countsScreen({ camera }, signal) {
  /** @type {Counts | null} */
  let shown = null;
  const controls = toolbar(camera);
  const totals = element("div", { class: "totals" });
  const chart = element("section", { class: "card over-time" });
  const player = new Player(camera, signal);
  const timeline = new Timeline(camera, player, signal);
  const visits = latestVisits(() => {
    const { class: className, words } = counted(camera);
    return shown && { camera, from: shown.start, to: shown.end, ...(className && { class: className }), ...(words && { words }) };
  }, signal);

  /** @param {Counts} counts */
  function draw(counts) {
    shown = counts;
    controls.draw(counts);
    refill(totals, ...tiles(camera, counts));
    refill(chart, ...chartParts(camera, counts));
    timeline.show(Date.parse(counts.start) / 1000, Date.parse(counts.end) / 1000, counts.watched);
    visits.refresh();
  }
  follow(() => link({ ...counted(camera), mark: address().mark ?? "", by: address().by ?? "" }, "api/counts"), draw, signal);
  return [controls.element, totals, element("div", { class: "board" }, chart, player.element, timeline.element, visits.element)];
}
