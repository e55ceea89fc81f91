// The mouse and fingers on the picture: looking, pointing, the wheel and the buttons.

import { declares, mouseButtons, takesLook } from "./keys.js";
import { takesInput } from "./state.js";
import { paced } from "./timers.js";

/** @import { Client } from "./client.js" */
/** @import { View } from "./markup.js" */

const sendEveryMs = 16;
// A thumb has less room than a mouse.
const touchGain = 3;
// What one notch of a wheel gives, for each WheelEvent.deltaMode: pixels, lines and pages.
const notch = [100, 3, 1];

/** Gathers motion, and sends it at a steady pace however fast the device reports. */
class Motion {
  dx = 0;
  dy = 0;
  wheel = 0;
  /** @type {{x: number, y: number} | null} */
  point = null;
  /** When the oldest motion that is still unsent happened. @type {number | undefined} */
  #since;
  #client;
  #flushSoon = paced(sendEveryMs, () => this.flush());

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {number} at */
  changed(at) {
    this.#since ??= at;
    this.#flushSoon();
  }

  flush() {
    const { dx, dy, wheel, point } = this;
    if (dx !== 0 || dy !== 0) this.#client.move({ type: "look", dx, dy }, this.#since);
    if (wheel !== 0) this.#client.move({ type: "wheel", dy: wheel }, this.#since);
    if (point) this.#client.move({ type: "point", ...point }, this.#since);
    [this.dx, this.dy, this.wheel, this.point, this.#since] = [0, 0, 0, null, undefined];
  }
}

/** Where an event is, from 0 to 1 across the picture, which may have bars beside it. @param {HTMLVideoElement} video @param {MouseEvent} event */
function placeOnPicture(video, { clientX, clientY }) {
  const { left, top, width, height } = video.getBoundingClientRect();
  const aspect = video.videoWidth / video.videoHeight || width / height;
  const shownWidth = Math.min(width, height * aspect);
  const share = (/** @type {number} */ offset, /** @type {number} */ length) => Number(Math.min(1, Math.max(0, 0.5 + offset / length)).toFixed(4));
  return { x: share(clientX - left - width / 2, shownWidth), y: share(clientY - top - height / 2, shownWidth / aspect) };
}

/** @param {Client} client @param {View} view @param {AbortSignal} signal */
export function listenToPointer(client, { video, look }, signal) {
  const motion = new Motion(client);
  /** Where each pointer that is down was last. @type {Map<number, {x: number, y: number}>} */
  const drags = new Map();
  const isLocked = () => Reflect.get(video.getRootNode(), "pointerLockElement") === video;
  // A browser refuses for a moment after Esc, and always in some frames. Dragging looks around then.
  const lock = () => void Promise.resolve(video.requestPointerLock?.()).catch(() => {});
  /** @template {keyof HTMLElementEventMap} Type @param {Type} type @param {(event: HTMLElementEventMap[Type]) => void} handle */
  const duringPlay = (type, handle) => video.addEventListener(type, (event) => takesInput(client.state) && handle(event), { signal, passive: false });
  /** @param {string} key @param {string} source @param {MouseEvent} event */
  const pressButton = (key, source, event) => {
    if (!declares(client.state.model, key)) return;
    // The click must land where the pointer is now.
    motion.flush();
    client.press(key, source, event.timeStamp);
  };

  look.addEventListener("click", lock, { signal });
  duringPlay("pointerdown", (event) => {
    const { model } = client.state;
    const isMouse = event.pointerType === "mouse";
    drags.set(event.pointerId, { x: event.clientX, y: event.clientY });
    // Or a tap would come again as a mouse's click.
    if (!isMouse) event.preventDefault();
    if (model?.pointer) {
      video.setPointerCapture(event.pointerId);
      motion.point = placeOnPicture(video, event);
      motion.changed(event.timeStamp);
      if (!isMouse) pressButton("mouse_left", `pointer ${event.pointerId}`, event);
    } else if (isMouse && takesLook(model) && !isLocked()) {
      lock();
    }
  });
  duringPlay("pointermove", (event) => {
    const { model } = client.state;
    const from = drags.get(event.pointerId);
    if (model?.pointer) motion.point = placeOnPicture(video, event);
    if (from && event.pointerType !== "mouse" && takesLook(model)) {
      motion.dx += (event.clientX - from.x) * touchGain;
      motion.dy += (event.clientY - from.y) * touchGain;
      Object.assign(from, { x: event.clientX, y: event.clientY });
    } else if (takesLook(model) && (isLocked() || from || (model?.pointer && model.mouse))) {
      motion.dx += event.movementX;
      motion.dy += event.movementY;
    }
    motion.changed(event.timeStamp);
  });
  for (const end of /** @type {const} */ (["pointerup", "pointercancel"])) {
    addEventListener(end, (event) => drags.delete(event.pointerId) && client.release(`pointer ${event.pointerId}`, event.timeStamp), { signal });
  }

  // A second button makes no pointer event of its own.
  duringPlay("mousedown", (event) => {
    if (event.button !== 0 && declares(client.state.model, mouseButtons[event.button])) event.preventDefault();
    pressButton(mouseButtons[event.button], `mouse ${event.button}`, event);
  });
  addEventListener("mouseup", (event) => client.release(`mouse ${event.button}`, event.timeStamp), { signal });
  duringPlay("contextmenu", (event) => (declares(client.state.model, "mouse_right") || drags.size > 0) && event.preventDefault());
  duringPlay("wheel", (event) => {
    if (!client.state.model?.mouse) return;
    event.preventDefault();
    motion.wheel += event.deltaY / notch[event.deltaMode];
    motion.changed(event.timeStamp);
  });

  const unlock = () => isLocked() && document.exitPointerLock();
  client.addEventListener("change", () => takesInput(client.state) || unlock(), { signal });
  signal.addEventListener("abort", unlock);
}
