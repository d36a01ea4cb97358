// Every camera at a glance.

import { element, link } from "../common.js";
import { figures, markTitle, rowsOf, total } from "./counts.js";
import { Scene } from "./scene.js";
import { cameraNamed, dayName, follow, refill, shownClass, state, stateBadge, usualDay } from "./state.js";
import { coverage } from "./unwatched.js";

function card({ name: camera }, signal) {
  const [scene, totals] = [new Scene(camera, signal), element("div", { class: "stack" })];
  const href = link({ camera });
  const drawMarks = () => scene.marks.replaceChildren(...cameraNamed(camera).marks.flatMap((mark) => scene.markShapes(mark)));
  new ResizeObserver(drawMarks).observe(scene.element);

  function draw(counts) {
    const day = counts.start.startsWith(cameraNamed(camera).today) ? "Today" : dayName(counts.start);
    const counted = [...new Set(counts.days.map(({ name }) => name))];
    const marks = counted.filter((name) => name !== "all");
    const names = marks.length ? marks : counted;
    const which = counts.days[0]?.class ? ` · ${counts.days[0].class}` : "";
    const parts = names.map((name) =>
      element("div", {}, element("p", { class: "note" }, `${day} · ${markTitle(name)}${which}`), figures(rowsOf(counts, "days", name))),
    );
    drawMarks();
    refill(totals, ...parts, coverage(total(rowsOf(counts, "days", names[0]))), element("a", { href }, marks.length ? "Hours, weeks and marks" : "Draw a line to count ins and outs"));
  }
  follow(() => link({ camera, class: shownClass(cameraNamed(camera)), at: usualDay(cameraNamed(camera)) }, "api/counts"), draw, signal);
  return element(
    "section",
    { class: "card" },
    element("div", { class: "row" }, element("h2", {}, element("a", { href }, camera)), stateBadge(camera, signal)),
    element("a", { href, tabindex: -1 }, scene.element),
    totals,
  );
}

export function overviewScreen(_, signal) {
  if (!state.cameras.length) return [element("p", { class: "note" }, "Cameras appear here as their recordings are found.")];
  return [element("h1", {}, "Cameras"), element("div", { class: "cameras" }, ...state.cameras.map((each) => card(each, signal)))];
}
