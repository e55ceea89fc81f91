// Plays a link's stream in the video element, and keeps the state true to what is on it.

import { disconnected } from "./state.js";
import { every } from "./timers.js";

/** @import { Link } from "./link.js" */
/** @import { Visit } from "./visit.js" */

const sampleEveryMs = 500;
const averagedSamples = 6;
const shortestStallMs = 2500;

export class Screen {
  #link;
  #store;
  #video;
  /** @type {{at: number, bytes: number, frames: number}[]} */
  #samples = [];
  #lastFrameAt = performance.now();

  /** @param {Visit} visit @param {Link} link @param {(shown: VideoFrameCallbackMetadata) => void} [onFrame] */
  constructor({ store, parts }, link, onFrame) {
    const { video } = parts;
    const { signal } = link.inbox;
    this.#link = link;
    this.#store = store;
    this.#video = video;
    parts.signal.addEventListener("abort", () => link.inbox.close(), { signal });
    signal.addEventListener("abort", () => store.update(disconnected));
    store.update({ transport: link.transport });
    video.srcObject = link.stream;
    video.addEventListener("pause", () => link.stream.active && this.play(), { signal });
    video.addEventListener("playing", () => store.update({ isBlocked: false }), { signal });
    this.play();
    every(sampleEveryMs, signal, () => void this.#sample());
    /** @type {VideoFrameRequestCallback} */
    const onShown = (_, shown) => {
      if (signal.aborted) return;
      this.#sawFrame();
      onFrame?.(shown);
      video.requestVideoFrameCallback(onShown);
    };
    video.requestVideoFrameCallback?.(onShown);
  }

  /** Plays with the state's sound, or without any if the browser allows only that. */
  play() {
    const store = this.#store;
    const { isMuted } = store.state;
    this.#video.muted = isMuted;
    this.#link.mute?.(isMuted);
    this.#video.play().catch(({ name }) => {
      if (name !== "NotAllowedError" || this.#link.inbox.signal.aborted) return;
      store.update(isMuted ? { isBlocked: true } : { isMuted: true });
      if (!isMuted) this.play();
    });
  }

  tracks() {
    return this.#link.tracks();
  }

  /** Starts the wait for the next frame afresh, after a time in which none was due. */
  expectFrames() {
    this.#lastFrameAt = performance.now();
  }

  #sawFrame() {
    const { phase, isSpectator } = this.#store.state;
    this.#lastFrameAt = performance.now();
    if (phase === "starting" || phase === "stalled") this.#store.enter(isSpectator ? "watching" : "playing");
  }

  /** Counts decoded frames, because a video that is out of view reports none as shown. */
  async #sample() {
    const store = this.#store;
    const last = { ...(await this.#link.received()), at: performance.now() };
    if (last.frames === 0 || this.#link.inbox.signal.aborted) return;
    const { phase, model } = store.state;
    if (last.frames > (this.#samples.at(-1)?.frames ?? 0)) {
      this.#sawFrame();
    } else if (["playing", "watching"].includes(phase) && last.at - this.#lastFrameAt > Math.max(shortestStallMs, 3000 / (model?.fps ?? 1))) {
      store.enter("stalled");
    }
    if (this.#samples.push(last) > averagedSamples + 1) this.#samples.shift();
    const first = this.#samples[0];
    const seconds = (last.at - first.at) / 1000;
    if (seconds === 0) return;
    store.update({ framesPerSecond: (last.frames - first.frames) / seconds, bitsPerSecond: ((last.bytes - first.bytes) * 8) / seconds });
  }
}
