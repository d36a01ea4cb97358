// A mark's counts as figures, charts and tables. Every number is a link to its visits.

import { element, link } from "../common.js";
import { dayName, duration } from "./state.js";
import { hatching, joinedGaps, watchedText, whyUnknown } from "./unwatched.js";

const HEADS = { in: "in", out: "out", entered: "entered", most: "most at once", mean_seconds: "mean stay", undecided: "undecided" };
const UNDECIDED = "The words cannot judge these: their portraits have expired, or are not described yet";

const keysOf = (row) => Object.keys(HEADS).filter((key) => key in row);
const written = (key, value) => (value === null ? "–" : key === "mean_seconds" ? duration(value) : value.toLocaleString("en"));
const weekday = (row) => dayName(row.start, { weekday: "short" });
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const markTitle = (name) => (name === "all" ? "Everyone in view" : name);

// The rows of one mark, each with its `end`, and with `everyone`'s row if words chose among the visits.
export function rowsOf(counts, table, name) {
  const own = (rows) => rows?.filter((row) => row.name === name);
  const everyone = own(counts.everyone?.[table]);
  return own(counts[table]).map((row, place, rows) => ({
    ...row,
    start: place ? row.start : counts.start,
    end: rows[place + 1]?.start ?? counts.end,
    everyone: everyone?.[place],
  }));
}

function visitsLink({ camera, name, start, end, class: className }, key, words) {
  const direction = ["in", "out"].includes(key) && { direction: key };
  const chosen = words && { words, ...(key === "undecided" && { undecided: "" }) };
  return link({ visits: "", camera, mark: name, from: start, to: end, ...direction, ...(className && { class: className }), ...chosen });
}

// One row for all the time of some rows.
export function total(rows) {
  const sum = (key, of = rows) => of.reduce((all, row) => all + (row[key] ?? 0), 0);
  const stays = rows.filter((row) => row.mean_seconds);
  const mean = stays.reduce((all, row) => all + row.mean_seconds * row.entered, 0) / sum("entered", stays);
  const zone = { entered: sum("entered"), most: Math.max(...rows.map((row) => row.most)), mean_seconds: mean || null };
  const figures = "in" in rows[0] ? { in: sum("in"), out: sum("out") } : zone;
  const everyone = rows[0].everyone && total(rows.map((row) => row.everyone));
  const undecided = "undecided" in rows[0] && { undecided: sum("undecided") };
  const time = { end: rows.at(-1).end, watched: sum("watched"), unwatched: sum("unwatched"), gaps: joinedGaps(rows) };
  return { ...rows[0], ...time, ...figures, ...undecided, everyone };
}

function number(row, key, words) {
  const isSplit = row.everyone && ["in", "out", "entered"].includes(key);
  const anchor = element("a", { href: visitsLink(row, key, words) }, written(key, row[key]));
  return [anchor, isSplit ? ` of ${written(key, row.everyone[key])} ` : " "];
}

export function figures(rows, words) {
  const row = total(rows);
  if (!row.watched) return element("p", { class: "note" }, `${capital(whyUnknown(row))}.`);
  const keys = keysOf(row).filter((key) => (key === "undecided" ? row[key] : row[key] !== null));
  const attributes = (key) => ({ class: key, ...(key === "undecided" && { title: UNDECIDED }) });
  const parts = keys.map((key) => element("span", attributes(key), ...number(row, key, words), HEADS[key]));
  return element("p", { class: "figures" }, ...parts);
}

function sized(anchor, properties) {
  for (const [name, value] of Object.entries(properties)) anchor.style.setProperty(name, value);
  return anchor;
}

export function chart(rows, label, words) {
  const keys = "in" in rows[0] ? ["in", "out"] : ["entered"];
  if (rows.some((row) => row.undecided)) keys.push("undecided");
  const whole = (row, key) => row.everyone?.[key] ?? row[key];
  const peak = Math.max(1, ...rows.flatMap((row) => keys.map((key) => whole(row, key))));
  const tallest = rows.flatMap((row) => keys.map((key) => [row, key])).find(([row, key]) => whole(row, key) === peak);
  const bar = (row, key) => {
    const title = `${label(row)}: ${row[key]} ${HEADS[key]}, watched for ${watchedText(row)}`;
    const marked = row === tallest?.[0] && key === tallest[1] && { "data-peak": peak };
    const anchor = element("a", { class: key, href: visitsLink(row, key, words), title, tabindex: -1, ...marked });
    return sized(anchor, { height: `${(100 * whole(row, key)) / peak}%`, "--share": `${(100 * row[key]) / whole(row, key) || 0}%` });
  };
  const column = (row, place) =>
    element(
      "div",
      {},
      ...hatching(row),
      ...(row.watched ? keys.map((key) => bar(row, key)) : []),
      element("span", {}, rows.length > 7 && place % 4 ? "" : label(row)),
    );
  return element("div", { class: "chart", "aria-hidden": true }, ...rows.map(column));
}

export function table(rows, label, words) {
  const keys = keysOf(rows[0]);
  const line = (name, cells) => element("tr", {}, ...cells.map((cell) => element(name, {}, ...[cell].flat())));
  const cells = (row) => [watchedText(row), ...keys.map((key) => (row.watched ? number(row, key, words) : ""))];
  const body = rows.map((row) => line("td", [label(row), ...cells(row)]));
  return element("table", {}, line("th", ["", "watched", ...keys.map((key) => HEADS[key])]), ...body);
}

const traffic = (row) => ("in" in row ? row.in + row.out : row.entered);

export function busiest(hours, words) {
  const best = hours.reduce((most, row) => (traffic(row) > traffic(most) ? row : most));
  const anchor = element("a", { href: visitsLink(best, "", words) }, `${weekday(best)} ${best.start.slice(11, 16)}`);
  return traffic(best) ? ["The busiest hour began ", anchor, ". "] : [];
}

// A week's hours, a row for each day, darker where they were busier.
export function weekGrid(hours, words) {
  const peak = Math.max(1, ...hours.map(traffic));
  const cell = (row) => {
    const title = `${weekday(row)} ${row.start.slice(11, 16)}: ${row.watched ? `${traffic(row)}, watched for ` : ""}${watchedText(row)}`;
    const anchor = sized(element("a", { href: visitsLink(row, "", words), title, tabindex: -1 }), { "--share": traffic(row) / peak });
    return element("td", { title }, row.watched ? anchor : "", ...hatching(row));
  };
  const days = [...Map.groupBy(hours, weekday)].map(([day, rows]) => element("tr", {}, element("th", {}, day), ...rows.map(cell)));
  const heads = [0, 6, 12, 18].map((hour) => element("th", { colspan: 6 }, `${hour}:00`));
  return element("table", { class: "week", "aria-hidden": true }, element("tr", {}, element("th"), ...heads), ...days);
}
