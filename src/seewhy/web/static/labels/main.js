// @ts-check
// The teacher's boxes, each with a choice of verdicts. A verdict is an index: the classes, "unsure", "no".

import { ask, element, send } from "../common.js";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const sections = /** @type {HTMLElement} */ (document.querySelector("main"));
const saveButton = /** @type {HTMLButtonElement} */ (
	document.querySelector("footer button")
);
const status = /** @type {HTMLElement} */ (
	document.querySelector("[role=status]")
);

/**
 * @param {number} box
 * @param {number} verdict
 * @param {string[]} choices
 */
function card(box, verdict, choices) {
	const labels = choices.map((choice, value) => {
		const input = element("input", { type: "radio", name: `box${box}`, value });
		input.checked = value === verdict;
		return element("label", {}, input, choice);
	});
	const picture = element("img", {
		loading: "lazy",
		src: `boxes/${box}`,
		alt: `Box ${box + 1}`,
	});
	return element(
		"fieldset",
		{ "aria-label": `Box ${box + 1}` },
		picture,
		...labels,
	);
}

/** @param {number} count */
async function save(count) {
	const chosen = new FormData(form);
	const verdicts = Array.from({ length: count }, (_, box) =>
		Number(chosen.get(`box${box}`)),
	);
	await send("POST", "api/verdicts", verdicts);
	saveButton.disabled = true;
	sections.inert = true;
	status.textContent =
		"Saved. Training goes on in the terminal, and you can close this page.";
}

/** @param {Error} error */
function showError(error) {
	status.textContent = error.message;
}

async function start() {
	/** @type {{classes: string[], verdicts: number[]}} */
	const { classes, verdicts } = await ask("api/boxes");
	const choices = [...classes, "unsure", "no"];
	const titles = [
		...classes.map((name) => `Labelled as “${name}”`),
		"In doubt",
		"Rejected",
	];
	titles.forEach((title, shown) => {
		const cards = verdicts.flatMap((verdict, box) =>
			verdict === shown ? [card(box, verdict, choices)] : [],
		);
		sections.append(
			element("h2", {}, `${title}: ${cards.length}`),
			element("div", {}, ...cards),
		);
	});
	form.addEventListener("submit", (event) => {
		event.preventDefault();
		save(verdicts.length).catch(showError);
	});
	saveButton.disabled = false;
}

start().catch(showError);
