// The screens of photos in sets: groups that wait for a name, copies and bursts, and the corrections of each word.

import {
  $,
  ask,
  button,
  count,
  element,
  fileSize,
  icon,
  link,
  on,
  pictureOf,
  quoted,
} from "./common.js";
import { showExport } from "./exporting.js";
import { head, say } from "./notices.js";
import { judge } from "./verdicts.js";
import { timeLabel } from "./videos.js";
import { openViewer } from "./viewer.js";

const SETS_AT_FIRST = 40;
const PHOTOS_AT_FIRST = 15;

// Some of `items` as elements, then a button that adds the next ones.
function some(items, first, make, label) {
  const more = ({ currentTarget }) =>
    currentTarget.replaceWith(...some(items.slice(first), 10 * first, make, label));
  const rest = items.length - first;
  return [
    ...items.slice(0, first).map(make),
    ...(rest > 0 ? [button({ class: "more", onclick: more }, label(rest))] : []),
  ];
}

function showSets(sets, make, ifNone) {
  const made = some(sets, SETS_AT_FIRST, make, (rest) => `Show more (${rest})`);
  $("#screen").replaceChildren(...(sets.length ? made : [element("p", { class: "empty" }, ifNone)]));
}

// A heading over photos that open in the viewer. `adorn(photo)` gives what lies over each.
function photoSet(heading, photos, adorn, words = []) {
  const tile = (photo) =>
    element(
      "div",
      { class: "tile", title: photo.file },
      button(
        {
          class: "photo",
          onclick: () => openViewer(photos, photo.id, words),
          ...("time" in photo && { "data-time": timeLabel(photo) }),
        },
        element("img", { src: pictureOf(photo), alt: photo.file, loading: "lazy" }),
      ),
      ...adorn(photo),
    );
  return element(
    "section",
    { class: "set" },
    element("div", { class: "heading" }, ...heading),
    element("div", { class: "strip" }, ...some(photos, PHOTOS_AT_FIRST, tile, (rest) => `${rest} more`)),
  );
}

export async function showGroups(_, signal) {
  const load = async () => {
    const { groups } = await ask("api/groups", { signal });
    say(
      `${count(groups.length, "group")} of like photos that have no word yet. Untick those that do not belong.`,
    );
    showSets(groups, groupSet, "No group waits for a name.");
  };
  head("Groups to name");
  on("judged", ({ undone }) => undone && load(), signal);
  await load();
}

function groupSet({ photos, guess }) {
  const chosen = new Set(photos.map(({ id }) => id));
  const placeholder = guess ? `What are these? Perhaps “${guess}”` : "What are these?";
  const box = element("input", {
    list: "words",
    placeholder,
    "aria-label": "The group's name",
    required: "",
    autocomplete: "off",
    autocapitalize: "off",
  });
  const submit = element("button", { class: "primary" });
  const recount = () => {
    submit.textContent = `Name ${count(chosen.size, "photo")}`;
    submit.disabled = !chosen.size;
  };
  const check = ({ id }) => {
    const onclick = ({ currentTarget }) => {
      if (!chosen.delete(id)) chosen.add(id);
      currentTarget.setAttribute("aria-checked", chosen.has(id));
      recount();
    };
    return [
      button(
        { class: "check", role: "checkbox", "aria-checked": true, "aria-label": "Belongs", onclick },
        icon("right"),
      ),
    ];
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await judge([...chosen], box.value, true).finally(recount);
    made.nextElementSibling?.querySelector("input")?.focus({ preventScroll: true });
    made.remove();
  };
  const made = photoSet([element("form", { class: "row", onsubmit }, box, submit)], photos, check);
  recount();
  return made;
}

export async function showCopies(_, signal) {
  head("Copies and bursts");
  const { groups } = await ask("api/duplicates", { signal });
  const copies = groups.filter(({ kind }) => kind === "copies").length;
  say(
    `${count(copies, "set")} of copies and ${count(groups.length - copies, "burst")}. Nothing is ever deleted.`,
  );
  showSets(groups, copySet, "No photo has a copy, and none is part of a burst.");
}

function copySet({ kind, photos, reasons }) {
  const [best] = photos;
  const heading = [
    element("h2", {}, kind === "copies" ? `${photos.length} copies` : `A burst of ${photos.length}`),
  ];
  const caption = (photo) => [
    element("span", { class: "score" }, kind === "copies" && photo === best ? "best" : ""),
    element(
      "p",
      { class: "caption" },
      element("strong", {}, photo.file),
      [photo.width && `${photo.width} × ${photo.height}`, fileSize(photo.bytes), reasons[photos.indexOf(photo)]]
        .filter(Boolean)
        .join(" · "),
    ),
  ];
  return photoSet(heading, photos, caption);
}

export async function showCorrections(_, signal) {
  const load = async () => {
    const { words } = await ask("api/verdicts", { signal });
    const total = words.reduce((sum, { photos }) => sum + photos.length, 0);
    say(`${count(total, "verdict")} on ${count(words.length, "word")}, the latest first.`);
    showSets(words, correctionSet, "The words that you confirm, reject or add are listed here.");
  };
  head("Corrections", button({ class: "primary", onclick: showExport }, "Export…"));
  on("judged", load, signal);
  await load();
}

function correctionSet({ word, photos }) {
  const right = photos.filter(({ source }) => source === "confirmed").length;
  const takeBack =
    (which) =>
    ({ detail }) =>
      detail > 1 ||
      judge(
        which.map(({ id }) => id),
        word,
        null,
      );
  const heading = [
    element("h2", {}, element("a", { href: link({ q: quoted(word) }) }, word)),
    element("span", {}, `${right} right, ${photos.length - right} wrong`),
    button({ class: "plain", onclick: takeBack(photos) }, "Take all back"),
  ];
  const adorn = (photo) => [
    element("span", { class: `score ${photo.source}` }, photo.source === "confirmed" ? "right" : "wrong"),
    element(
      "div",
      { class: "verdict" },
      button({ "aria-label": "Take back", title: "Take back", onclick: takeBack([photo]) }, icon("undo")),
    ),
  ];
  return photoSet(heading, photos, adorn, [word]);
}
