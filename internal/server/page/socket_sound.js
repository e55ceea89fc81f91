// Decodes a WebSocket's sound, and plays it just behind the picture.

/** @typedef {{codec: string, rate: number, channels: number}} Format */

const losslessCodec = "f32le";
const ticksPerSecond = 90_000;
// A frame's sound can begin a packet before the frame, so this much is kept in hand.
const leadSeconds = 0.025;
// When even the latest packet of a period is earlier than it need be by this much, sound skips ahead.
const spareSeconds = 0.015;
const periodSeconds = 2;

/** Decides when each packet plays: as early as the packets' arrival allows, with no gap between them. */
export class SoundClock {
  /** @type {{ticks: number, at: number} | null} */
  #last = null;
  #playedUntil = 0;
  #leastLead = Infinity;
  #periodEnd = 0;

  /**
   * @param {number} ticks the packet's time on the server's clock, which wraps at 32 bits
   * @param {number} duration @param {number} now both in seconds
   * @returns {number | null} when to play it, or null to skip it
   */
  schedule(ticks, duration, now) {
    let at = this.#last ? this.#last.at + ((ticks - this.#last.ticks) | 0) / ticksPerSecond : -Infinity;
    if (at < now) at = now + leadSeconds;
    this.#leastLead = Math.min(this.#leastLead, at - now);
    if (now >= this.#periodEnd) {
      if (this.#leastLead > leadSeconds + spareSeconds) at -= this.#leastLead - leadSeconds;
      [this.#leastLead, this.#periodEnd] = [Infinity, now + periodSeconds];
    }
    this.#last = { ticks, at };
    if (at < this.#playedUntil - 0.001) return null;
    this.#playedUntil = at + duration;
    return at;
  }
}

export class SocketSound {
  /** @type {Format | null} */
  #format = null;
  /** Made when sound is first wanted, since a browser lets it run only after a click. @type {{context: AudioContext, mix: GainNode, volume: GainNode} | null} */
  #output = null;
  /** @type {AudioDecoder | null} */
  #decoder = null;
  /** The times of the packets in the decoder, which counts samples and so misses a stall's jump. @type {number[]} */
  #decoding = [];
  #clock = new SoundClock();
  #isMuted = true;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    signal.addEventListener("abort", () => {
      if (this.#decoder?.state === "configured") this.#decoder.close();
      void this.#output?.context.close();
      [this.#format, this.#output] = [null, null];
    });
  }

  /** @param {Format | null} format */
  configure(format) {
    // Safari before 26 has video in WebCodecs, and no sound.
    this.#format = format?.codec === losslessCodec || typeof AudioDecoder !== "undefined" ? format : null;
    this.mute(this.#isMuted);
  }

  /** @param {boolean} isMuted */
  mute(isMuted) {
    this.#isMuted = isMuted;
    const output = isMuted ? this.#output : this.#open();
    if (output) output.volume.gain.value = isMuted ? 0 : 1;
  }

  /** The sound for a recorder, muted or not. */
  tracks() {
    const output = this.#open();
    if (!output) return [];
    const recorder = output.context.createMediaStreamDestination();
    output.mix.connect(recorder);
    return recorder.stream.getTracks();
  }

  #open() {
    if (this.#format && !this.#output) {
      const context = new AudioContext({ sampleRate: this.#format.rate, latencyHint: "interactive" });
      this.#output = { context, mix: context.createGain(), volume: new GainNode(context, { gain: 0 }) };
      this.#output.mix.connect(this.#output.volume).connect(context.destination);
    }
    void this.#output?.context.resume().catch(() => {});
    return this.#output;
  }

  /** @param {Uint8Array<ArrayBuffer>} data @param {number} ticks */
  take(data, ticks) {
    if (!this.#format || this.#output?.context.state !== "running") return;
    const { codec, rate, channels } = this.#format;
    if (codec === losslessCodec) {
      const samples = new Float32Array(data.slice().buffer);
      return this.#play(ticks, samples.length / channels, rate, (plane, channel) => plane.forEach((_, i) => (plane[i] = samples[i * channels + channel])));
    }
    if (this.#decoder?.state !== "configured") {
      this.#decoding = [];
      this.#decoder = new AudioDecoder({ output: (sound) => this.#decoded(sound), error: () => {} });
      this.#decoder.configure({ codec, sampleRate: rate, numberOfChannels: channels });
    }
    this.#decoding.push(ticks);
    this.#decoder.decode(new EncodedAudioChunk({ type: "key", timestamp: Math.round((ticks / ticksPerSecond) * 1e6), data }));
  }

  /** @param {AudioData} sound */
  #decoded(sound) {
    const ticks = this.#decoding.shift() ?? 0;
    this.#play(ticks, sound.numberOfFrames, sound.sampleRate, (plane, planeIndex) => sound.copyTo(plane, { planeIndex, format: "f32-planar" }));
    sound.close();
  }

  /** @param {number} ticks @param {number} length @param {number} sampleRate @param {(plane: Float32Array<ArrayBuffer>, channel: number) => void} fill */
  #play(ticks, length, sampleRate, fill) {
    if (!this.#output || !this.#format || length === 0) return;
    const { context, mix } = this.#output;
    const at = this.#clock.schedule(ticks, length / sampleRate, context.currentTime);
    if (at === null) return;
    const buffer = new AudioBuffer({ length, sampleRate, numberOfChannels: this.#format.channels });
    for (let channel = 0; channel < buffer.numberOfChannels; channel++) fill(buffer.getChannelData(channel), channel);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(mix);
    // A start between two samples would click.
    source.start(Math.round(at * context.sampleRate) / context.sampleRate);
  }
}
