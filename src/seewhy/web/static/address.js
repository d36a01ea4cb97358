// The page's state is its address, so that Back, reloading and bookmarks work. An entry of the history also
// holds a `key`, which names its screen, and the `picture` from outside the library that it searches by.

import { announce, link } from "./common.js";

export const address = () => Object.fromEntries(new URLSearchParams(location.search));

const newKey = () => Math.random().toString(36).slice(2);

// Another screen. It takes the place of an open photo's entry, so that Back leads to where that was opened.
export function go(url, picture = history.state?.picture) {
  const state = { key: newKey(), picture: new URL(url, location).searchParams.has("picture") && picture };
  history[history.state?.opened ? "replaceState" : "pushState"](state, "", url);
  announce("moved");
}

// A photo opens over its screen, in an entry of its own, so that Back closes it.
export function goToPhoto(id) {
  const url = link({ ...address(), photo: id });
  if ("photo" in address()) history.replaceState(history.state, "", url);
  else history.pushState({ ...history.state, opened: true }, "", url);
}

export function leavePhoto() {
  const { photo, ...rest } = address();
  if (history.state.opened) return history.back();
  history.replaceState(history.state, "", link(rest));
  announce("moved");
}

export const searchLike = (id, box) =>
  go(link({ like: id, ...(box && { crop: box.map((side) => side.toFixed(3)) }) }));

function arrive() {
  if (!history.state?.key) history.replaceState({ key: newKey() }, "");
}

// The server has turned the token into a cookie, so it need not stay on show.
const { token, ...untokened } = address();
if (token) history.replaceState(history.state, "", link(untokened).replace(/\?$/, ""));

history.scrollRestoration = "manual";
arrive();
addEventListener("popstate", () => {
  arrive();
  announce("moved");
});
document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]:not([download])");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.href);
});
