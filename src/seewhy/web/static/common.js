// Asking the server, and building elements. Text only ever enters the page as text nodes.

export const $ = (selector) => document.querySelector(selector);

export function element(name, attributes = {}, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) made.addEventListener(key.slice(2), value);
    else made.setAttribute(key, value);
  }
  made.append(...children);
  return made;
}

// The server's answer. A refusal is thrown, with whatever the server said about it.
export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The library does not answer. Is `seewhy words serve` still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), answer);
  return answer;
}

export const link = (parameters) => `/?${new URLSearchParams(parameters)}`;

// A word as it must be typed in a query.
export const quoted = (word) =>
  /^-|[\s(),"]|^(AND|OR|NOT)$/.test(word) ? `"${word.replaceAll('"', '""')}"` : word;

export const describe = (source, probability) =>
  ({ own: "tagged", confirmed: "right", rejected: "wrong" })[source] ??
  `${Math.min(99, Math.round(100 * probability))}%`;

// Store a verdict (true, false, or null for none), and tell every part of the page that shows the photo.
export async function judge(id, word, fits) {
  const photo = await ask(`/api/photos/${id}`, {
    method: "PATCH",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ word, fits }),
  });
  document.dispatchEvent(new CustomEvent("judged", { detail: { id, ...photo } }));
}

// The right and wrong buttons of a word. One that is pressed takes its verdict back.
export function verdictButtons(id, word, source) {
  const button = (name, sign, fits, pressed) =>
    element(
      "button",
      {
        type: "button",
        class: name,
        "aria-label": `${word} is ${name}`,
        "aria-pressed": pressed,
        title: `${word} is ${name}`,
        onclick: () => judge(id, word, pressed ? null : fits),
      },
      sign,
    );
  return [
    button("right", "✓", true, source === "confirmed"),
    button("wrong", "✗", false, source === "rejected"),
  ];
}
