// One photo, large: its tags, the heat map of one of them, and the choice of a part to search by.

import { $, ask, describe, element, judge, verdictButtons } from "./common.js";
import { focusPhoto, neighbour } from "./grid.js";

const dialog = $("#viewer");
const frame = $("#frame");
let learned = new Set();
let searchLike = null;
let shown = null; // { id, tags, asked: the search's words, word: the chosen one }
let heatIsOn = true;

export function setUpViewer(learnedWords, onSearchLike) {
  [learned, searchLike] = [new Set(learnedWords), onSearchLike];
}

export async function openViewer({ id, file }, asked) {
  const photo = (shown = { id, asked, tags: [], word: asked[0] });
  $("#file").textContent = $("#large").alt = file;
  $("#large").src = `/photos/${id}/large`;
  choosePart(false);
  if (!dialog.open) dialog.showModal();
  drawHeat();
  photo.tags = (await ask(`/api/photos/${id}`)).tags;
  if (photo !== shown) return;
  // Of the words of "a OR b", explain the one that this photo has.
  photo.word = photo.tags.find(({ word }) => asked.includes(word))?.word ?? photo.word;
  drawTags();
  drawHeat();
}

function drawTags() {
  const focused = $("#tags :focus")?.getAttribute("aria-label");
  const unlisted = shown.asked.filter(
    (word) => word === shown.word && !shown.tags.some((tag) => tag.word === word),
  );
  const tags = [...shown.tags, ...unlisted.map((word) => ({ word, source: "unlikely" }))];
  $("#tags").replaceChildren(
    ...tags.map(({ word, source, probability }) =>
      element(
        "li",
        { class: word === shown.word ? `${source} chosen` : source },
        element(
          "button",
          {
            type: "button",
            class: "word",
            "aria-label": `Show where ${word} is`,
            onclick: () => {
              heatIsOn = word !== shown.word || !heatIsOn;
              shown.word = word;
              drawTags();
              drawHeat();
            },
          },
          word,
        ),
        element("span", {}, source === "unlikely" ? source : describe(source, probability)),
        ...verdictButtons(shown.id, word, source),
      ),
    ),
  );
  [...$("#tags").querySelectorAll("button")]
    .find((button) => button.getAttribute("aria-label") === focused)
    ?.focus();
}

function drawHeat() {
  const { id, word } = shown;
  const heat = $("#heat");
  const source = heatIsOn && learned.has(word) ? `/photos/${id}/heat?${new URLSearchParams({ word })}` : null;
  if (source !== heat.getAttribute("src")) {
    heat.hidden = true;
    if (source) heat.src = source;
    else heat.removeAttribute("src");
  }
  $("#hint").textContent = source
    ? `Bright: where the model sees “${word}”.`
    : word && heatIsOn
      ? `“${word}” has not been learned yet, so it has no heat map.`
      : "Choose a tag to see where it is.";
}

async function step(by) {
  const photo = await neighbour(shown.id, by);
  if (photo) await openViewer(photo, shown.asked);
}

// A mouse may drag at any time; a finger only after "Like a part", or it could not scroll.
function choosePart(on) {
  $("#part").setAttribute("aria-pressed", on);
  frame.classList.toggle("choosing", on);
  $("#selection").hidden = true;
  if (on) $("#hint").textContent = "Drag a box over the part to look for.";
}

frame.addEventListener("pointerdown", (down) => {
  if (down.button || (down.pointerType === "touch" && !frame.classList.contains("choosing"))) return;
  const { left, top, width, height } = frame.getBoundingClientRect();
  const share = (value) => Math.min(1, Math.max(0, value));
  const boxTo = ({ clientX, clientY }) => {
    const xs = [down.clientX, clientX].map((x) => share((x - left) / width));
    const ys = [down.clientY, clientY].map((y) => share((y - top) / height));
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  };
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = (move) => {
    const [x1, y1, x2, y2] = boxTo(move);
    $("#selection").style.inset = [y1, 1 - x2, 1 - y2, x1].map((side) => `${100 * side}%`).join(" ");
    $("#selection").hidden = false;
  };
  frame.onpointerup = (up) => {
    const box = boxTo(up);
    frame.onpointermove = frame.onpointerup = null;
    $("#selection").hidden = true;
    if (Math.min((box[2] - box[0]) * width, (box[3] - box[1]) * height) > 20) searchLike(shown.id, box);
  };
});

export const viewerKeys = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  y: () => $("#tags .chosen .right")?.click(),
  n: () => $("#tags .chosen .wrong")?.click(),
  m: () => searchLike(shown.id),
  t: () => $("#new-tag").focus(),
  h: () => {
    heatIsOn = !heatIsOn;
    drawHeat();
  },
};

$("#previous").onclick = viewerKeys.ArrowLeft;
$("#next").onclick = viewerKeys.ArrowRight;
$("#more").onclick = viewerKeys.m;
$("#part").onclick = () => {
  drawHeat();
  choosePart(!frame.classList.contains("choosing"));
};
$("#close").onclick = () => dialog.close();
$("#stage").onclick = ({ target }) => target.id === "stage" && dialog.close();
$("#heat").onload = ({ target }) => {
  target.hidden = false;
};
$("#large").onload = ({ target }) =>
  frame.style.setProperty("--shape", target.naturalWidth / target.naturalHeight);
$("#large").onerror = () => {
  $("#hint").textContent = "This photo cannot be read. Is its drive mounted?";
};
$("#add").onsubmit = async (event) => {
  event.preventDefault();
  const word = $("#new-tag").value;
  event.target.reset();
  $("#close").focus();
  await judge(shown.id, word, true);
};
dialog.onclose = () => focusPhoto(shown.id);
document.addEventListener("judged", ({ detail: { id, tags } }) => {
  if (id !== shown?.id) return;
  shown.tags = tags;
  drawTags();
});
