// The visits behind a number or a search.

import { go } from "../address.js";
import { announce, button, count, element, icon, link, send } from "../common.js";
import { tellDone } from "../notices.js";
import { markTitle } from "./counts.js";
import { cameraNamed, cameraNames, dayName, follow, readState, refill, state } from "./state.js";
import { watchedSentence } from "./unwatched.js";

const PAGE = 120;

// Whether a query is one word or phrase, which can be taught and shown.
export const isPlain = (query) => Boolean(query?.trim()) && !/\b(AND|OR|NOT)\b|[(),"]|(^|\s)-/.test(query);

export async function judge(id, change) {
  const visit = await send("PATCH", `api/visits/${id}`, change);
  announce("changed");
  return visit;
}

export function wordsSwitch() {
  if (state.keep === 0 && !state.words) return "";
  const onclick = () => send("PUT", "api/words", { wanted: !state.words }).then(() => location.reload());
  if (state.words) return element("div", { class: "row" }, button({ onclick, title: "What you have taught stays" }, "Turn words off"));
  const why = "With words, you can search for “a red jacket”, or count customers without staff.";
  return element("div", { class: "card" }, element("p", { class: "note" }, why), button({ onclick }, "Turn words on (downloads 1.5 GB)"));
}

function tile(visit, asked) {
  const picture = visit.portrait
    ? element("img", { src: `api/visits/${visit.id}/portrait`, alt: "", loading: "lazy" })
    : element("span", { class: "gone" }, "No portrait");
  const when = `${dayName(visit.start, { day: "numeric", month: "short" })} ${visit.start.slice(11, 19)}`;
  const anchor = element("a", { href: link({ ...asked, visit: visit.id }) }, picture, when);
  const note = [!asked.camera && visit.camera, !asked.class && visit.class, asked.q && !("undecided" in asked) && `${Math.min(99, Math.round(100 * visit.score))}%`];
  const teach = (name, fits) => {
    const undo = () => judge(visit.id, { word: asked.q, fits: null });
    const onclick = () => judge(visit.id, { word: asked.q, fits }).then(() => tellDone(`“${asked.q}” is ${name} for it.`, "Undo", undo));
    return button({ class: name, "aria-label": `“${asked.q}” is ${name}`, onclick }, icon(name));
  };
  const verdicts = isPlain(asked.q) && visit.portrait ? element("div", { class: "row" }, teach("right", true), teach("wrong", false)) : "";
  return element("li", {}, anchor, element("p", { class: "note" }, note.filter(Boolean).join(" · ")), verdicts);
}

function filters(asked) {
  const change = (name, ...cleared) => (event) => {
    const next = { ...asked, [name]: event.target.value };
    go(link(Object.entries(next).filter(([key, value]) => !cleared.includes(key) && (value || key !== name))));
  };
  const choice = (name, usual, values, ...cleared) => {
    const options = ["", ...values].map((value) => new Option(value ? markTitle(value) : usual, value, false, value === asked[name]));
    return element("select", { id: name, "aria-label": name, onchange: change(name, ...cleared) }, ...options);
  };
  const time = (name) => {
    const input = element("input", { id: name, type: "datetime-local", value: asked[name]?.slice(0, 16) ?? "" });
    const apply = (event) => input.value !== input.defaultValue && change(name)(event);
    input.addEventListener("blur", apply);
    input.addEventListener("keydown", (event) => event.key === "Enter" && input.blur());
    return element("label", {}, name, input);
  };
  const marks = cameraNamed(asked.camera)?.marks.map(({ name }) => name) ?? [];
  return element(
    "div",
    { class: "row filters" },
    choice("camera", "Every camera", cameraNames(), "mark", "direction"),
    marks.length ? choice("mark", "Anywhere", marks, "direction") : "",
    time("from"),
    time("to"),
  );
}

export function visitsScreen(asked, signal) {
  const [title, grid, more] = [element("h1", {}, "Visits"), element("ul", { class: "visits" }), element("div", { class: "row" })];
  const unknown = element("div", { class: "stack note" });
  function draw({ total, exact, undecided, coverage, visits }) {
    const counted = `${exact ? "" : "Over "}${count(total, "undecided" in asked ? "undecided visit" : "visit")}`;
    const what = "wrong" in asked ? `${total} marked as not a person` : counted;
    const gaps = Object.entries(coverage).map(([camera, period]) => element("p", {}, `${camera}: ${watchedSentence(period)}`));
    const others = element("a", { href: link({ ...asked, undecided: "" }) }, count(undecided, "other visit"));
    const why = " cannot be judged, since the portrait has expired or is not described yet.";
    refill(unknown, ...gaps, ...(undecided && !("undecided" in asked) ? [element("p", {}, others, why)] : []));
    const chosen = [asked.q, asked.words].filter(Boolean).map((words) => `“${words}”`);
    title.textContent = [what, asked.class, asked.direction && `going ${asked.direction}`, ...chosen].filter(Boolean).join(" · ");
    refill(grid, ...visits.map((visit) => tile(visit, asked)));
    refill(
      more,
      total > visits.length ? element("a", { id: "more", class: "button", href: link({ ...asked, count: visits.length + PAGE }) }, "Show more") : "",
      element("a", { download: "", href: link({ ...asked, csv: 1 }, "api/visits") }, "Download as CSV"),
    );
  }
  if (asked.q && !state.words) return [element("h1", {}, "A search needs words"), wordsSwitch()];
  follow(() => link(asked, "api/visits"), draw, signal);
  return [title, filters(asked), unknown, grid, more];
}
