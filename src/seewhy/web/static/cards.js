// @ts-check
// The cards of Topics and Browse: moving among them by the arrows, and finding the same one again after Back.

import { $, recall, remember } from "./common.js";

const CARD = "#screen .cover, #screen .shelf";

const allCards = () => /** @type {HTMLAnchorElement[]} */ ([...document.querySelectorAll(CARD)]);

const lastFocused = () => allCards().find(({ search }) => search === recall(`card ${history.state.key}`));

// Give the focus back to the card that had it last on this screen, unless something else has it now.
export function refocus() {
  if (document.activeElement?.matches("input, #actions *")) return;
  lastFocused()?.focus({ preventScroll: true });
}

/**
 * Move the focus from its card, or give it to the first card in view.
 * @param {(cards: HTMLElement[], from: HTMLElement) => HTMLElement | undefined} choose
 */
function move(choose) {
  const cards = allCards();
  const from = lastFocused();
  const to = from ? choose(cards, from) : cards.find((card) => card.getBoundingClientRect().top >= 0);
  to?.focus({ preventScroll: true });
  to?.scrollIntoView({ block: "nearest" });
}

/**
 * Of the first row among `cards` that is not that of `from`, the card that is nearest to its column.
 * @param {HTMLElement[]} cards in order of their distance from `from`
 * @param {HTMLElement} from
 */
function inNextRow(cards, from) {
  const top = cards.find(({ offsetTop }) => offsetTop !== from.offsetTop)?.offsetTop;
  const distance = (/** @type {HTMLElement} */ card) => Math.abs(card.offsetLeft - from.offsetLeft);
  const row = cards.filter(({ offsetTop }) => offsetTop === top);
  return row.sort((one, other) => distance(one) - distance(other))[0];
}

export const cardKeys = {
  ArrowLeft: () => move((cards, from) => cards[cards.indexOf(from) - 1]),
  ArrowRight: () => move((cards, from) => cards[cards.indexOf(from) + 1]),
  ArrowUp: () => move((cards, from) => inNextRow(cards.slice(0, cards.indexOf(from)).reverse(), from)),
  ArrowDown: () => move((cards, from) => inNextRow(cards.slice(cards.indexOf(from)), from)),
};

/** @param {Event} event */
function noteCard({ target }) {
  const element = /** @type {Element} */ (target);
  const card = element.closest(".cards > *");
  const anchor = card?.matches("a") ? card : card?.querySelector(".cover");
  if (anchor instanceof HTMLAnchorElement) remember(`card ${history.state.key}`, anchor.search);
}

$("#screen").addEventListener("focusin", noteCard);
$("#screen").addEventListener("click", noteCard); // Safari gives a link no focus when it is clicked
