// The selected photos, and the bar that tags, confirms or rejects them together.

import { $, announce } from "./common.js";
import { judge } from "./verdicts.js";

const bar = $("#selected");
const box = $("#many-tags");
export const selection = new Set(); // of ids
let searched = "";
let isPassing = false; // the selection is only there for a tag that is being typed

// The word that the bar starts with.
export function suggestWord(word = "") {
  searched = word;
}

export function setSelected(ids, isSelected) {
  if (!ids.length) return;
  for (const id of ids) selection[isSelected ? "add" : "delete"](id);
  if (bar.hidden) box.value = searched;
  bar.hidden = !selection.size;
  document.body.classList.toggle("selecting", selection.size > 0);
  $("#selected-count").textContent = `${selection.size.toLocaleString("en")} selected`;
  showVerb();
  announce("selected");
}

export const selectNone = () => setSelected([...selection], false);

// Type a tag for the selected photos, or else for the photo `id`.
export function startTagging(id) {
  isPassing = !selection.size;
  if (isPassing && id) setSelected([id], true);
  box.focus();
  box.select();
}

export function leaveTagging() {
  if (isPassing) selectNone();
  announce("tagged");
}

function showVerb() {
  $("#confirm-many").lastChild.textContent = searched && box.value === searched ? "Confirm" : "Tag";
}

box.oninput = showVerb;
bar.onsubmit = async (event) => {
  event.preventDefault();
  const [ids, text] = [[...selection], box.value];
  selectNone();
  announce("tagged"); // at once, so that the next key goes to the photos
  if (!ids.length) return;
  await judge(ids, text, event.submitter !== $("#reject-many")).catch((error) => {
    setSelected(ids, true); // to try again
    box.value = text;
    throw error;
  });
};
$("#select-none").onclick = selectNone;
