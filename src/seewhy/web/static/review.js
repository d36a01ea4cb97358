// The review queue: one question at a time, each about a photo and a word that may fit it.
// With `sample` in the address, it asks about a word's random matches, and then returns to the export dialog.

import { go } from "./address.js";
import { $, ask, button, count, element, icon, link, on, pictureOf, quoted } from "./common.js";
import { showExport } from "./exporting.js";
import { library } from "./library.js";
import { head, say } from "./notices.js";
import { judge } from "./verdicts.js";
import { openViewer } from "./viewer.js";

const AHEAD = 3; // questions kept ready, so that the next one never waits for the teaching
const LOOK_MILLISECONDS = 300; // an answer that comes sooner was meant for the photo before
const SAMPLE_ANSWERS = 10; // the fewest in one check of a word

export async function showReview({ review: word, sample }, signal) {
  const isSample = sample !== undefined;
  const [skipped, answered] = [[], []];
  let current = null; // { photo, word, since: when it could first be seen, isSaving }
  let ahead = [];
  let turn = null;
  const isSame = (a, b) => a.photo.id === b?.photo.id && a.word === b.word;

  async function fetchMore() {
    const own = (turn = {});
    const parameters = { word, count: AHEAD, skip: skipped.slice(-500), ...(isSample && { sample }) };
    const { questions, checked } = await ask(link(parameters, "api/questions"), { signal });
    if (own !== turn) return;
    if (isSample && (!questions.length || (checked && answered.length >= SAMPLE_ANSWERS))) {
      history.replaceState({ ...history.state, opened: true }, ""); // so that Back skips the finished check
      go(link({ corrections: "" }));
      return showExport();
    }
    ahead = questions.filter((one) => ![current, ...answered].some((other) => isSame(one, other)));
    for (const { photo } of ahead) new Image().src = pictureOf(photo, "large");
    if (!current) put(ahead.shift(), true);
  }

  function put(question, isLast = false) {
    current = question ? { photo: question.photo, word: question.word } : null;
    const purpose = isSample
      ? `About ${SAMPLE_ANSWERS} random matches will show how often the word is right.`
      : "Each answer teaches the word.";
    say(answered.length ? `${count(answered.length, "answer")} so far.` : purpose);
    const empty = isLast
      ? "There is nothing to ask yet. Tag a few photos, or name a group, and come back."
      : "Thinking…";
    $("#screen").replaceChildren(current ? card(current) : element("p", { class: "empty" }, empty));
  }

  function card(question) {
    const onload = () => (question.since = performance.now());
    const onerror = ({ target }) => target.replaceWith("This photo cannot be read.");
    const onclick = () => openViewer([question.photo], question.photo.id, [question.word]);
    const choice = (name, key, action, ...content) =>
      button(
        { class: name, onclick: ({ detail }) => detail > 1 || action() },
        ...content,
        element("kbd", {}, key),
      );
    return element(
      "div",
      { id: "question" },
      button(
        { class: "picture", onclick },
        element("img", {
          src: pictureOf(question.photo, "large"),
          alt: question.photo.file,
          onload,
          onerror,
        }),
      ),
      element(
        "h2",
        {},
        "Does ",
        element("a", { href: link({ q: quoted(question.word) }) }, question.word),
        " fit?",
      ),
      element(
        "div",
        { class: "row" },
        choice("no", "N", keys.n, icon("wrong"), "No"),
        choice("skip", "S", keys.s, "Skip"),
        choice("yes", "Y", keys.y, icon("right"), "Yes"),
      ),
    );
  }

  async function answer(fits) {
    const question = current;
    if (!question || question.isSaving || !(performance.now() - question.since > LOOK_MILLISECONDS)) return;
    question.isSaving = true;
    await judge([question.photo.id], question.word, fits).finally(() => (question.isSaving = false));
  }

  function skip() {
    if (!current) return;
    skipped.push(current.photo.id);
    ahead = ahead.filter(({ photo }) => photo.id !== current.photo.id);
    put(ahead.shift());
    return fetchMore();
  }

  // The queue moves on when a verdict is stored, and back when that is undone.
  function follow({ verdicts, undone }) {
    const isAbout = (question) => verdicts.some(({ id, word }) => isSame({ photo: { id }, word }, question));
    if (undone && isAbout(answered.at(-1))) {
      current = null;
      put(answered.pop());
    } else if (!undone && isAbout(current)) {
      answered.push(current);
      put(ahead.shift());
    }
    return fetchMore();
  }

  const keys = { y: () => answer(true), n: () => answer(false), s: skip, ArrowRight: skip };
  if (isSample) head(`Check “${word}”`);
  else head("Review", wordChooser(word));
  on("judged", follow, signal);
  await fetchMore();
  return { keys, refresh: () => current ?? fetchMore() };
}

function wordChooser(chosen) {
  const words = [...new Set([chosen, ...library.words])].filter(Boolean).sort((a, b) => a.localeCompare(b));
  const made = element(
    "select",
    { "aria-label": "The word to teach", onchange: ({ target }) => go(link({ review: target.value })) },
    element("option", { value: "" }, "All words"),
    ...words.map((word) => element("option", { value: word }, word)),
  );
  made.value = chosen;
  return made;
}
