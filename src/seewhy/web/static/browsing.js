// The screens that lead to photos: topics, and folders and dates.

import { $, ask, button, count, dateName, element, link, on, pictureOf, quoted, send } from "./common.js";
import { library, lookSoon } from "./library.js";
import { head, say, tellDone } from "./notices.js";

const WORDS_A_TOPIC = 12;
const cards = (items) => element("div", { class: "cards" }, ...items);
const thumbnail = (photo) => element("img", { src: pictureOf(photo), alt: "", loading: "lazy" });

export function showTopics() {
  head("Topics");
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
export async function showShelves({ browse: folder }, signal) {
  const within = folder ? { folder } : {};
  const all = element("a", { class: "button", href: link(within) }, "All its photos");
  head(
    "Browse",
    ...(folder ? [all] : library.indexes ? [button({ onclick: indexAgain }, "Look for new photos")] : []),
  );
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

const shelfCard = ({ total, cover }, title, target) =>
  element(
    "a",
    { class: "shelf", href: link(target) },
    thumbnail(cover),
    element("strong", {}, title),
    element("span", {}, count(total, "photo")),
  );

async function indexAgain() {
  await send("POST", "api/index");
  tellDone("Looking for new, moved and changed photos.");
  const waiting = new AbortController();
  const tell = ({ work, changed }) => {
    if (work) return;
    waiting.abort();
    if (!changed) return; // it failed, and the banner says why
    const { read, moved, dropped } = changed;
    const what = `${read} new or changed, ${moved} moved, ${dropped} gone.`;
    tellDone(read + moved + dropped ? what : "There are no new photos.");
  };
  on("status", tell, waiting.signal);
  lookSoon();
}
