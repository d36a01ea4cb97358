// The page's state is its address, so that Back, reloading and bookmarks work.

import { $, ask, element, link, quoted } from "./common.js";
import { setWords } from "./completion.js";
import { clearResults, columns, focusPhoto, focusedCard, neighbour, photoOf, showResults } from "./grid.js";
import { openViewer, setUpViewer, viewerKeys } from "./viewer.js";

const TOPICS_AT_HOME = 12;
const WORDS_A_TOPIC = 12;
const UPLOAD_SIDE = 640;
let library = null;
let upload = null; // the example picture from outside the library, as a JPEG blob

const address = () => Object.fromEntries(new URLSearchParams(location.search));
const say = (...parts) => $("#status").replaceChildren(...parts);

function go(url) {
  history.pushState(null, "", url);
  return render();
}

async function loadLibrary() {
  library = await ask("/api/library");
  setWords(library.words);
  setUpViewer(library.learned, searchLike);
  $("#words").replaceChildren(...library.words.map((word) => element("option", { value: word })));
}

function searchLike(id, box) {
  return go(link({ like: id, ...(box && { crop: box.map((side) => side.toFixed(3)) }) }));
}

async function render() {
  const state = address();
  const sent = "picture" in state ? upload : null;
  const isSearch = Boolean(state.q || state.like || sent);
  $("#viewer").close();
  $("#query").value = state.q ?? "";
  document.title = [state.q, library.name, "seewhy"].filter(Boolean).join(" · ");
  scrollTo(0, 0);
  $("#end").replaceChildren();
  showExample(state, sent);
  showTopics("topics" in state ? library.topics : isSearch ? [] : library.topics.slice(0, TOPICS_AT_HOME));
  $("#topics").classList.toggle("strip", !("topics" in state));
  if ("topics" in state) {
    clearResults();
    return say(`${count(library.topics.length, "topic")}: words that go with the same things in your photos`);
  }
  say("Searching…");
  let words = [];
  const fetchPage = (start, size) =>
    ask(
      `/api/search?${new URLSearchParams({ ...state, start, count: size })}`,
      sent ? { method: "POST", body: sent } : {},
    );
  const page = await showResults(fetchPage, { scored: isSearch, open: (photo) => openViewer(photo, words) });
  if (!page) return;
  words = page.words;
  const withheld = page.withheld.map(
    (word) => ` “${word}” is too weak to predict, so only tagged photos count.`,
  );
  say(
    "all" in state
      ? "Every photo, best first."
      : isSearch
        ? `${count(page.total, "photo")} found.`
        : count(page.total, "photo"),
    ...withheld,
  );
  if (isSearch && !("all" in state))
    $("#end").append(element("a", { href: link({ ...state, all: "" }) }, "Show unlikely photos too"));
  if (isSearch && document.activeElement !== $("#query")) focusPhoto();
  if (state.like && !state.q) words = await wordsOf(state.like); // what a result shares with it is why it matched
}

async function wordsOf(id) {
  const { tags } = await ask(`/api/photos/${Number(id)}`);
  return tags.filter(({ source }) => source !== "rejected").map(({ word }) => word);
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function showExample({ like, crop, q }, sent) {
  $("#example").hidden = !like && !sent;
  if ($("#example").hidden) return;
  const picture = $("#example img");
  const [x1, y1, x2, y2] = (crop ?? "0,0,1,1").split(",").map(Number);
  URL.revokeObjectURL(picture.src);
  picture.src = sent ? URL.createObjectURL(sent) : `/photos/${Number(like)}/small`;
  picture.style.clipPath = `inset(${[y1, 1 - x2, 1 - y2, x1].map((side) => `${100 * side}%`).join(" ")})`;
  $("#example a").href = q ? link({ q }) : "/";
}

function showTopics(topics) {
  $("#topics").replaceChildren(
    ...topics.map((all) => {
      const words = all.slice(0, WORDS_A_TOPIC);
      const q = words.map(quoted).join(" OR ");
      const cover = element("a", {
        class: "cover",
        href: link({ q }),
        "data-query": q,
        "aria-label": `Topic: ${words.join(", ")}`,
      });
      inSight.observe(cover);
      return element(
        "article",
        {},
        cover,
        element("p", {}, ...words.map((word) => element("a", { href: link({ q: quoted(word) }) }, word))),
      );
    }),
  );
}

const inSight = new IntersectionObserver((entries) =>
  entries
    .filter((entry) => entry.isIntersecting)
    .forEach(async ({ target }) => {
      inSight.unobserve(target);
      const { photos } = await ask(
        `/api/search?${new URLSearchParams({ q: target.dataset.query, count: 3 })}`,
      );
      target.append(...photos.map(({ id }) => element("img", { src: `/photos/${id}/small`, alt: "" })));
    }),
);

function showError(error) {
  if ($("#viewer").open) return $("#hint").replaceChildren(error.message);
  if (!error.nearest?.length) return say(error.message);
  const { q = "", ...rest } = address();
  const withWord = (word) =>
    q.replace(q.includes(`"${error.unknown}"`) ? `"${error.unknown}"` : error.unknown, () => quoted(word));
  say(
    `“${error.unknown}” is not a known word. Nearest:`,
    ...error.nearest.map((word) => element("a", { href: link({ ...rest, q: withWord(word) }) }, word)),
  );
}

// The browser turns the picture upright and shrinks it, so that little travels.
async function searchByPicture(file) {
  if (!file) return;
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
  const scale = Math.min(1, UPLOAD_SIDE / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  upload = await canvas.convertToBlob({ type: "image/png" });
  await go("/?picture");
}

async function move(step) {
  const made = focusedCard();
  const photo = made && (await neighbour(photoOf(made).id, step));
  if (photo || !made) focusPhoto(photo?.id);
}

function judgeAndMove(button) {
  const found = focusedCard()?.querySelector(button);
  found?.click();
  if (found) move(1);
}

const gridKeys = {
  "/": () => $("#query").select(),
  "?": () => $("#keys").showModal(),
  ArrowLeft: () => move(-1),
  ArrowRight: () => move(1),
  ArrowUp: () => move(-columns()),
  ArrowDown: () => move(columns()),
  y: () => judgeAndMove(".right"),
  n: () => judgeAndMove(".wrong"),
  m: () => focusedCard() && searchLike(photoOf(focusedCard()).id),
  t: () => {
    if (focusedCard()) {
      focusedCard().querySelector(".photo").click();
      viewerKeys.t();
    }
  },
};

document.addEventListener("keydown", (event) => {
  const isTyping =
    event.target.matches("input") && !(event.target === $("#query") && event.key === "ArrowDown");
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping || $("#keys").open) return;
  if (event.key.startsWith("Arrow") && !$("#grid").children.length) return;
  const action = ($("#viewer").open ? viewerKeys : gridKeys)[
    event.key.length === 1 ? event.key.toLowerCase() : event.key
  ];
  if (action) {
    event.preventDefault();
    action();
  }
});
document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.href);
});
$("#search").onsubmit = (event) => {
  event.preventDefault();
  const { topics, all, q, ...example } = address();
  $("#query").blur();
  go(link({ ...example, q: $("#query").value.trim() }));
};
$("#show-keys").onclick = gridKeys["?"];
$("#by-picture").onclick = () => $("#upload").click();
$("#upload").onchange = ({ target }) =>
  searchByPicture(target.files[0]).finally(() => {
    target.value = "";
  });
document.addEventListener("paste", (event) => searchByPicture(event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  searchByPicture(event.dataTransfer.files[0]);
});
document.addEventListener(
  "judged",
  ({ detail }) => detail.tags.every(({ word }) => library.words.includes(word)) || loadLibrary(),
);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showError(event.reason);
});
addEventListener("popstate", render);

loadLibrary().then(render);
