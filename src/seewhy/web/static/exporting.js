// The export dialog. Keywords go into an archive for good, so it first shows what will be written.

import { $, ask, count, element, link, request, send } from "./common.js";
import { tellDone } from "./notices.js";

const ticked = () => [...document.querySelectorAll("#export-words :checked")].map(({ value }) => value);

export async function showExport() {
  $("#export-words").replaceChildren();
  $("#export-summary").textContent = "Measuring the model's words…";
  $("#export").showModal();
  const { words, verdicts } = await ask("/api/predictions");
  const more = words.length ? " Tick any of the model's words to add, marked as machine-made." : "";
  $("#export-summary").textContent = `${count(verdicts, "verdict")} will be written.${more}`;
  $("#export-words").replaceChildren(...words.map(wordRow));
}

function wordRow({ word, photos, checked, precision }) {
  const measure = checked ? `about ${Math.round(100 * precision)}% right, by ${checked} of yours` : "not checked";
  const box = element("input", { type: "checkbox", value: word });
  return element("li", {}, element("label", {}, box, word, element("span", {}, `${count(photos, "photo")}, ${measure}`)));
}

$("#export-xmp").onclick = async () => {
  tellDone("Writing sidecars…");
  const { photos, skipped } = await send("POST", "/api/export", { predictions: ticked().length > 0 && ticked() });
  const done = `Wrote the sidecars of ${count(photos, "photo")}.`;
  if (skipped.length)
    throw new Error(`${done} ${count(skipped.length, "other")} failed, such as ${skipped[0]}`);
  tellDone(photos ? done : "The sidecars already say all this.");
};
$("#export-csv").onclick = async () => {
  const response = await request(link(ticked().map((word) => ["word", word]), "/api/export"));
  element("a", { href: URL.createObjectURL(await response.blob()), download: "keywords.csv" }).click();
};
