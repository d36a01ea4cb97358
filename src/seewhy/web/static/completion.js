// The search box's list of known words.

import { $, element, on, quoted } from "./common.js";
import { library } from "./library.js";

const SHOWN = 8;
const box = $("#query");
const list = $("#completions");
let words = [];
let offers = [];
let active = -1;

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

on("changed", () => {
  words = [...new Set([...library.words, ...library.names])].map((word) => ({ word, key: plain(word) }));
});

// What is being typed may be a phrase, so try the longest ending of the text first.
function complete(text) {
  for (const { index } of text.matchAll(/(?<=^|[\s(]|(?:^|\s)-)[^\s(-]/g)) {
    const typed = plain(text.slice(index).replace(/^"/, ""));
    const found = [
      ...words.filter(({ key }) => key.startsWith(typed)),
      ...words.filter(({ key }) => !key.startsWith(typed) && key.includes(` ${typed}`)),
    ];
    if (typed && found.length && !/^(AND|OR|NOT) ?$/.test(text.slice(index))) {
      return found.slice(0, SHOWN).map(({ word }) => ({ word, text: text.slice(0, index) + quoted(word) }));
    }
  }
  return [];
}

function show(found, chosen = -1) {
  [offers, active] = [found, chosen];
  list.replaceChildren(
    ...offers.map(({ word }, place) =>
      element(
        "li",
        {
          id: `offer-${place}`,
          role: "option",
          "aria-selected": place === active,
          onmousedown: (event) => {
            event.preventDefault();
            accept(place);
            box.form.requestSubmit();
          },
        },
        word,
      ),
    ),
  );
  list.hidden = !offers.length;
  box.setAttribute("aria-expanded", offers.length > 0);
  box.setAttribute("aria-activedescendant", active < 0 ? "" : `offer-${active}`);
}

function accept(place) {
  box.value = offers[place].text;
  show([]);
}

box.addEventListener("input", () => show(complete(box.value)));
box.addEventListener("blur", () => show([]));
box.form.addEventListener("submit", () => show([]));
box.addEventListener("keydown", (event) => {
  if (!offers.length || event.isComposing) return;
  if (event.key === "Enter" && active >= 0) return accept(active);
  if (event.key === "ArrowDown") show(offers, (active + 1) % offers.length);
  else if (event.key === "ArrowUp") show(offers, (Math.max(active, 0) + offers.length - 1) % offers.length);
  else if (event.key === "Tab" && !event.shiftKey) accept(Math.max(active, 0));
  else if (event.key === "Escape") show([]);
  else return;
  event.preventDefault();
  event.stopPropagation();
});
