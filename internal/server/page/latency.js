// Measures from an input to the display of the first frame that shows it, on this machine's clock alone.

/** @typedef {{rtp: number, shownAt: number, receivedAt?: number}} Shown */
/** @typedef {{type: "displayed", seq: number, rtp_timestamp: number, latency_ms: number, decode_ms: number}} Report */

const remembered = 256;

/** RTP time wraps at 32 bits. @param {number} a @param {number} b */
function isAtOrAfter(a, b) {
  return ((a - b) | 0) >= 0;
}

export class LatencyMeter {
  #lastSeq = 0;
  /** @type {Map<number, {at: number, rtp?: number}>} */
  #inputs = new Map();
  /** @type {Shown[]} */
  #shown = [];

  /** @param {(report: Report) => void} report */
  constructor(report) {
    this.report = report;
  }

  /** @param {number} at when the input happened @returns {number} the seq to send it with */
  input(at) {
    this.#inputs.set(++this.#lastSeq, { at });
    this.#inputs.delete(this.#lastSeq - remembered);
    return this.#lastSeq;
  }

  /** The server names an input's frame, before or after that frame arrives. @param {number} seq @param {number} rtp */
  reflects(seq, rtp) {
    const input = this.#inputs.get(seq);
    if (input) input.rtp = rtp;
    this.#match();
  }

  /** @param {Shown} frame */
  shown(frame) {
    this.#shown.push(frame);
    if (this.#shown.length > remembered) this.#shown.shift();
    this.#match();
  }

  #match() {
    for (const [seq, { at, rtp }] of this.#inputs) {
      if (rtp === undefined) continue;
      // The frame itself may have been dropped; any later one shows the input too.
      const frame = this.#shown.find((shown) => isAtOrAfter(shown.rtp, rtp));
      if (!frame) continue;
      this.#inputs.delete(seq);
      const latency = Math.max(0, frame.shownAt - at);
      const decode = Math.min(latency, Math.max(0, frame.shownAt - (frame.receivedAt ?? frame.shownAt)));
      this.report({ type: "displayed", seq, rtp_timestamp: rtp, latency_ms: latency, decode_ms: decode });
    }
  }
}
