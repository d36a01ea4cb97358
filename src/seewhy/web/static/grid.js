// The grid of results, which loads more as it is scrolled.

import { $, describe, element, verdictButtons } from "./common.js";

const PAGE = 60;
const list = $("#grid");
let current = null;

// Show a search. `fetchPage(start, count)` asks for results, and `open(photo)` shows one of them large.
export async function showResults(fetchPage, { scored, open }) {
  const search = {
    fetchPage,
    scored,
    open,
    photos: new Map(),
    words: [],
    start: 0,
    done: false,
    loading: null,
  };
  current = search;
  list.replaceChildren();
  const first = await loadMore();
  return search === current ? first : null;
}

export function clearResults() {
  current = null;
  list.replaceChildren();
}

function loadMore() {
  const search = current;
  if (!search || search.done) return null;
  search.loading ??= search
    .fetchPage(search.start, PAGE)
    .then((page) => {
      if (search === current) append(search, page);
      return page;
    })
    .finally(() => {
      search.loading = null;
    });
  return search.loading;
}

function append(search, page) {
  search.words = page.words;
  search.start += page.photos.length;
  search.done = search.start >= page.total;
  for (const photo of page.photos.filter(({ id }) => !search.photos.has(id))) {
    search.photos.set(photo.id, photo);
    list.append(card(photo));
  }
  nearEnd.unobserve($("#end")); // observing anew asks again whether the end is still in sight
  nearEnd.observe($("#end"));
}

const nearEnd = new IntersectionObserver(([end]) => end.isIntersecting && loadMore(), {
  rootMargin: "900px",
});

function card(photo) {
  const picture = element("img", { src: `/photos/${photo.id}/small`, alt: photo.file, loading: "lazy" });
  const made = element(
    "li",
    { "data-id": photo.id },
    element(
      "button",
      { type: "button", class: "photo", title: photo.file, onclick: () => current.open(photo) },
      picture,
    ),
    element("div", { class: "under" }),
  );
  drawVerdict(made, photo);
  return made;
}

function drawVerdict(made, { id, source, score }) {
  const pressed = made.querySelector(".under :focus")?.className;
  made.className = source;
  made
    .querySelector(".under")
    .replaceChildren(
      ...(current.scored ? [element("span", {}, describe(source, score))] : []),
      ...(current.words.length === 1 ? verdictButtons(id, current.words[0], source) : []),
    );
  if (pressed) made.querySelector(`.${pressed}`).focus();
}

const cardOf = (id) => list.querySelector(`[data-id="${id}"]`);

export const focusPhoto = (id) => (cardOf(id) ?? list).querySelector(".photo")?.focus();

export const focusedCard = () => document.activeElement.closest("#grid > li");

export const photoOf = (made) => current.photos.get(Number(made.dataset.id));

// The result `step` places from this one, if there is one.
export async function neighbour(id, step) {
  const find = () => list.children[[...list.children].indexOf(cardOf(id)) + step];
  if (step > 0 && !find()) await loadMore();
  return find() && photoOf(find());
}

export const columns = () => getComputedStyle(list).gridTemplateColumns.split(" ").length;

document.addEventListener("judged", ({ detail: { id, tags } }) => {
  const photo = current?.photos.get(id);
  if (!photo) return;
  current.start = Math.max(0, current.start - 1); // it may have left the results, which moves the rest up
  if (current.words.length !== 1) return;
  const tag = tags.find(({ word }) => word === current.words[0]);
  photo.source = tag?.source ?? "predicted";
  if (tag?.source === "predicted") photo.score = tag.probability;
  drawVerdict(cardOf(id), photo);
});
