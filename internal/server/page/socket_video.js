// Decodes a WebSocket's frames into a track, so that one video element serves both transports.

/** @typedef {{codec: string, width: number, height: number}} Format */
/** @typedef {{rtp: number, receivedAt: number}} Origin */
/** @typedef {{track: MediaStreamTrack, write: (frame: VideoFrame) => void}} Sink */

const losslessCodec = "i420+zlib";
// A decoder that is this many frames behind would only show the past.
const longestQueue = 30;
const remembered = 16;

/** Chromium feeds a track directly. Other browsers go through a canvas, which costs up to one refresh. @returns {Sink} */
function newSink() {
  const Generator = Reflect.get(globalThis, "MediaStreamTrackGenerator");
  if (Generator) {
    const track = new Generator({ kind: "video" });
    const writer = track.writable.getWriter();
    return { track, write: (frame) => writer.write(frame).catch(() => frame.close()) };
  }
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d", { alpha: false });
  return {
    track: canvas.captureStream().getVideoTracks()[0],
    write(frame) {
      const { displayWidth: width, displayHeight: height } = frame;
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      pen?.drawImage(frame, 0, 0);
      frame.close();
    },
  };
}

export class SocketVideo {
  /** How many have been decoded. */
  frames = 0;
  #sink = newSink();
  track = this.#sink.track;
  #askForKeyframe;
  /** @type {Format} */
  #format = { codec: "", width: 0, height: 0 };
  /** Null until the next keyframe. @type {VideoDecoder | null} */
  #decoder = null;
  #isInflating = false;
  #lastTimestamp = 0;
  /** By the timestamp that the decoder was given. @type {Map<number, Origin>} */
  #decoding = new Map();
  /** @type {(Origin & {writtenAt: number})[]} */
  #written = [];

  /** @param {AbortSignal} signal @param {() => void} askForKeyframe */
  constructor(signal, askForKeyframe) {
    this.#askForKeyframe = askForKeyframe;
    signal.addEventListener("abort", () => {
      this.#dropDecoder();
      this.track.stop();
    });
  }

  /** @param {Format} format */
  configure(format) {
    this.#format = format;
    this.#dropDecoder();
  }

  /** @param {Uint8Array<ArrayBuffer>} data @param {number} rtp @param {boolean} isKey */
  take(data, rtp, isKey) {
    const receivedAt = performance.now();
    const timestamp = (this.#lastTimestamp = Math.max(Math.round(receivedAt * 1000), this.#lastTimestamp + 1));
    if (this.#format.codec === losslessCodec) return void this.#inflate(data, timestamp, { rtp, receivedAt });
    if (this.#decoding.size > longestQueue) this.#recover();
    if (!this.#decoder && !isKey) return;
    this.#decoder ??= this.#newDecoder();
    this.#decoding.set(timestamp, { rtp, receivedAt });
    try {
      this.#decoder.decode(new EncodedVideoChunk({ type: isKey ? "key" : "delta", timestamp, data }));
    } catch {
      this.#recover();
    }
  }

  /** The newest frame that had been written by then. @param {VideoFrameCallbackMetadata} shown */
  originOf({ presentationTime }) {
    return this.#written.findLast(({ writtenAt }) => writtenAt <= presentationTime) ?? null;
  }

  #newDecoder() {
    const decoder = new VideoDecoder({
      output: (frame) => {
        const origin = this.#decoding.get(frame.timestamp);
        for (const timestamp of this.#decoding.keys()) if (timestamp <= frame.timestamp) this.#decoding.delete(timestamp);
        this.#show(frame, origin);
      },
      error: () => this.#recover(),
    });
    decoder.configure({ codec: this.#format.codec, optimizeForLatency: true });
    return decoder;
  }

  #dropDecoder() {
    if (this.#decoder?.state === "configured") this.#decoder.close();
    this.#decoder = null;
    this.#decoding.clear();
  }

  #recover() {
    this.#dropDecoder();
    this.#askForKeyframe();
  }

  /** Each lossless frame stands alone, so one that comes too soon is skipped. @param {Uint8Array<ArrayBuffer>} data @param {number} timestamp @param {Origin} origin */
  async #inflate(data, timestamp, origin) {
    if (this.#isInflating) return;
    this.#isInflating = true;
    try {
      const planes = await new Response(new Response(data).body?.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
      const { width, height } = this.#format;
      this.#show(new VideoFrame(planes, {
        format: "I420", timestamp, codedWidth: width + (width % 2), codedHeight: height + (height % 2),
        colorSpace: { matrix: "smpte170m", primaries: "bt709", transfer: "iec61966-2-1", fullRange: false },
      }), origin);
    } finally {
      this.#isInflating = false;
    }
  }

  /** @param {VideoFrame} frame @param {Origin | undefined} origin */
  #show(frame, origin) {
    this.frames++;
    if (origin && this.#written.push({ ...origin, writtenAt: performance.now() }) > remembered) this.#written.shift();
    this.#sink.write(frame);
  }
}
