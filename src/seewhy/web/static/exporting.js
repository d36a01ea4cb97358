// The export dialog. Keywords go into an archive for good, so it first shows what will be written.

import { $, ask, count, element, link, request, send } from "./common.js";
import { tellDone } from "./notices.js";

const ticked = () => [...document.querySelectorAll("#export-words :checked")].map(({ value }) => value);

export async function showExport() {
  $("#export-words").replaceChildren();
  $("#export-summary").textContent = "Measuring the model's words…";
  $("#export").showModal();
  const { words, unexported } = await ask("api/predictions");
  const verdicts = unexported
    ? `Your verdicts will change the sidecars of ${count(unexported, "photo")}.`
    : "There is nothing new to write: the sidecars agree with your verdicts.";
  const more = words.length ? " Tick any of the model's words to add, marked as machine-made." : "";
  $("#export-summary").textContent = verdicts + more;
  $("#export-words").replaceChildren(...words.map(wordRow));
}

function wordRow({ word, photos, checked, precision }) {
  const measure =
    precision === null ? "not checked" : `about ${Math.round(100 * precision)}% right, by ${checked} at random`;
  const box = element("input", { type: "checkbox", value: word });
  const href = link({ review: word, sample: "" });
  const check = element("a", { href, "aria-label": `Check ${word}`, onclick: () => $("#export").close() }, "Check");
  const figures = element("span", {}, `${count(photos, "photo")}, ${measure}`);
  return element("li", {}, element("label", {}, box, word, figures, check));
}

$("#export-xmp").onclick = async () => {
  tellDone("Writing sidecars…");
  const { photos, skipped } = await send("POST", "api/export", { predictions: ticked().length > 0 && ticked() });
  const done = `Wrote the sidecars of ${count(photos, "photo")}.`;
  if (skipped.length)
    throw new Error(`${done} ${count(skipped.length, "other")} failed, such as ${skipped[0]}`);
  tellDone(photos ? done : "The sidecars already say all this.");
};
$("#export-csv").onclick = async () => {
  const response = await request(link(ticked().map((word) => ["word", word]), "api/export"));
  element("a", { href: URL.createObjectURL(await response.blob()), download: "keywords.csv" }).click();
};
