// The model's keys as buttons: under the picture, and over it on a touch screen.

import { create, show } from "./dom.js";
import { declares, directions, legendOf } from "./keys.js";

/** @import { Key, Model } from "./api.js" */
/** @import { State } from "./state.js" */

// Keys that sit together on a keyboard are drawn so, row by row.
const clusters = [
  [["q", "w", "e"], ["a", "s", "d"]],
  [["u", "i", "o"], ["j", "k", "l"]],
  [["", "arrowup"], ["arrowleft", "arrowdown", "arrowright"]],
];
const cameraTurns = ["i", "j", "k", "l"];

/** @param {Key} key */
function keycap({ name, label }) {
  const cap = create("button", { type: "button", className: "key", tabIndex: -1 }, create("kbd"), create("small", {}, label === name ? "" : label));
  cap.dataset.key = name;
  return cap;
}

/** @param {Key[]} keys */
export function keyboardCaps(keys) {
  const rest = new Map(keys.map((key) => [key.name, keycap(key)]));
  const groups = clusters.map((rows) => {
    const group = create("div", { className: "cluster" });
    // One or two keys of a cluster would only leave holes.
    if (rows.flat().filter((name) => rest.has(name)).length < 3) return group;
    rows.forEach((names, row) => names.forEach((name, column) => {
      const cap = rest.get(name);
      if (!cap) return;
      cap.style.gridArea = `${row + 1} / ${column + 1}`;
      group.append(cap);
      rest.delete(name);
    }));
    return group;
  });
  return [...groups, create("div", { className: "cluster loose" }, ...rest.values())].filter((group) => group.hasChildNodes());
}

/** The key that the touch stick holds in each direction. @param {Model | null} model @returns {Record<string, string | undefined>} */
export function stickKeys(model) {
  const ways = Object.entries(directions);
  const set = [0, 1, 2].find((i) => ways.some(([, names]) => declares(model, names[i]))) ?? 0;
  return Object.fromEntries(ways.map(([way, names]) => [way, declares(model, names[set]) ? names[set] : undefined]));
}

/** Buttons for the keys that neither the stick nor a drag stands for. @param {Model | null} model */
export function touchCaps(model) {
  const covered = [...Object.values(stickKeys(model)), ...(model?.needs.includes("camera") ? cameraTurns : [])];
  return (model?.keys ?? []).filter(({ name }) => !covered.includes(name)).map(keycap);
}

/** @param {Element} parent @param {State} state */
export function drawCaps(parent, { held, keyLabels }) {
  for (const cap of parent.querySelectorAll("button")) {
    const name = cap.dataset.key ?? "";
    show(cap, { ariaPressed: String(held.includes(name)) });
    show(cap.children[0], { textContent: legendOf(name, keyLabels) });
  }
}
