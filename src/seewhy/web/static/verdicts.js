// Storing verdicts and undoing them. They go to the server one after another, in the order that they were given.
// What it stored is announced as "judged": { verdicts: [{ id, word, source }], undone }.

import { $, announce, button, count, icon, on, recall, remember, send } from "./common.js";
import { library, lookSoon } from "./library.js";
import { tellDone } from "./notices.js";

const UNDO_STEPS = 100;
const DOUBLE_MILLISECONDS = 500;
let steps = null; // to undo: [{ text, before: verdicts }]
let queue = Promise.resolve();
let unsaved = 0;
let lastPress = {};

function inTurn(task) {
  const result = queue.then(task);
  document.body.classList.toggle("saving", ++unsaved > 0);
  queue = result.catch(() => {}).then(() => document.body.classList.toggle("saving", --unsaved > 0));
  // A promise of its own, so that a failure is shown even if the caller does not wait for it.
  return result.catch((error) => {
    error.message = `Not saved. ${error.message}`;
    throw error;
  });
}

// `text` is a word, or several as a user types them. `fits` is true, false, or null to take a verdict back.
// With the `stamp` of what was seen, the verdict is refused if the photo has changed since.
export const judge = (photos, text, fits, stamp) =>
  inTurn(async () => {
    const { before, verdicts } = await send("POST", "api/verdicts", { photos, word: text, fits, stamp });
    const words = [...new Set(verdicts.map(({ word }) => `“${word}”`))].join(", ");
    const isRejected = verdicts.some(({ source }) => source === "rejected"); // a mistyped tag leaves no trace
    const verb = fits ? "Confirmed" : isRejected ? "Rejected" : "Took back";
    const step = { text: `${verb} ${words} on ${count(photos.length, "photo")}`, before };
    if (before.some(([, , was]) => was !== fits)) setSteps([...(steps ?? []), step]);
    tellDone(step.text, "Undo", undo);
    tell(verdicts, false);
  });

export const undo = () =>
  inTurn(async () => {
    if (!steps?.length) return;
    const step = steps.at(-1);
    const { verdicts } = await send("PUT", "api/verdicts", step.before);
    setSteps(steps.slice(0, -1));
    tellDone(`Undone: ${step.text}`);
    tell(verdicts, true);
  });

function tell(verdicts, undone) {
  announce("judged", { verdicts, undone });
  lookSoon();
}

function setSteps(all) {
  steps = all.slice(-UNDO_STEPS);
  remember(`undo ${library.path}`, steps);
  $("#undo").disabled = !steps.length;
  $("#undo").title = steps.length ? `Undo: ${steps.at(-1).text}` : "Nothing to undo";
}

// The right and wrong buttons of a word. One that is pressed takes its verdict back, but not by a double click.
export function verdictButtons(id, word, source, stamp) {
  const press = async (event, name, fits) => {
    const what = `${id} ${word} ${name}`;
    const isRecent = lastPress.isSaving || event.timeStamp - lastPress.time < DOUBLE_MILLISECONDS;
    if (event.detail > 1 || (what === lastPress.what && isRecent)) return;
    const pressed = (lastPress = { what, time: event.timeStamp, isSaving: true });
    const { classList } = event.currentTarget;
    classList.add("waiting");
    await judge([id], word, fits, stamp).finally(() => {
      pressed.isSaving = false;
      classList.remove("waiting");
    });
  };
  const make = (name, fits, isPressed) =>
    button(
      {
        class: name,
        "aria-label": `${word} is ${name}`,
        "aria-pressed": isPressed,
        title: `${word} is ${name}`,
        onclick: (event) => press(event, name, isPressed ? null : fits),
      },
      icon(name),
    );
  return [make("right", true, source === "confirmed"), make("wrong", false, source === "rejected")];
}

$("#undo").onclick = undo;
on("changed", () => steps ?? setSteps(recall(`undo ${library.path}`) ?? []));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
