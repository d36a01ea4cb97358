// One photo, large: its tags, the heat map of one of them, its details, and the choice of a part to search by.
// Whatever is drawn belongs to `shown`, and is cleared before another photo takes its place.

import { goToPhoto, leavePhoto, searchLike } from "./address.js";
import {
  $,
  announce,
  ask,
  button,
  dateName,
  describe,
  element,
  fileSize,
  link,
  on,
  pictureOf,
} from "./common.js";
import { library } from "./library.js";
import { tellError } from "./notices.js";
import { judge, verdictButtons } from "./verdicts.js";
import { clockOf, player, removePlayer } from "./videos.js";

const SWIPE_PIXELS = 50;
const viewer = $("#viewer");
const frame = $("#frame");
const outline = element("div", { id: "outline" });
let series = null; // { photos, asked: the words that they were found by, first: an id, opener: an element }
// { photo, details, isVisible, fault, word: the chosen one, version: of a file that has changed, isGone }
let shown = null;
let heatIsOn = true;

export const isViewing = () => shown !== null;

export function openViewer(photos, id, asked = []) {
  series = { photos, asked, first: id, opener: document.activeElement };
  viewer.hidden = false;
  $("#app").inert = true;
  viewer.focus({ preventScroll: true });
  show(photos.find((photo) => photo.id === id) ?? { id, file: "", shape: 1.5 });
}

export function closeViewer() {
  if (!shown) return;
  const { id } = shown.photo;
  shown = null;
  viewer.hidden = true;
  setPlaying(false);
  $("#app").inert = false;
  series.opener?.focus({ preventScroll: true });
  announce("closed", { id, hasMoved: id !== series.first });
}

function show(photo) {
  const own = (shown = { photo, word: series.asked[0] });
  own.seen = new Promise((resolve) => (own.markSeen = resolve));
  const place = series.photos.indexOf(photo);
  goToPhoto(photo.id);
  $("#previous").hidden = place <= 0;
  $("#next").hidden = place < 0 || place === series.photos.length - 1;
  $("#add").reset();
  setZoom(false);
  choosePart(false);
  frame.style.setProperty("--shape", photo.shape);
  frame.replaceChildren(layer(own, "small"), layer(own, "large"), outline);
  setPlaying(false);
  drawAll();
  own.loaded = loadDetails(own);
}

// A video opens at the frame that was found, with its heat map, and plays from there when it is asked to.
function setPlaying(isOn) {
  if ($("#player")) removePlayer($("#player"));
  const own = shown;
  const canPlay = Boolean(own && "time" in own.photo && !own.isGone);
  const onFailure = () => {
    setPlaying(false);
    tellError(new Error("This video cannot be played."));
  };
  if (isOn && canPlay) {
    setZoom(false);
    $("#window").after(player(own.photo, onFailure));
  }
  $("#play").hidden = !canPlay || isOn;
  $("#still").hidden = !canPlay || !isOn;
  $("#zoom").hidden = canPlay && isOn;
  if (own && document.activeElement.matches("body, [hidden]")) viewer.focus({ preventScroll: true });
}

// The small picture is there at once, and the large one covers it.
function layer(own, size) {
  const onload = ({ target }) => {
    if (own !== shown) return;
    frame.style.setProperty("--shape", target.naturalWidth / target.naturalHeight);
    if (own.isVisible) return;
    own.isVisible = true;
    own.markSeen();
    drawAll();
  };
  const onerror = ({ target }) => {
    target.remove();
    own.fault ??= "This photo cannot be read. Was it moved or deleted, or is its drive not mounted?";
    if (own === shown) drawAll();
  };
  const alt = size === "large" ? own.photo.file : "";
  return element("img", {
    id: size,
    src: pictureOf({ ...own.photo, stamp: own.version ?? own.photo.stamp }, size),
    alt,
    draggable: false,
    onload,
    onerror,
  });
}

async function loadDetails(own) {
  const turn = (own.turn = {});
  try {
    const [details] = await Promise.all([ask(`api/photos/${own.photo.id}`), checkFile(own)]);
    if (turn !== own.turn || JSON.stringify(details) === JSON.stringify(own.details)) return;
    const { stamp, shape, time, seconds } = details;
    if (own === shown && own.photo.stamp !== details.stamp && (own.photo.stamp || "time" in details))
      return show(Object.assign(own.photo, { stamp, shape, ...("time" in details && { time, seconds }) }));
    // Of the words of "a OR b", explain the one that this photo has.
    if (!own.details)
      own.word = details.tags.find(({ word }) => series.asked.includes(word))?.word ?? own.word;
    own.details = details;
    if (own.isVisible) own.fault = null;
  } catch (error) {
    if (own.details && error.status !== 404) return; // what is shown still holds
    if (error.status === 404) {
      own.details = null;
      showFile(own, { isGone: true });
    }
    own.fault = error.status === 404 ? "This photo is no longer in the library." : error.message;
  }
  if (own === shown) drawAll();
}

// The file may have been deleted or replaced since it was indexed, while the browser still has its old picture.
async function checkFile(own) {
  const { is_gone: isGone, version } = await ask(`api/photos/${own.photo.id}/file`);
  if (isGone !== Boolean(own.isGone) || version !== (own.version ?? null)) showFile(own, { isGone, version });
}

function showFile(own, { isGone, version }) {
  Object.assign(own, { isGone, version });
  if (own !== shown) return;
  setZoom(false);
  setPlaying(false);
  frame.replaceChildren(...(isGone ? [] : [layer(own, "large")]), outline);
  drawAll();
}

// What to say in place of the photo's tags, if anything.
function trouble() {
  const { details, isGone, version, fault } = shown;
  if (details && isGone) return "This file has been deleted, moved or replaced.";
  if (details && version) return "This file has changed. It gets new tags when it is indexed again.";
  return fault;
}

// A verdict is about what the user sees, so there is nothing to press until the photo and its tags are there.
const canJudge = () => Boolean(shown.details && shown.isVisible && !shown.isGone && !shown.version);

function drawAll() {
  $("#file").textContent = shown.details?.file ?? shown.photo.file;
  drawTags();
  drawHeat();
  drawDetails(shown.details);
}

function drawTags() {
  const focused = $("#tags :focus")?.getAttribute("aria-label");
  const tags = canJudge() ? [...shown.details.tags] : [];
  if (canJudge() && series.asked.includes(shown.word) && !tags.some(({ word }) => word === shown.word)) {
    const isPhrase = library.open && !library.words.includes(shown.word); // which a photo's tags never list
    tags.push({ word: shown.word, source: isPhrase ? "searched" : "unlikely", probability: null });
  }
  // The word that was searched for leads. Rows keep their places, so that the next click finds what it aimed at.
  if (tags.length) shown.order = [...new Set([...(shown.order ?? [shown.word]), ...tags.map(({ word }) => word)])];
  tags.sort((a, b) => shown.order.indexOf(a.word) - shown.order.indexOf(b.word));
  $("#tags").replaceChildren(...tags.map(tagRow));
  if (!focused) return;
  const again = [...$("#tags").querySelectorAll("button")].find(({ ariaLabel }) => ariaLabel === focused);
  (again ?? viewer).focus();
}

function tagRow({ word, source, probability }) {
  const choose = () => {
    heatIsOn = word !== shown.word || !heatIsOn;
    shown.word = word;
    setPlaying(false);
    drawAll();
  };
  return element(
    "li",
    { class: word === shown.word ? `${source} chosen` : source },
    button({ class: "word", "aria-label": `Show where ${word} is`, onclick: choose }, word),
    element("span", {}, describe(source, probability)),
    ...verdictButtons(shown.photo.id, word, source, shown.details.stamp),
  );
}

function drawHeat() {
  const { photo, word } = shown;
  const fault = trouble();
  const isWanted = heatIsOn && word && canJudge() && !fault;
  const source = isWanted ? link({ word, stamp: shown.details.stamp }, `photos/${photo.id}/heat`) : null;
  const hint = (text) => ($("#hint").textContent = text);
  if (source !== ($("#heat")?.getAttribute("src") ?? null)) {
    $("#heat")?.remove();
    const onerror = ({ target }) => target.isConnected && hint(`The heat map of “${word}” cannot be shown.`);
    if (source)
      outline.before(element("img", { id: "heat", src: source, alt: "", draggable: false, onerror }));
  }
  $("#hint").classList.toggle("failed", Boolean(fault));
  if (fault || !canJudge()) hint(fault ?? "Loading…");
  else if (source) hint(`Bright: where the model sees “${word}”.`);
  else hint(shown.details.tags.length ? "Choose a tag to see where it is." : "This photo has no tags yet.");
}

function drawDetails(details) {
  $("#date").replaceChildren();
  if (!details) return $("#details").replaceChildren();
  const { file, date, taken, width, height, seconds, bytes, camera } = details;
  const [day, time] = date.split(" ");
  const folder = file.split("/").slice(0, -1).join("/");
  const dayLink = element("a", { href: link({ date: day }) }, dateName(day));
  $("#date").append(taken ? "Taken " : "Changed ", dayLink, `, ${time.slice(0, 5)}`);
  const rows = [
    seconds && ["Length", clockOf(Math.round(seconds))],
    folder && ["Folder", element("a", { href: link({ folder }) }, folder)],
    ["Size", [width && `${width} × ${height}`, fileSize(bytes)].filter(Boolean).join(" · ")],
    camera.length && ["Camera", camera.join("\n")],
  ];
  $("#details").replaceChildren(
    ...rows
      .filter(Boolean)
      .flatMap(([name, ...value]) => [element("dt", {}, name), element("dd", {}, ...value)]),
  );
}

function step(by) {
  const place = series.photos.indexOf(shown.photo);
  if (place >= 0 && series.photos[place + by]) show(series.photos[place + by]);
}

// At full size, a pixel of the photo is one of the page, and the photo scrolls.
function setZoom(isOn) {
  const view = $("#window");
  $("#zoom").setAttribute("aria-pressed", isOn);
  view.classList.toggle("zoomed", isOn);
  if (!isOn) return;
  frame.style.setProperty("--width", `${shown.details?.width ?? 1600}px`);
  if (!$("#full")) ($("#heat") ?? outline).before(layer(shown, "full"));
  view.scrollTo((view.scrollWidth - view.clientWidth) / 2, (view.scrollHeight - view.clientHeight) / 2);
}

const isZoomed = () => $("#window").classList.contains("zoomed");

// A mouse may drag a box at any time; a finger only after "Like a part", since otherwise it swipes.
function choosePart(isOn) {
  $("#part").setAttribute("aria-pressed", isOn);
  frame.classList.toggle("choosing", isOn);
  outline.hidden = true;
  if (isOn) $("#hint").textContent = "Drag a box over the part to look for.";
}

function dragBox(down) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  const { id } = shown.photo;
  const share = (value) => Math.min(1, Math.max(0, value));
  const boxTo = ({ clientX, clientY }) => {
    const xs = [down.clientX, clientX].map((x) => share((x - left) / width));
    const ys = [down.clientY, clientY].map((y) => share((y - top) / height));
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  };
  frame.onpointermove = (move) => {
    const [x1, y1, x2, y2] = boxTo(move);
    outline.style.inset = [y1, 1 - x2, 1 - y2, x1].map((side) => `${100 * side}%`).join(" ");
    outline.hidden = false;
  };
  frame.onpointerup = (up) => {
    const box = boxTo(up);
    if (Math.min((box[2] - box[0]) * width, (box[3] - box[1]) * height) > 20) searchLike(id, box);
  };
}

frame.onpointerdown = (down) => {
  if (down.button) return;
  frame.setPointerCapture(down.pointerId);
  if (down.pointerType !== "touch" || frame.classList.contains("choosing")) return dragBox(down);
  frame.onpointerup = ({ clientX }) => {
    if (!isZoomed() && Math.abs(down.clientX - clientX) > SWIPE_PIXELS)
      step(Math.sign(down.clientX - clientX));
  };
};
frame.onlostpointercapture = () => {
  frame.onpointermove = frame.onpointerup = null;
  outline.hidden = true;
};

// A verdict that comes before the picture or its tags waits for them.
async function judgeShown(fits, text) {
  const own = shown;
  await Promise.all([own.seen, own.loaded]);
  if (own.isGone || own.version) throw new Error("Not saved: this file has changed since it was indexed.");
  if (own.details && (text ?? own.word)) await judge([own.photo.id], text ?? own.word, fits, own.details.stamp);
}

export const viewerKeys = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Escape: ({ repeat }) => repeat || leavePhoto(),
  y: () => judgeShown(true).catch(tellError),
  n: () => judgeShown(false).catch(tellError),
  m: () => searchLike(shown.photo.id),
  t: () => $("#new-tag").focus(),
  f: () => setZoom(!isZoomed()),
  p: () => setPlaying(!$("#player")),
  h: () => {
    heatIsOn = !heatIsOn;
    drawHeat();
  },
};

$("#previous").onclick = viewerKeys.ArrowLeft;
$("#next").onclick = viewerKeys.ArrowRight;
$("#more").onclick = viewerKeys.m;
$("#zoom").onclick = viewerKeys.f;
$("#play").onclick = viewerKeys.p;
$("#still").onclick = viewerKeys.p;
$("#part").onclick = () => {
  setPlaying(false);
  drawHeat();
  choosePart(!frame.classList.contains("choosing"));
};
$("#close").onclick = ({ detail }) => detail > 1 || leavePhoto();
$("#window").onclick = ({ target, detail }) => target.id === "window" && detail === 1 && leavePhoto();
$("#add").onsubmit = async (event) => {
  event.preventDefault();
  const [own, text] = [shown, $("#new-tag").value];
  event.target.reset();
  viewer.focus();
  await judgeShown(true, text).catch((error) => {
    if (own === shown) $("#new-tag").value ||= text; // to try again
    throw error;
  });
};
on("judged", ({ verdicts }) => verdicts.some(({ id }) => id === shown?.photo.id) && loadDetails(shown));
on("changed", () => shown && loadDetails(shown));
on("status", async () => {
  const own = shown;
  if (!own?.details || own.isChecking) return; // the server may have to read all of a long video
  own.isChecking = true;
  await checkFile(own).catch(() => {}); // "changed" or the banner tells of a failure
  own.isChecking = false;
});
