// One camera: its picture and marks, its counts for an hour, a day or a week, and its model.

import { go } from "../address.js";
import { button, element, icon, link, on, send } from "../common.js";
import { busiest, capital, chart, figures, markTitle, rowsOf, table, total, weekGrid } from "./counts.js";
import { marksEditor } from "./marks.js";
import { Scene } from "./scene.js";
import { cameraNamed, dayName, follow, moment, readState, refill, shownClass, state, stateBadge, usualDay } from "./state.js";
import { coverage } from "./unwatched.js";
import { wordsSwitch } from "./visits.js";

function choices(asked, name, values, usual) {
  return values.map((value) => {
    const current = (asked[name] ?? usual) === value && { "aria-current": true };
    const href = link({ ...asked, [name]: value });
    return element("a", { id: `${name}-${value}`, class: "button", href, ...current }, capital(value));
  });
}

function markCard(counts, name, { span, words }) {
  const [hours, days] = ["hours", "days"].map((each) => rowsOf(counts, each, name));
  const rows = span === "week" ? days : hours;
  const label = (row) => (span === "week" ? dayName(row.start, { weekday: "short", day: "numeric" }) : row.start.slice(11, 16));
  const parts = [element("h2", {}, markTitle(name)), figures(days, words)];
  if (days.some((row) => row.watched) && span !== "hour")
    parts.push(
      chart(rows, label, words),
      ...(span === "week" ? [weekGrid(hours, words)] : []),
      element("p", { class: "note" }, ...busiest(hours, words)),
      element("details", {}, element("summary", {}, "As a table"), table(rows, label, words)),
    );
  return element("section", { class: "card" }, ...parts);
}

function countsPart(asked, period, signal) {
  const [cards, title] = [element("div", { class: "stack" }), element("h2")];
  const step = (name) => element("a", { id: name, class: "icon", href: link(asked), "aria-label": capital(name) }, icon(name));
  const [previous, next] = [step("previous"), step("next")];
  const day = element("input", { id: "day", type: "date", "aria-label": "The day" });
  day.addEventListener("change", () => day.value > "2000" && go(link({ ...asked, at: day.value })));
  const csv = element("a", { download: "" }, "Download as CSV");
  const path = (more) => link({ ...period(), words: asked.words ?? "", ...more }, "api/counts");

  function draw(counts) {
    const hour = asked.span === "hour" ? `, ${counts.start.slice(11, 16)}` : "";
    title.textContent = `${asked.span === "week" ? "The week from " : ""}${dayName(counts.start)}${hour}`;
    [previous.href, next.href] = [counts.before, counts.end].map((at) => link({ ...asked, at }));
    if (document.activeElement !== day || !day.value) day.value = period().at.slice(0, 10);
    csv.href = path({ csv: asked.span === "week" ? "day" : "hour" });
    const names = [...new Set(counts.days.map(({ name }) => name))];
    refill(cards, coverage(total(rowsOf(counts, "days", names[0]))), ...names.map((name) => markCard(counts, name, asked)));
  }
  follow(path, draw, signal);

  const words = element("input", { id: "words", type: "search", value: asked.words ?? "", "aria-label": "Count only these" });
  words.placeholder = "Split by a word: staff, or NOT staff";
  const onsubmit = (event) => {
    event.preventDefault();
    go(link({ ...asked, words: words.value }));
  };
  const { classes } = cameraNamed(asked.camera);
  const hasClasses = classes.join() !== "person";
  return [
    hasClasses ? element("div", { class: "row" }, ...choices(asked, "class", classes, period().class)) : "",
    element("div", { class: "row" }, ...choices(asked, "span", ["hour", "day", "week"], "day"), day),
    element("div", { class: "row" }, title, previous, next),
    state.words ? element("form", { class: "row", onsubmit }, words) : "",
    cards,
    csv,
    wordsSwitch(),
  ];
}

function verdict({ before, after, better }) {
  if (better === undefined) return "A taught model is ready.";
  const found = ({ people, misses, false_alarms }) => `${people - misses} of ${people} people, with ${false_alarms} false boxes`;
  const judged = better ? "The taught model is better." : "The taught model is no better.";
  return `${judged} On model-labelled frames that it did not learn from, it finds ${found(after)}. Before, it was ${found(before)}.`;
}

function modelPart(camera, signal) {
  const part = element("section", { class: "card" });
  const act = (method, path, body) => () => send(method, link({ camera }, path), body).then(readState);
  let drawn = null;
  function draw() {
    const { model } = cameraNamed(camera);
    if (drawn === (drawn = JSON.stringify(model))) return;
    const offer = "A larger detector, DETR, labels this camera's pictures, and ours learns from them. It takes about ten minutes, and downloads 167 MB once.";
    const status = model.running ? "Learning this camera. Counting goes on meanwhile." : (model.fault ?? (model.taught ? verdict(model) : offer));
    const actions = [
      button({ onclick: act("POST", "api/improve"), ...(model.running && { disabled: "" }) }, "Improve this camera"),
      model.taught && !model.adopted ? button({ onclick: act("PUT", "api/model", { adopted: true }) }, "Use the taught model") : "",
      model.own ? button({ onclick: act("PUT", "api/model", { adopted: false }) }, "Go back to the usual model") : "",
    ];
    const src = link({ camera, at: Date.now() }, "api/sheet");
    refill(
      part,
      element("h2", {}, model.own ? "This camera has its own model" : "The detector"),
      element("p", { class: model.fault ? "failed" : "note" }, status),
      model.sheet && !model.running ? element("img", { class: "sheet", src, alt: "Its boxes before and after" }) : "",
      element("div", { class: "row" }, ...actions),
      element("a", { href: link({ visits: "", camera, wrong: "" }) }, "What you marked as not a person"),
    );
  }
  on("polled", draw, signal);
  draw();
  return part;
}

function movedNotice(camera, signal) {
  const words = element("p", { class: "failed" });
  const onclick = () => send("PUT", link({ camera }, "api/view")).then(readState);
  const accept = button({ onclick });
  const notice = element("div", { class: "card" }, words, element("div", { class: "row" }, accept));
  function update() {
    const { moved, today, marks } = cameraNamed(camera);
    notice.hidden = !moved;
    if (!moved) return;
    const effect = marks.length ? " Its lines and zones count nobody. Turn it back, or move them to where they belong now." : "";
    words.textContent = `This camera has shown another view since ${moment(moved, today)}.${effect}`;
    accept.textContent = marks.length ? "The marks are still right" : "Keep this view";
  }
  on("polled", update, signal);
  update();
  return notice;
}

export function cameraScreen(asked, signal) {
  const { camera } = asked;
  const usual = () => (asked.span === "hour" && cameraNamed(camera).last) || usualDay(cameraNamed(camera));
  const shown = () => shownClass(cameraNamed(camera), asked.class);
  const period = () => ({ camera, class: shown(), span: asked.span ?? "day", at: asked.at ?? usual() });
  const [scene, fault] = [new Scene(camera, signal), element("p", { class: "failed" })];
  const drawUnderneath = ({ paths, heat }) => (asked.under === "heat" ? scene.drawHeat(heat) : scene.drawPaths(paths));
  if (asked.under !== "nothing") follow(() => link(period(), "api/paths"), drawUnderneath, signal);
  on("polled", () => (fault.textContent = cameraNamed(camera).fault === cameraNamed(camera).state ? "" : cameraNamed(camera).fault), signal);
  const under = element("div", { class: "row" }, "Underneath:", ...choices(asked, "under", ["paths", "heat", "nothing"], "paths"));
  return [
    element("div", { class: "row" }, element("h1", {}, camera), element("a", { href: link({ camera, files: "" }) }, "Files and name"), stateBadge(camera, signal)),
    movedNotice(camera, signal),
    element(
      "div",
      { class: "columns" },
      element("div", { class: "stack" }, scene.element, fault, ...marksEditor(camera, scene, signal), under),
      element("div", { class: "stack" }, ...countsPart(asked, period, signal), modelPart(camera, signal)),
    ),
  ];
}
