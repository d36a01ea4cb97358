// Showing the screen that the address names, keeping it up to date, and passing keys on to it.
// A screen is `show(address, signal)`. It may return its `keys`, and how to `arrive`, `refresh` and `reopen` a photo.

import { address, go } from "./address.js";
import { showShelves, showTopics } from "./browsing.js";
import { $, button, link, on, recall, remember } from "./common.js";
import "./completion.js";
import { showPhotos } from "./grid.js";
import { follow, library } from "./library.js";
import { head, hide, offer, say } from "./notices.js";
import { offerNearest, searchByPicture, showResults } from "./results.js";
import { showReview } from "./review.js";
import { leaveTagging } from "./selection.js";
import { showCopies, showCorrections, showGroups } from "./tidying.js";
import { undo } from "./verdicts.js";
import { closeViewer, isViewing, openViewer, viewerKeys } from "./viewer.js";

const SCREENS = {
  topics: showTopics,
  browse: showShelves,
  review: showReview,
  groups: showGroups,
  copies: showCopies,
  corrections: showCorrections,
};
let current = null; // { key, controller, screen, hasFailed, isRefreshing, pending }

function rememberPlace() {
  if (current?.screen) remember(`place ${current.key}`, scrollY);
}

async function render() {
  const { photo, ...state } = address();
  const name = Object.keys(SCREENS).find((key) => key in state);
  rememberPlace();
  current?.controller.abort();
  const own = (current = { key: history.state.key, controller: new AbortController() });
  closeViewer();
  clear(state, name);
  try {
    const screen = await (SCREENS[name] ?? showResults)(state, own.controller.signal);
    if (own !== current) return;
    own.screen = screen ?? {};
  } catch (error) {
    if (own === current) showFailure(error);
    return;
  }
  scrollTo(0, recall(`place ${own.key}`) ?? 0);
  own.screen.arrive?.();
  followPhoto();
  refresh();
}

function clear(state, name) {
  if (document.activeElement !== $("#query")) $("#query").value = state.q ?? "";
  document.title = [state.q, library.name, "seewhy"].filter(Boolean).join(" · ");
  for (const tab of document.querySelectorAll("nav > a"))
    tab.ariaCurrent = tab.search.slice(1) === (name ?? "") ? "page" : null;
  for (const part of ["#screen", "#end"]) $(part).replaceChildren();
  hide("example", "offer");
  showPhotos([]);
  head("");
  say("Loading…");
}

function showFailure(error) {
  current.hasFailed = true;
  if (error.nearest?.length && address().q) offerNearest(error);
  else say(error.message, ...(error.status < 500 ? [] : [button({ onclick: render }, "Try again")]));
  if (error instanceof TypeError) throw error;
}

function followPhoto() {
  const id = Number(address().photo);
  if (!id) closeViewer();
  else if (current.screen?.reopen) current.screen.reopen(id);
  else openViewer([], id);
}

// One refresh at a time, and none is lost: a change that comes meanwhile is pending.
async function refresh() {
  const own = current;
  while (own === current && own.pending && own.screen && !own.isRefreshing) {
    const { photos } = own.pending;
    [own.pending, own.isRefreshing] = [null, true];
    try {
      if (own.screen.refresh) await own.screen.refresh(photos);
      else if (photos && !$("#screen img") && !isViewing()) render();
      else if (photos) offer("The library has changed.", "Update", render);
    } catch (error) {
      if (own === current) offer("These results are out of date.", "Update", render);
    } finally {
      own.isRefreshing = false;
    }
  }
}

on("moved", () => {
  if (history.state.key === current?.key) return followPhoto();
  hide("error"); // it was about the screen before
  render();
});
on("changed", ({ photos }) => {
  if (!current) return;
  current.pending = { photos: photos || current.pending?.photos };
  if (current.hasFailed) render();
  else refresh();
});
addEventListener("pagehide", rememberPlace);

const everywhere = { z: undo, "Ctrl z": undo, "?": () => $("#keys").showModal() };

// An action that returns false leaves its key to the browser.
document.addEventListener("keydown", (event) => {
  const { key = "", target } = event;
  if (event.altKey || event.isComposing || $("dialog[open]")) return;
  if (target.matches("input, select") && !(target === $("#query") && key === "ArrowDown")) {
    if (key === "Escape" && target === $("#many-tags")) leaveTagging();
    else if (key === "Escape" && target !== $("#query")) isViewing() ? $("#viewer").focus() : target.blur();
    return;
  }
  const name = (event.ctrlKey || event.metaKey ? "Ctrl " : "") + (key.length === 1 ? key.toLowerCase() : key);
  const keys = isViewing() ? viewerKeys : { "/": () => $("#query").select(), ...current?.screen?.keys };
  const action = keys[name] ?? everywhere[name];
  const isHeld = event.repeat && key.length === 1; // a key that is held down gives one verdict
  if (action && (isHeld || action(event) !== false)) event.preventDefault();
});
document.addEventListener(
  "keyup",
  (event) => event.key === " " && event.target.matches("#grid .photo") && event.preventDefault(),
);

$("#search").onsubmit = (event) => {
  event.preventDefault();
  const kept = Object.entries(address()).filter(([key]) =>
    ["like", "crop", "picture", "folder", "date"].includes(key),
  );
  const { browse } = address();
  $("#query").blur();
  go(link({ ...(browse && { folder: browse }), ...Object.fromEntries(kept), q: $("#query").value.trim() }));
};
$("#show-keys").onclick = everywhere["?"];
$("#by-picture").onclick = () => $("#upload").click();
$("#upload").onchange = ({ target }) => searchByPicture(target.files[0]).finally(() => (target.value = ""));
document.addEventListener("paste", (event) => searchByPicture(event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  searchByPicture(event.dataTransfer.files[0]);
});

follow().then(render);
