// The screen of photos: all of them by date, or those of a search, a topic, a folder or a month.

import { address, go, searchLike } from "./address.js";
import { $, ask, button, count, dateName, element, link, pictureOf, quoted, request } from "./common.js";
import { areByFacts, showFacts } from "./facts.js";
import * as grid from "./grid.js";
import { library } from "./library.js";
import { head, hide, offer, say } from "./notices.js";
import { selectNone, selection, startTagging, suggestWord } from "./selection.js";
import { judge } from "./verdicts.js";
import { countItems } from "./videos.js";
import { isViewing } from "./viewer.js";

const MOST = 50_000; // photos on one screen; a browser cannot scroll many more
const UPLOAD_SIDE = 640;
const MAX_UPLOAD_MEGABYTES = 20;

export async function showResults(state, signal) {
  const picture = "picture" in state ? history.state.picture : null;
  const isSearch = Boolean(state.q || state.like || state.topic || "picture" in state);
  showHeading(state, picture);
  if ("picture" in state && !picture) return say("This address holds no picture. Choose it again.");
  const fetchAll = () =>
    ask(link({ ...state, count: MOST, ...(!isSearch && { order: "date" }) }, "api/search"), {
      signal,
      ...(picture && { method: "POST", body: picture }),
    });

  let latest, words;
  function show(found, photos = found.photos) {
    latest = found;
    const word = found.words.length === 1 && !state.topic ? found.words[0] : undefined;
    suggestWord(word);
    showFacts(state, found);
    grid.showPhotos(photos, {
      word,
      words: words ?? found.words,
      scored: isSearch && !state.topic,
      byMonth: !isSearch,
    });
    showSummary(state, found, isSearch);
    head($("#title").textContent, ...(word ? [lightButton(), teachLink(word)] : []));
  }

  // What a result shares with the example is why it matched.
  const likeAlone = state.like && !state.q;
  const [first, example] = await Promise.all([
    fetchAll(),
    likeAlone && ask(`api/photos/${Number(state.like)}`, { signal }),
  ]);
  if (example) words = example.tags.filter(({ source }) => source !== "rejected").map(({ word }) => word);
  show(first);

  let isTouched = false;
  document.addEventListener("judged", () => (isTouched = true), { signal });
  return {
    keys,
    reopen: grid.open,
    arrive: () =>
      document.activeElement !== $("#query") &&
      grid.focusPhoto(grid.currentId() ?? (isSearch && first.photos[0]?.id), { scroll: false }),
    async refresh(photosChanged) {
      if (!photosChanged && !latest.words.length) return;
      const found = await fetchAll();
      const showAll = () => {
        isTouched = false;
        hide("offer");
        show(latest);
      };
      latest = found;
      const isAtWork = selection.size > 0 || (isSearch && (isTouched || isViewing()));
      if (!isAtWork) return grid.keepingPlace(showAll);
      const photos = isSearch
        ? merged(grid.shownPhotos().slice(0, grid.countSeen()), found.photos)
        : grid.shownPhotos();
      show(found, photos);
      if (
        photos.length === found.photos.length &&
        photos.every(({ id }, place) => id === found.photos[place].id)
      )
        hide("offer");
      else if (photosChanged) offer("The library has changed.", "Update", showAll);
      else offer("Verdicts learned.", "Sort again", showAll);
    },
  };
}

// No photo moves under the user's hand: those that were seen keep their places, and the rest are sorted anew.
function merged(seen, found) {
  const fresh = new Map(found.map((photo) => [photo.id, photo]));
  const lapsed = (photo) => (photo.source === "rejected" ? photo : { ...photo, source: "unlikely" });
  const kept = seen.map((photo) => fresh.get(photo.id) ?? lapsed(photo));
  for (const { id } of seen) fresh.delete(id);
  return [...kept, ...fresh.values()];
}

const teachLink = (word) =>
  element("a", { class: "button", href: link({ review: word }) }, "Teach this word");

function showHeading({ q, like, crop, topic, folder, date }, picture) {
  const parts = [q, topic && `Topic: ${topic}`, folder, date && dateName(date)].filter(Boolean);
  head(parts.join(" · ") || (like || picture ? "Like this picture" : "Photos"));
  $("#example").hidden = !like && !picture;
  if ($("#example").hidden) return;
  const shown = $("#example img");
  const [x1, y1, x2, y2] = (crop ?? "0,0,1,1").split(",").map(Number);
  URL.revokeObjectURL(shown.src);
  shown.src = picture ? URL.createObjectURL(new Blob([picture])) : pictureOf({ id: Number(like) });
  shown.style.clipPath = `inset(${[y1, 1 - x2, 1 - y2, x1].map((side) => `${100 * side}%`).join(" ")})`;
  $("#example a").href = q ? link({ q }) : "./";
}

function showSummary(state, { photos, total, withheld, answered }, isSearch) {
  const videos = photos.filter((photo) => "time" in photo).length;
  const isWhole = photos.length === total;
  const counted = isWhole ? countItems(total, videos) : count(total, "photo") + (videos ? " and videos" : "");
  const words = areByFacts(photos) ? [] : Object.keys(answered);
  const zeroShot = words.filter((word) => answered[word] === "stock");
  say(
    "all" in state ? "Every photo, best first." : counted + (isSearch ? " found." : ""),
    ...withheld.map((word) => ` “${word}” is too weak to predict, so only tagged photos count.`),
    zeroShot.length ? ` The zero-shot model answered for “${zeroShot.join("”, “")}”.` : "",
  );
  const start = Number(state.start ?? 0) + photos.length;
  const more = (change, text) => element("a", { class: "button", href: link({ ...state, ...change }) }, text);
  $("#end").replaceChildren(
    start < total
      ? more({ start }, `Show the next of ${count(total - start, "more photo")}`)
      : isSearch && !("all" in state) && !state.topic
        ? more({ all: "" }, "Show unlikely photos too")
        : !total && library.work
          ? "Photos appear here as they are indexed."
          : "",
  );
}

export function offerNearest({ unknown, nearest }) {
  const { q = "", ...rest } = address();
  const withWord = (word) =>
    q.replace(q.includes(`"${unknown}"`) ? `"${unknown}"` : unknown, () => quoted(word));
  say(
    `“${unknown}” is not a known word. Nearest:`,
    ...nearest.map((word) => element("a", { href: link({ ...rest, q: withWord(word) }) }, word)),
  );
}

// The browser turns the picture upright and shrinks it, so that little travels.
export async function searchByPicture(file) {
  if (!file) return;
  const picture = await createImageBitmap(file).catch(() => decodeOnServer(file));
  const scale = Math.min(1, UPLOAD_SIDE / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  go("./?picture", await (await canvas.convertToBlob({ type: "image/png" })).arrayBuffer());
}

// Most browsers cannot read HEIC, TIFF or a camera's RAW files.
async function decodeOnServer(file) {
  if (file.size > MAX_UPLOAD_MEGABYTES * 1e6)
    throw new Error(`${file.name} has more than ${MAX_UPLOAD_MEGABYTES} MB; save it as a JPEG first.`);
  const response = await request(link({ name: file.name }, "api/example"), { method: "POST", body: file });
  return createImageBitmap(await response.blob());
}

// A key says what is so, however often it is pressed. Only the buttons take a verdict back.
function judgeAndMove(fits, forMany) {
  if (selection.size) return $(forMany).click();
  if (!grid.currentId() || !grid.judgedWord()) return;
  judge([grid.currentId()], grid.judgedWord(), fits);
  grid.move(1, 0);
}

function lightButton() {
  const onclick = () => {
    grid.lightUp(!grid.isLitUp());
    made.ariaPressed = grid.isLitUp();
  };
  const made = button({ id: "light", "aria-pressed": grid.isLitUp(), onclick }, "Light up");
  return made;
}

const keys = {
  ArrowLeft: ({ shiftKey }) => grid.move(-1, 0, shiftKey),
  ArrowRight: ({ shiftKey }) => grid.move(1, 0, shiftKey),
  ArrowUp: ({ shiftKey }) => grid.move(0, -1, shiftKey),
  ArrowDown: ({ shiftKey }) => grid.move(0, 1, shiftKey),
  " ": ({ target, shiftKey }) => target.matches("#grid .photo") && grid.select(grid.focusedId(), shiftKey),
  "Ctrl a": () => $("#select-all").click(),
  Escape: selectNone,
  y: () => judgeAndMove(true, "#confirm-many"),
  n: () => judgeAndMove(false, "#reject-many"),
  m: () => grid.currentId() && searchLike(grid.currentId()),
  t: () => startTagging(grid.currentId()),
  h: () => $("#light")?.click(),
};
