// The keyboard, and the buttons that stand for its keys.

import { declares, keyFor, nameAt, variesByLayout } from "./keys.js";
import { takesInput } from "./state.js";

/** @import { Client } from "./client.js" */
/** @import { View } from "./markup.js" */

/**
 * The Keyboard API, which only Chromium has.
 * @type {{getLayoutMap(): Promise<Map<string, string>>, lock(codes: string[]): Promise<void>} | undefined}
 */
const keyboard = Reflect.get(navigator, "keyboard");

// With Ctrl, these close or open tabs. A page can have them only in full screen.
const reservedCodes = ["KeyW", "KeyT", "KeyN", "KeyQ", "Tab"];

/** @param {Client} client @param {View} view @param {EventTarget} scope where key presses count @param {AbortSignal} signal */
export function listenToKeyboard(client, view, scope, signal) {
  scope.addEventListener("keydown", (event) => keyDown(client, view, /** @type {KeyboardEvent} */ (event)), { signal });
  addEventListener("keyup", (event) => {
    // Or the space bar would also click the button that has the focus.
    if (client.release(sourceOf(event), event.timeStamp)) event.preventDefault();
    // macOS reports no release of another key while Command is down.
    if (event.key === "Meta") client.releaseAll();
  }, { signal, capture: true });
  // A page without the focus is never told of a release.
  for (const lossOfFocus of ["blur", "visibilitychange"]) addEventListener(lossOfFocus, () => client.releaseAll(), { signal });
  addEventListener("contextmenu", (event) => event.defaultPrevented || client.releaseAll(), { signal });
  // Crouching and walking is Ctrl+W.
  addEventListener("beforeunload", (event) => client.state.held.includes("control") && event.preventDefault(), { signal });
  view.stage.addEventListener("fullscreenchange", () => {
    if (declares(client.state.model, "control")) keyboard?.lock(reservedCodes).catch(() => {});
  }, { signal });
  for (const caps of [view.keys, view.touchKeys]) listenToCaps(client, caps, signal);
  // It is refused in another site's frame. The labels are then learnt from presses, as in other browsers.
  keyboard?.getLayoutMap().then((layout) => layout.forEach((printed, code) => learnLabel(client, code, printed)), () => {});
}

/** @param {KeyboardEvent} event */
function sourceOf({ code, key = "" }) {
  return `keyboard ${code || key.toLowerCase()}`;
}

/** @param {Client} client @param {string} code @param {string} printed */
function learnLabel({ store }, code, printed) {
  const name = nameAt(code);
  const { keyLabels } = store.state;
  if (!variesByLayout(name) || [...printed].length !== 1 || (keyLabels[name] ?? name) === printed) return;
  store.update({ keyLabels: { ...keyLabels, [name]: printed } });
}

/** Whether the element that has the focus needs this key itself. @param {KeyboardEvent} event @param {string} key */
function belongsToWidget(event, key) {
  const [target] = event.composedPath();
  if (!(target instanceof Element) || target.checkVisibility?.() === false) return false;
  if (target.closest("form, input, textarea, select, [contenteditable]")) return true;
  return target.matches("button, a") && ["tab", "enter", "space"].includes(key);
}

/** @param {Client} client @param {View} view @param {KeyboardEvent} event */
function keyDown(client, view, event) {
  const { model } = client.state;
  const modifiers = Object.entries({ control: event.ctrlKey, alt: event.altKey, meta: event.metaKey }).filter(([, isDown]) => isDown);
  if (modifiers.length === 0 && !event.shiftKey && event.key) learnLabel(client, event.code, event.key.toLowerCase());
  const key = keyFor(model, event);
  // A model that takes Tab would leave no way from the picture to the buttons.
  if (!key && event.key === "Escape" && declares(model, "tab")) view.reset.focus();
  if (!key || !takesInput(client.state) || belongsToWidget(event, key)) return;
  // Ctrl+R still reloads, unless the model takes Ctrl too.
  if (modifiers.every(([name]) => declares(model, name))) event.preventDefault();
  client.press(key, sourceOf(event), event.timeStamp);
}

/** @param {Client} client @param {HTMLElement} parent @param {AbortSignal} signal */
function listenToCaps(client, parent, signal) {
  parent.addEventListener("pointerdown", (event) => {
    const cap = event.target instanceof Element ? event.target.closest("button") : null;
    if (!cap?.dataset.key) return;
    cap.setPointerCapture(event.pointerId);
    client.press(cap.dataset.key, `pointer ${event.pointerId}`, event.timeStamp);
  }, { signal });
  parent.addEventListener("lostpointercapture", (event) => client.release(`pointer ${event.pointerId}`, event.timeStamp), { signal });
  // A long touch would open the menu.
  parent.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
}
