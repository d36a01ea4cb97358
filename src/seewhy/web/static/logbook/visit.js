// One visit, over its screen: its portrait, path, clip and words, and why it was taken for a person.

import { address } from "../address.js";
import { $, announce, ask, button, describe, element, icon, link } from "../common.js";
import { Scene } from "./scene.js";
import { dayName, duration, refill, state } from "./state.js";
import { isPlain, judge } from "./visits.js";

const WHY = "The coloured places weighed most in taking this for a person";
const dialog = $("#visit");
let [shown, leaving, wasOpenedHere] = [undefined, new AbortController(), false];

function leave() {
  const { visit, ...rest } = address();
  if (wasOpenedHere) return history.back();
  history.replaceState(history.state, "", link(rest));
  announce("moved");
}

function judgements(first, portrait) {
  const [tags, wrong] = [element("ul", { class: "tags" }), element("div", { class: "row" })];
  const change = (body) => judge(first.id, body).then(draw);
  function tag({ word, probability, source }) {
    const verdict = (name, fits, given) => {
      const onclick = () => change({ word, fits: source === given ? null : fits });
      return button({ class: name, "aria-label": `“${word}” is ${name}`, "aria-pressed": source === given, onclick }, icon(name));
    };
    const onclick = () => (portrait.src = link({ word }, `api/visits/${first.id}/portrait`));
    const verdicts = first.portrait ? [verdict("right", true, "confirmed"), verdict("wrong", false, "rejected")] : [];
    const name = button({ class: "plain", title: "Show where it is", onclick }, word);
    return element("li", { class: "row" }, name, element("span", { class: "note" }, describe(source, probability)), ...verdicts);
  }
  function draw(visit) {
    refill(tags, ...visit.tags.map(tag));
    const note = visit.wrong ? "It is left out of the counts, and the camera will pass over it." : "";
    const onclick = () => change({ wrong: !visit.wrong });
    refill(wrong, button({ onclick }, visit.wrong ? "Undo: it is a person" : "Not a person"), element("span", { class: "note" }, note));
  }
  draw(first);
  const input = element("input", { placeholder: "Teach a word: staff", "aria-label": "A word that fits", required: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    change({ word: input.value, fits: true });
    input.value = "";
  };
  const form = element("form", { class: "row", onsubmit }, input, element("button", {}, "Add"));
  return [wrong, tags, state.words && first.portrait ? form : ""];
}

async function fill(id, query, signal) {
  const visit = await ask(`api/visits/${encodeURIComponent(id)}`, { signal });
  const path = `api/visits/${visit.id}`;
  const portrait = element("img", { alt: "The portrait" });
  if (visit.portrait) portrait.src = `${path}/portrait`;
  const light = () => (portrait.src = link({ word: query }, `${path}/portrait`));
  if (isPlain(query)) portrait.addEventListener("load", light, { once: true });
  const portraits = element("div", { class: "portraits" }, visit.portrait ? portrait : "");
  const [why, scene] = [element("p", { class: "note" }), new Scene(visit.camera, signal)];
  scene.drawPaths([visit.path]);
  const clip = element("video", { src: `${path}/clip`, controls: "", autoplay: "", loop: "", playsinline: "" });
  clip.muted = true;
  const seconds = (new Date(visit.end) - new Date(visit.start)) / 1000;
  const title = `${visit.camera} · ${dayName(visit.start)} ${visit.start.slice(11, 19)} · ${duration(seconds)}`;
  const recorded = visit.clip ? clip : element("p", { class: "note" }, "No recording holds this visit.");
  dialog.replaceChildren(
    element("div", { class: "row" }, element("h2", {}, title), button({ onclick: leave }, "Close")),
    element(
      "div",
      { class: "columns" },
      element("div", { class: "stack" }, portraits, why, ...judgements(visit, portrait)),
      element("div", { class: "stack" }, recorded, scene.element),
    ),
  );
  dialog.showModal();
  $("#notices").hidePopover(); // so that they come above the dialog
  $("#notices").showPopover();
  const { sentence, picture } = await ask(`${path}/why`, { signal });
  why.textContent = sentence;
  if (picture) portraits.append(element("img", { src: picture, alt: WHY, title: WHY }));
}

export function showVisit(id = null, query = "") {
  if (id === shown) return;
  wasOpenedHere = shown === null;
  shown = id;
  leaving.abort();
  leaving = new AbortController();
  if (id) return fill(id, query, leaving.signal);
  dialog.close();
  dialog.replaceChildren();
}

dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  leave();
});
