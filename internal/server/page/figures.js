// The live figures in the header.

import { byId, every } from "./dom.js";

/** @import { Link } from "./link.js" */

const averagedSeconds = 3;

/** @param {"latency" | "step-time"} id @param {number} ms */
export function showTime(id, ms) {
  byId(id).textContent = `${Math.round(ms)} ms`;
}

/** Shows a link's frame rate and bitrate until it closes. @param {Link} link */
export function showRates(link) {
  /** @type {{at: number, bytes: number, frames: number}[]} */
  const samples = [];
  every(1000, link.signal, async () => {
    const last = { ...(await link.received()), at: performance.now() };
    if (last.frames === 0 || link.signal.aborted) return;
    if (samples.push(last) > averagedSeconds + 1) samples.shift();
    const first = samples[0];
    const seconds = (last.at - first.at) / 1000;
    if (seconds === 0) return;
    byId("frame-rate").textContent = `${Math.round((last.frames - first.frames) / seconds)} fps`;
    byId("bitrate").textContent = `${(((last.bytes - first.bytes) * 8) / seconds / 1e6).toFixed(1)} Mbit/s`;
  });
  link.signal.addEventListener("abort", () => {
    for (const figure of byId("figures").querySelectorAll("dd")) figure.textContent = "–";
  });
}
