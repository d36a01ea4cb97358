// @ts-check
// The counts of a line or a zone over time: a chart, the same as a table, and the hours of a week.
// The server lays the chart out, for the report too.

import { element } from "../common.js";
import { capital, styled } from "./controls.js";
import { visitsLink } from "./figures.js";

/** @typedef {{ at: number, label: string }} Tick */
/** @typedef {{ kind: string, x: number, y: number, width: number, height: number }} Bar */
/** @typedef {{ bars: Bar[], columns: number[][], times: Tick[], levels: Tick[], above: string, below: string, legend: string[][] }} Chart */
/** @typedef {{ label: string, watched: string, figures: import("./figures.js").Figure[], week_before: string, visits: Record<string, string> }} Period */
/** @typedef {{ text: string, level: number, unwatched: number, visits: Record<string, string> }} Cell */

/** @param {Bar} bar */
const barOf = ({ kind, x, y, width, height }) =>
  styled(element("i", { class: kind }), { left: `${x}%`, top: `${y}%`, width: `${width}%`, height: `${height}%` });

/** @param {Tick[]} ticks */
export const timeAxis = (ticks) =>
  element("div", { class: "times" }, ...ticks.map(({ at, label }) => styled(element("span", {}, label), { left: `${at}%` })));

/** @param {string[][]} entries each kind of bar, and its meaning */
export const legend = (entries) =>
  element("ul", { class: "legend" }, ...entries.map(([kind, meaning]) => element("li", {}, element("i", { class: kind }), meaning)));

/** A column, which tells its figures while it is pointed at, and leads to its visits.
 * @param {Period} period
 * @param {number[]} place */
function column({ label, watched, figures, week_before, visits }, [left, width]) {
  const known = figures.filter(({ number }) => number).map(({ number, label }) => `${number} ${label}`);
  const lines = known.length ? [known.join(", "), `Watched for ${watched}`] : [capital(watched)];
  const tip = element("span", { class: "tip" }, element("b", {}, label), [...lines, `A week before: ${week_before}`].join("\n"));
  const anchor = element("a", { class: "column", href: visitsLink(visits), tabindex: -1 }, tip);
  return styled(anchor, { left: `${left}%`, width: `${width}%`, "--across": `${left + width / 2}%` });
}

/** The bars alone, for a glance.
 * @param {Chart} chart */
export const sparkline = (chart) =>
  element("div", { class: "chart small", "aria-hidden": true }, element("div", { class: "plot" }, ...chart.bars.map(barOf)), timeAxis(chart.times));

/** @param {Chart} chart
 * @param {Period[]} periods */
export function barChart(chart, periods) {
  const levels = chart.levels.map(({ at, label }) =>
    styled(element("span", { class: label === "0" ? "level zero" : "level" }, element("span", {}, label)), { top: `${at}%` }),
  );
  const columns = periods.map((period, place) => column(period, chart.columns[place]));
  const ways = element("div", { class: "ways" }, ...[chart.above, chart.below].map((way) => element("span", {}, way)));
  const plot = element("div", { class: "plot" }, ...levels, ...chart.bars.map(barOf), ...columns);
  return element("div", { class: "chart", "aria-hidden": true }, ways, plot, timeAxis(chart.times), legend(chart.legend));
}

/** @param {Period[]} periods */
export function table(periods) {
  const heads = ["", ...periods[0].figures.map(({ label }) => label), "watched", "a week before"];
  const rows = periods.map(({ label, figures, watched, week_before }) => {
    const numbers = figures.map(({ number, visits }) => (number ? element("a", { href: visitsLink(visits) }, number) : "–"));
    const cells = [...numbers, watched, week_before].map((cell) => element("td", {}, cell));
    return element("tr", {}, element("th", { scope: "row" }, label), ...cells);
  });
  const head = element("tr", {}, ...heads.map((text) => element("th", { scope: "col" }, text)));
  return element("div", { class: "scrolls" }, element("table", {}, head, ...rows));
}

/** A week's hours, a row for each day, darker where they were busier.
 * @param {[string, Cell[]][]} days */
export function weekGrid(days) {
  /** @param {Cell} cell */
  const cellOf = ({ text, level, unwatched, visits }) =>
    styled(element("a", { href: visitsLink(visits), title: text, tabindex: -1 }), { "--level": level, "--unwatched": unwatched });
  const rows = days.map(([day, cells]) => element("div", {}, element("span", {}, day), ...cells.map(cellOf)));
  const hours = element("div", { class: "hours" }, ...["", "00:00", "06:00", "12:00", "18:00"].map((hour) => element("span", {}, hour)));
  return element("div", { class: "week", "aria-hidden": true }, ...rows, hours);
}
