// The screens that lead to photos: topics, and folders and dates.

import { cardKeys, refocus } from "./cards.js";
import { $, ask, button, count, dateName, element, link, on, pictureOf, quoted, send } from "./common.js";
import { library, lookSoon } from "./library.js";
import { head, say, tellDone } from "./notices.js";
import { countItems } from "./videos.js";

const WORDS_A_TOPIC = 12;
const POLL_MILLISECONDS = 400;
const AGAIN_MILLISECONDS = 7000; // a press so soon after an answer asks about the same photos
const cards = (items) => element("div", { class: "cards" }, ...items);
const thumbnail = (photo) => element("img", { src: pictureOf(photo), alt: "", loading: "lazy" });

// A screen of cards, which `draw` fills at first and whenever the photos change.
async function cardScreen(draw) {
  await draw();
  async function refresh(photosChanged) {
    if (!photosChanged) return;
    await draw();
    refocus();
  }
  return { keys: cardKeys, arrive: refocus, refresh };
}

export function showTopics() {
  head("Topics");
  let drawn = null;
  return cardScreen(() => {
    const now = JSON.stringify([library.topics, library.work ? null : library.photos]);
    if (now !== drawn) drawTopics(); // not for each new photo while indexing, since every card asks for its own
    drawn = now;
  });
}

function drawTopics() {
  say(`${count(library.topics.length, "topic")}: words that go with the same things in your photos`);
  $("#screen").replaceChildren(cards(library.topics.map(topicCard)));
}

function topicCard(all) {
  const words = all.slice(0, WORDS_A_TOPIC);
  const search = all.length > 1 ? { topic: words[0] } : { q: quoted(words[0]) };
  const cover = element("a", {
    class: "cover",
    href: link(search),
    "aria-label": `Topic: ${words.join(", ")}`,
  });
  cover.dataset.photos = link({ topic: words[0], count: 3 }, "api/search");
  inSight.observe(cover);
  const links = words.map((word) => element("a", { href: link({ q: quoted(word) }) }, word));
  return element("article", {}, cover, element("p", {}, ...links));
}

const inSight = new IntersectionObserver((entries) =>
  entries
    .filter((entry) => entry.isIntersecting)
    .forEach(async ({ target }) => {
      inSight.unobserve(target);
      target.append(...(await ask(target.dataset.photos)).photos.map(thumbnail));
    }),
);

// The folders within `browse`, and the months of its photos.
export function showShelves({ browse: folder }, signal) {
  const within = folder ? { folder } : {};
  const all = element("a", { class: "button", href: link(within) }, "All its photos");
  head(
    "Browse",
    ...(folder ? [all] : library.indexes ? [button({ onclick: indexAgain }, "Look for new photos")] : []),
  );
  return cardScreen(() => drawShelves(folder, within, signal));
}

async function drawShelves(folder, within, signal) {
  const { folders, months } = await ask(link(within, "api/shelves"), { signal });
  const levels = folder ? folder.split("/") : [];
  const crumb = (name, depth) =>
    element("a", { href: link({ browse: levels.slice(0, depth).join("/") }) }, name);
  say(element("span", { class: "crumbs" }, ...[library.folder, ...levels].map(crumb)));

  const folderCard = (shelf) =>
    shelfCard(
      shelf,
      shelf.name.split("/").at(-1),
      shelf.nested ? { browse: shelf.name } : { folder: shelf.name },
    );
  const monthCard = (shelf) => shelfCard(shelf, dateName(shelf.name), { ...within, date: shelf.name });
  const years = [...new Set(months.map(({ name }) => name.slice(0, 4)))];
  $("#screen").replaceChildren(
    ...(folders.length ? [element("h2", {}, "Folders"), cards(folders.map(folderCard))] : []),
    ...years.flatMap((year) => [
      element("h2", {}, element("a", { href: link({ ...within, date: year }) }, year)),
      cards(months.filter(({ name }) => name.startsWith(year)).map(monthCard)),
    ]),
  );
}

const shelfCard = ({ total, videos, cover }, title, target) =>
  element(
    "a",
    { class: "shelf", href: link(target) },
    thumbnail(cover),
    element("strong", {}, title),
    element("span", {}, countItems(total, videos)),
  );

// The server counts all that it has read, moved and dropped. The user is told what they have not heard of yet.
let known = null; // those counts at the answer before, or when the page first saw the server idle
let answer = null; // { changed, time } of the last answer
on("status", ({ work, changed }) => (known ??= work ? null : changed));

async function indexAgain() {
  if (answer && Date.now() - answer.time > AGAIN_MILLISECONDS) known = answer.changed;
  const before = known ?? { read: 0, moved: 0, dropped: 0 };
  await send("POST", "api/index");
  tellDone("Looking for new, moved and changed photos.");
  lookSoon();
  let status;
  do {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    status = await ask("api/status");
  } while (status.work);
  lookSoon();
  if (status.failure) return; // the banner says why
  answer = { changed: status.changed, time: Date.now() };
  // After a restart of the server, its counts begin again.
  const [read, moved, dropped] = ["read", "moved", "dropped"].map((key) =>
    Math.max(0, status.changed[key] - before[key]),
  );
  const what = `${read} new or changed, ${moved} moved, ${dropped} gone.`;
  tellDone(read + moved + dropped ? what : "There are no new photos.");
}
