// What the page knows of its library, kept up to date while indexing, teaching or another program changes it.

import { $, announce, ask, count, element, send } from "./common.js";

const BUSY_MILLISECONDS = 700;
const IDLE_MILLISECONDS = 2500;
const PICTURE_TRIES = 3;
export const library = { name: "", words: [], names: [], learned: [], topics: [], work: null };
let revision = null;
let wake = () => {};

// Look for changes now, as after a verdict.
export const lookSoon = () => setTimeout(() => wake(), 300);

export async function follow() {
  let isBusy = await look().catch(showFailure);
  (async () => {
    for (;;) {
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, isBusy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
      });
      if (!document.hidden) isBusy = await look().catch(showFailure);
    }
  })();
}

// Announces "changed" with `photos` true if the photos or the model may have, and false for verdicts alone.
async function look() {
  const status = await ask("api/status");
  const photos = status.photos !== revision?.photos;
  const hasEnded = library.work && !status.work;
  library.work = status.work;
  showWork(status);
  showPicturesAgain();
  announce("status", status);
  if (photos || hasEnded || (status.verdicts !== revision.verdicts && !status.teaching)) {
    const latest = await ask("api/library");
    if (library.path && library.path !== latest.path) location.reload(); // its ids mean other photos
    Object.assign(library, latest);
    showLibrary();
    revision = status;
    announce("changed", { photos });
  }
  return Boolean(status.work) || status.teaching;
}

// Pictures that failed while the server was away are asked for again, a few times each.
function showPicturesAgain() {
  for (const picture of document.querySelectorAll("img[src]")) {
    const tries = Number(picture.dataset.tries ?? 0);
    if (!picture.complete || picture.naturalWidth || tries >= PICTURE_TRIES) continue;
    picture.dataset.tries = tries + 1;
    picture.src = picture.getAttribute("src");
  }
}

function showLibrary() {
  for (const place of document.querySelectorAll(".library-path")) place.textContent = library.path;
  $(".photo-folder").textContent = library.folder;
  $("#words").replaceChildren(...library.words.map((word) => element("option", { value: word })));
}

function showWork({ work, failure, skipped, missing }) {
  const amount = work?.total
    ? `: ${work.done.toLocaleString("en")} of ${work.total.toLocaleString("en")}`
    : "…";
  const left = work?.seconds > 60 ? `, about ${count(Math.round(work.seconds / 60), "minute")} left in this step` : "";
  $("#prune").hidden = !missing;
  const lost = skipped ? `${count(skipped, "file")} could not be read; the terminal names them.` : "";
  showBanner(failure ?? (work ? work.what + amount + left : lost), Boolean(failure));
  const bar = $("#work progress");
  bar.hidden = !work;
  if (work?.total) bar.value = work.done / work.total;
  else bar.removeAttribute("value");
}

function showFailure(error) {
  showBanner(error.message, true);
  $("#work progress").hidden = true;
  revision = null; // whatever answers next may be another server
}

function showBanner(text, hasFailed) {
  $("#work").hidden = !text;
  $("#work").classList.toggle("failed", hasFailed);
  $("#work p").textContent = text;
}

$("#prune").onclick = () => send("POST", "api/index", { prune: true }).then(lookSoon);
