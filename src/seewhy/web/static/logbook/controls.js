// @ts-check
// The small parts that several screens are built of.

import { address, go } from "../address.js";
import { element, link } from "../common.js";

// A typed date is taken after this pause, since "1" is a day too on the way to "15".
const TYPING_MILLISECONDS = 700;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {...(Node | string)} words */
export const note = (...words) => element("p", { class: "note" }, ...words);

/** Sets an element's styles, which the page's security policy does not allow as an attribute.
 * @template {HTMLElement | SVGElement} T
 * @param {T} made
 * @param {Record<string, string | number>} properties */
export function styled(made, properties) {
  for (const [name, value] of Object.entries(properties)) made.style.setProperty(name, String(value));
  return made;
}

/** An SVG element.
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children */
export function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  made.append(...children);
  return made;
}

/** A link to this screen with some parts of its address changed. One that is undefined is taken out.
 * @param {Record<string, string | number | undefined>} changes */
export function linkWith(changes) {
  const parts = Object.entries({ ...address(), visit: undefined, ...changes });
  return link(parts.filter(([, value]) => value !== undefined));
}

/** @param {Record<string, string | number | undefined>} changes */
export const goWith = (changes) => go(linkWith(changes));

/** Links that stand side by side, of which one is the current one.
 * @param {string} label
 * @param {{ text: string, href: string, isCurrent: boolean }[]} choices */
export function segments(label, choices) {
  const links = choices.map(({ text, href, isCurrent }) => element("a", { href, ...(isCurrent && { "aria-current": true }) }, text));
  return element("div", { class: "segments", role: "group", "aria-label": label }, ...links);
}

/** A field for a date or a time of day, which can be typed or picked. `pick` gets a whole value, or "". */
export class DateField {
  /**
   * @param {"date" | "time"} type
   * @param {string} label
   * @param {(value: string) => void} pick
   */
  constructor(type, label, pick) {
    /** @type {HTMLInputElement} */
    this.element = element("input", { type, "aria-label": label, ...(type === "date" && { min: "1900-01-01", max: "9998-12-31" }) });
    this.shown = "";
    this.timer = 0;
    const settle = () => {
      clearTimeout(this.timer);
      this.timer = 0;
      if (!this.element.isConnected || !this.element.validity.valid || this.element.value === this.shown) return;
      this.shown = this.element.value;
      pick(this.shown);
    };
    this.element.addEventListener("input", () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(settle, TYPING_MILLISECONDS);
    });
    this.element.addEventListener("keydown", (event) => event.key === "Enter" && settle());
    this.element.addEventListener("blur", settle);
  }

  /** Shows a value, unless it is the one that was there when the owner began to type.
   * @param {string} value */
  show(value) {
    if (value === this.shown) return;
    this.shown = value;
    this.element.value = value;
  }
}
