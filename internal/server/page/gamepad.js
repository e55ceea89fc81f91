// The gamepad, and the touch stick, which stands for its left stick and for the direction keys.

import { stickKeys } from "./keycaps.js";
import { declares, padButtons } from "./keys.js";
import { takesInput } from "./state.js";
import { every } from "./timers.js";

/** @import { Client } from "./client.js" */
/** @import { View } from "./markup.js" */

/** @typedef {{x: number, y: number}} Tilt */
/** @typedef {Pick<Gamepad, "axes" | "buttons">} Pad */

const pollEveryMs = 16;
const deadZone = 0.12;
// How far the touch stick goes before it holds a direction's key. It leaves the diagonals as wide as the rest.
const keyTilt = 0.38;

/** @param {Client} client @param {View} view @param {AbortSignal} signal */
export function listenToGamepad(client, view, signal) {
  const tilt = listenToStick(client, view.stick, signal);
  const atRest = JSON.stringify(stateOf(null, { x: 0, y: 0 }));
  let sent = atRest;
  const firstPad = padReader();
  client.addEventListener("disconnect", () => (sent = atRest), { signal });
  addEventListener("gamepadconnected", ({ gamepad }) => {
    if (gamepad.mapping === "") client.store.toast("This browser does not know that gamepad's layout, so only its first stick works.");
  }, { signal });
  every(pollEveryMs, signal, () => {
    const { model } = client.state;
    // Without the focus a gamepad's state goes stale, so it counts as let go.
    const pad = takesInput(client.state) && document.hasFocus() ? firstPad() : null;
    padButtons.forEach((key, i) => {
      if (pad?.buttons[i]?.pressed && declares(model, key)) client.press(key, `pad ${i}`);
      else client.release(`pad ${i}`);
    });
    if (!model?.gamepad && !model?.needs.length) return;
    const state = stateOf(pad, model.gamepad && takesInput(client.state) ? tilt : { x: 0, y: 0 });
    if (JSON.stringify(state) !== sent && client.move({ type: "gamepad", ...state })) sent = JSON.stringify(state);
  });
}

/** @returns {() => Pad | null} reads the first gamepad, in the standard mapping */
function padReader() {
  /** The axes of an unmapped pad that have been seen at rest in the middle, as a trigger never is. @type {Set<string>} */
  const sticks = new Set();
  let isForbidden = false;
  return () => {
    /** @type {Gamepad[]} */
    let pads = [];
    try {
      if (!isForbidden) pads = (navigator.getGamepads?.() ?? []).filter((pad) => pad !== null);
    } catch {
      isForbidden = true; // by the page around this frame
    }
    const mapped = pads.find(({ mapping }) => mapping !== "");
    if (mapped || pads.length === 0) return mapped ?? null;
    const [{ id, axes }] = pads;
    const stick = axes.slice(0, 2).map((position, i) => {
      if (Math.abs(position) < deadZone) sticks.add(`${id} ${i}`);
      return sticks.has(`${id} ${i}`) ? position : 0;
    });
    return { axes: stick, buttons: [] };
  };
}

/** Reads a pad coarsely enough that noise is no change. @param {Pad | null} pad @param {Tilt} tilt */
function stateOf(pad, tilt) {
  const level = (value = 0) => (Math.abs(value) < deadZone ? 0 : Math.round(value * 50) / 50);
  return {
    left_x: level(tilt.x || pad?.axes[0]),
    left_y: level(tilt.y || pad?.axes[1]),
    right_x: level(pad?.axes[2]),
    right_y: level(pad?.axes[3]),
    left_trigger: level(pad?.buttons[6]?.value),
    right_trigger: level(pad?.buttons[7]?.value),
    stop: pad?.buttons[0]?.pressed ?? false,
  };
}

/** @param {Client} client @param {HTMLElement} stick @param {AbortSignal} signal @returns {Tilt} kept up to date */
function listenToStick(client, stick, signal) {
  const tilt = { x: 0, y: 0 };
  /** @param {number} x @param {number} y @param {number} at */
  const tiltTo = (x, y, at) => {
    const length = Math.max(1, Math.hypot(x, y));
    Object.assign(tilt, { x: x / length, y: y / length });
    stick.style.setProperty("--x", String(tilt.x));
    stick.style.setProperty("--y", String(tilt.y));
    const keys = stickKeys(client.state.model);
    for (const [way, amount] of Object.entries({ up: -tilt.y, down: tilt.y, left: -tilt.x, right: tilt.x })) {
      const key = keys[way];
      if (key && amount > keyTilt) client.press(key, `stick ${way}`, at);
      else client.release(`stick ${way}`, at);
    }
  };
  /** @param {PointerEvent} event */
  const follow = ({ pointerId, clientX, clientY, timeStamp }) => {
    if (!stick.hasPointerCapture(pointerId)) return;
    const { left, top, width } = stick.getBoundingClientRect();
    const travel = width * 0.4;
    tiltTo((clientX - left - width / 2) / travel, (clientY - top - width / 2) / travel, timeStamp);
  };
  stick.addEventListener("pointerdown", (event) => {
    stick.setPointerCapture(event.pointerId);
    follow(event);
  }, { signal });
  stick.addEventListener("pointermove", follow, { signal });
  stick.addEventListener("lostpointercapture", (event) => tiltTo(0, 0, event.timeStamp), { signal });
  stick.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
  return tilt;
}
