// The model's keys: on screen, on the keyboard, and which of them are held.

import { byId, create } from "./dom.js";

/** @import { Key } from "./api.js" */

const aliases = new Map([["arrowup", "w"], ["arrowleft", "a"], ["arrowdown", "s"], ["arrowright", "d"], [" ", "space"]]);
// Keys that sit together on a keyboard are drawn so, row by row.
const clusters = [["qwe", "asd"], ["uio", "jkl"]];

export class Keyboard {
  /** What is pressed (a physical key or a finger) and the model's key that it holds. @type {Map<string, string>} */
  #pressed = new Map();
  /** @type {Map<string, HTMLButtonElement>} */
  #caps = new Map();
  /** @type {((event: "keydown" | "keyup", key: string, at: number) => void) | null} */
  #report = null;

  /** @param {Key[]} keys */
  draw(keys) {
    this.#caps = new Map(keys.map((key) => [key.name, this.#cap(key)]));
    const rest = new Map(this.#caps);
    const groups = clusters.map((rows) => {
      const group = create("div", "", "cluster");
      rows.forEach((names, row) => [...names].forEach((name, column) => {
        const cap = rest.get(name);
        if (!cap) return;
        cap.style.gridArea = `${row + 1} / ${column + 1}`;
        group.append(cap);
        rest.delete(name);
      }));
      return group;
    });
    const loose = create("div", "", "cluster loose");
    loose.append(...rest.values());
    byId("keys").replaceChildren(...[...groups, loose].filter((group) => group.hasChildNodes()));
    byId("keys-panel").hidden = keys.length === 0;
  }

  /**
   * Reports presses and releases until the signal.
   * @param {AbortSignal} signal @param {(event: "keydown" | "keyup", key: string, at: number) => void} report
   */
  listen(signal, report) {
    this.#report = report;
    addEventListener("keydown", (event) => this.#keyDown(event), { signal });
    addEventListener("keyup", (event) => this.#keyUp(event), { signal });
    // A page without the focus is never told of a release.
    for (const lossOfFocus of ["blur", "contextmenu", "visibilitychange"]) {
      addEventListener(lossOfFocus, () => this.releaseAll(), { signal });
    }
    signal.addEventListener("abort", () => {
      this.#report = null;
      this.releaseAll();
    });
  }

  /** @returns {string[]} in the order of their presses */
  held() {
    return [...new Set(this.#pressed.values())];
  }

  releaseAll() {
    for (const source of [...this.#pressed.keys()]) this.#release(source, performance.now());
  }

  /** @param {Key} key */
  #cap({ name, label }) {
    const cap = create("button", "", "key");
    cap.dataset.key = name;
    cap.tabIndex = -1;
    cap.setAttribute("aria-pressed", "false");
    cap.append(create("kbd", name), create("small", label));
    cap.onpointerdown = (event) => {
      cap.setPointerCapture(event.pointerId);
      this.#press(`pointer ${event.pointerId}`, name, event.timeStamp);
    };
    cap.onlostpointercapture = (event) => this.#release(`pointer ${event.pointerId}`, event.timeStamp);
    // A long touch would open the menu, and so release the key.
    cap.oncontextmenu = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
    return cap;
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    // macOS reports no release of a key while Command is down.
    if (event.metaKey) this.releaseAll();
    const isTyping = event.target instanceof Element && event.target.closest("form, input, textarea, select, [contenteditable]");
    if (event.metaKey || event.ctrlKey || event.altKey || (isTyping && event.target.checkVisibility?.() !== false)) return;
    const typed = event.key.toLowerCase();
    // Where letters are not Latin, a key counts by its place.
    const byPlace = /^[a-z]$/.test(typed) ? "" : event.code.replace("Key", "").toLowerCase();
    const name = [typed, aliases.get(typed) ?? "", byPlace].find((candidate) => this.#caps.has(candidate));
    if (!name) return;
    event.preventDefault();
    this.#press(event.code || name, name, event.timeStamp);
  }

  /** @param {KeyboardEvent} event */
  #keyUp(event) {
    const source = event.code || event.key.toLowerCase();
    // Or the space bar would also click the button that has the focus.
    if (this.#pressed.has(source)) event.preventDefault();
    this.#release(source, event.timeStamp);
  }

  /** @param {string} source @param {string} name @param {number} at */
  #press(source, name, at) {
    if (!this.#report || this.#pressed.has(source)) return;
    const wasHeld = this.held().includes(name);
    this.#pressed.set(source, name);
    if (wasHeld) return;
    this.#report("keydown", name, at);
    this.#caps.get(name)?.setAttribute("aria-pressed", "true");
  }

  /** @param {string} source @param {number} at */
  #release(source, at) {
    const name = this.#pressed.get(source);
    this.#pressed.delete(source);
    if (!name || this.held().includes(name)) return;
    this.#report?.("keyup", name, at);
    this.#caps.get(name)?.setAttribute("aria-pressed", "false");
  }
}
