// Mouse look and the gamepad. Both are sent at a steady pace, however fast the device reports.

import { byId, every, video } from "./dom.js";

/** @typedef {(message: object) => void} Send */

const sendEveryMs = 16;
const deadZone = 0.12;

/** Sends the mouse's movement while the picture has captured it. @param {AbortSignal} signal @param {Send} send */
export function listenToMouse(signal, send) {
  let dx = 0;
  let dy = 0;
  // A browser refuses for a moment after Esc; the next click works.
  const capture = () => void Promise.resolve(video.requestPointerLock?.()).catch(() => {});
  video.addEventListener("click", capture, { signal });
  byId("look").addEventListener("click", capture, { signal });
  addEventListener("mousemove", (event) => {
    if (document.pointerLockElement !== video) return;
    dx += event.movementX;
    dy += event.movementY;
  }, { signal });
  every(sendEveryMs, signal, () => {
    if (dx !== 0 || dy !== 0) send({ type: "look", dx, dy });
    dx = dy = 0;
  });
  signal.addEventListener("abort", () => document.exitPointerLock?.());
}

/** Sends the first gamepad's state when it changes. @param {AbortSignal} signal @param {Send} send */
export function listenToGamepad(signal, send) {
  let sent = JSON.stringify(stateOf(null));
  every(sendEveryMs, signal, () => {
    // Without the focus a gamepad's state goes stale, so it counts as let go.
    const state = stateOf(document.hasFocus() ? (navigator.getGamepads?.().find(Boolean) ?? null) : null);
    if (JSON.stringify(state) === sent) return;
    sent = JSON.stringify(state);
    send({ type: "gamepad", ...state });
  });
}

/** Reads the standard mapping, coarsely enough that noise is no change. @param {Gamepad | null} pad */
function stateOf(pad) {
  const level = (value = 0) => (Math.abs(value) < deadZone ? 0 : Math.round(value * 50) / 50);
  return {
    left_x: level(pad?.axes[0]),
    left_y: level(pad?.axes[1]),
    right_x: level(pad?.axes[2]),
    right_y: level(pad?.axes[3]),
    left_trigger: level(pad?.buttons[6]?.value),
    right_trigger: level(pad?.buttons[7]?.value),
    stop: pad?.buttons[0]?.pressed ?? false,
  };
}
