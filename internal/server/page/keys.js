// The names of keys. A key is named after what a US keyboard has in its place.

/** @import { Model } from "./api.js" */

/** @type {Record<string, string>} */
const punctuation = {
  Backquote: "`", Minus: "-", Equal: "=", BracketLeft: "[", BracketRight: "]", Backslash: "\\",
  Semicolon: ";", Quote: "'", Comma: ",", Period: ".", Slash: "/",
};

/** Each direction's letter, arrow and pad button. */
export const directions = {
  up: ["w", "arrowup", "pad_up"], left: ["a", "arrowleft", "pad_left"], down: ["s", "arrowdown", "pad_down"], right: ["d", "arrowright", "pad_right"],
};

/** In the order of MouseEvent.button. */
export const mouseButtons = ["mouse_left", "mouse_middle", "mouse_right"];

/** In the order of the standard gamepad mapping. */
export const padButtons = ["a", "b", "x", "y", "lb", "rb", "lt", "rt", "back", "start", "ls", "rs", "up", "down", "left", "right", "home"]
  .map((name) => `pad_${name}`);

/** @type {Record<string, string>} */
const legends = {
  arrowup: "↑", arrowleft: "←", arrowdown: "↓", arrowright: "→", control: "Ctrl", escape: "Esc",
  mouse_left: "Left click", mouse_middle: "Middle click", mouse_right: "Right click",
};

/** @param {string} code a KeyboardEvent's */
export function nameAt(code) {
  return punctuation[code] ?? code.replace(/^(Key|Digit)|(?<side>^(Shift|Control|Alt|Meta))(Left|Right)$/, "$<side>").toLowerCase();
}

/** Whether keyboards of different countries print different things there. Digits are always printed. @param {string} name */
export function variesByLayout(name) {
  return /^[a-z]$/.test(name) || Object.values(punctuation).includes(name);
}

/** @param {Model | null} model @param {string} name */
export function declares(model, name) {
  return model?.keys.some((key) => key.name === name) ?? false;
}

/** Whether the model turns by the mouse's motion. @param {Model | null} model */
export function takesLook(model) {
  return Boolean(model?.mouse || model?.needs.includes("camera"));
}

/** @param {Model | null} model @param {KeyboardEvent} event @returns {string | undefined} the model's key that this is */
export function keyFor(model, { code, key = "" }) {
  const typed = key === " " ? "space" : key.toLowerCase();
  const name = code ? nameAt(code) : typed;
  const letter = Object.values(directions).find(([, arrow]) => arrow === name)?.[0];
  const onNumpad = code.startsWith("Numpad") ? typed : "";
  // A name that no place has, such as "+" or "é", goes by what is typed.
  const placeless = variesByLayout(typed) || /^\d$/.test(typed) ? "" : typed;
  return [name, letter, onNumpad, placeless].find((candidate) => candidate && declares(model, candidate));
}

/** What to print on a key's button. @param {string} name @param {Record<string, string>} keyLabels */
export function legendOf(name, keyLabels) {
  if (padButtons.includes(name)) return `Pad ${name.length > 6 || name === "pad_up" ? name.slice(4) : name.slice(4).toUpperCase()}`;
  const printed = new Map(Object.entries({ ...legends, ...keyLabels })).get(name) ?? name;
  return printed === "ß" ? printed : printed.charAt(0).toUpperCase() + printed.slice(1);
}
