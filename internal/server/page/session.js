// One connection of a player: inputs go out, and the server's messages change the state.

import { pictureProblem } from "./diagnose.js";
import { LatencyMeter } from "./latency.js";
import { Screen } from "./screen.js";
import { sentence } from "./sentence.js";
import { after, every, paced } from "./timers.js";

/** @import { Inputs, Message } from "./api.js" */
/** @import { Link } from "./link.js" */
/** @import { ReadyConfig, Visit } from "./visit.js" */

/**
 * Why a connection ended: the server's reason, or "lost", "left" or "no_picture".
 * @typedef {{reason: string, error: string}} Ending
 */

const pictureLimitMs = 8000;
// Sooner than that, video that was sent and has not arrived at all is worth trying over a WebSocket.
const arrivalLimitMs = 1500;
const farewellMs = 1000;
// An error that came this shortly before the end is its explanation.
const explanationMs = 2000;

export class Session {
  #visit;
  #store;
  #lastError = { text: "", at: -Infinity };
  #hasLeft = false;
  #framesWereSent = false;
  #canMeasure = false;
  #stepMs = 0;
  /** Once the server has named the active event, a chunk that was begun earlier must not undo that. */
  #knowsEvent = false;
  /** On the clock of performance.now. @type {number | null} */
  #endsAt = null;
  /** @type {(ending: Ending) => void} */
  #resolve = () => {};
  #meter = new LatencyMeter((report) => {
    this.#store.update({ latencyMs: report.latency_ms });
    this.link.send(report);
  });
  #showStepTime = paced(500, () => this.link.inbox.signal.aborted || this.#store.update({ stepMs: this.#stepMs }));

  /** @param {Visit} visit @param {Link} link one that has connected @param {ReadyConfig} config @param {boolean} canFallBack */
  constructor(visit, link, config, canFallBack) {
    const { signal } = link.inbox;
    this.#visit = visit;
    this.#store = visit.store;
    this.link = link;
    this.canFallBack = canFallBack;
    /** @type {Promise<Ending>} */
    this.ending = new Promise((resolve) => (this.#resolve = resolve));
    this.screen = new Screen(visit, link, (shown) => {
      const origin = link.originOf(shown);
      if (!origin) return;
      this.#canMeasure = true;
      this.#meter.shown({ ...origin, shownAt: shown.expectedDisplayTime });
    });
    this.#start();
    every(config.heartbeat_ms, signal, () => link.send({ type: "heartbeat", keys: this.#store.state.held }));
    every(250, signal, () => this.#countDown());
    link.inbox.listen((message) => this.#receive(message));
  }

  /** Sends an input whose way to the screen is timed. @param {object} message @param {number} at when it happened */
  sendTimed(message, at) {
    return this.link.send({ ...message, seq: this.#meter.input(at) });
  }

  /** Begins a new world on the same connection. @param {Inputs} [inputs] */
  reset(inputs) {
    this.link.send({ type: "reset", inputs, seed: this.#visit.server.seed });
    if (inputs || this.#store.state.phase !== "playing") this.#start();
  }

  /** Gives the place up. The link stays until the server has heard, or for a moment. */
  leave() {
    this.#hasLeft = true;
    this.link.send({ type: "disconnect" });
    after(farewellMs, this.link.inbox.signal, () => this.#end("left"));
  }

  /** @param {string} reason */
  #end(reason) {
    const { text, at } = this.#lastError;
    this.#resolve({ reason: this.#hasLeft ? "left" : reason, error: performance.now() - at < explanationMs ? text : "" });
  }

  /** Sets the model going, and covers the picture until its next frame. */
  #start() {
    this.#store.enter("starting");
    this.link.send({ type: "action", action: { event: "step" } });
  }

  #countDown() {
    if (this.#endsAt !== null) this.#store.update({ secondsLeft: Math.max(0, Math.ceil((this.#endsAt - performance.now()) / 1000)) });
  }

  /** @param {Message} message */
  #receive(message) {
    const store = this.#store;
    switch (message.type) {
      case "waiting":
        store.enter("waiting");
        store.update({ position: message.position, waitSeconds: message.wait_s ?? null });
        break;
      case "admitted":
        this.#visit.admitted();
        this.#start();
        break;
      case "time_limit":
        this.#endsAt = performance.now() + message.remaining_s * 1000;
        this.#countDown();
        break;
      case "catalogue":
        this.#knowsEvent = false;
        store.update({ events: message.events ?? [], basePrompt: message.base_prompt ?? "" });
        break;
      case "event_ack":
        this.#knowsEvent = true;
        store.update({ activeEvent: message.active_event_id ?? "" });
        break;
      case "state": store.update({ activeEvent: message.event ?? "", prompt: message.prompt ?? "", controls: message.controls ?? {} }); break;
      case "chunk_done": this.#chunkDone(message); break;
      case "reflects": this.#meter.reflects(message.seq, message.rtp_timestamp); break;
      case "generation_complete":
        store.enter("complete");
        store.update({ isEditing: true });
        break;
      case "draining": store.toast("This server is about to stop. The page then connects again, to a new world."); break;
      case "closed": this.#end(message.reason); break;
      case "error":
        this.#lastError = { text: sentence(message.message), at: performance.now() };
        store.toast(this.#lastError.text);
        // The widgets go back from a refused value to the model's.
        store.update({ controls: { ...store.state.controls } });
        break;
    }
    this.#visit.parts.onMessage(message);
  }

  /** @param {Message} chunk */
  #chunkDone(chunk) {
    const store = this.#store;
    this.#stepMs = chunk.gen_ms;
    this.#showStepTime();
    if (!this.#knowsEvent) store.update({ activeEvent: chunk.active_event_id ?? "" });
    // A text event or a prompt sets a complete world going again.
    if (store.state.phase === "complete") {
      this.screen.expectFrames();
      store.enter("playing");
    }
    // The server's own figure stops short of the screen, so it only stands in.
    if (!this.#canMeasure && chunk.latency_ms) store.update({ latencyMs: chunk.latency_ms });
    if (this.#framesWereSent || !chunk.num_frames) return;
    this.#framesWereSent = true;
    const { signal } = this.link.inbox;
    after(arrivalLimitMs, signal, async () => this.canFallBack && (await this.link.received()).bytes === 0 && this.#end("no_picture"));
    after(pictureLimitMs, signal, async () => {
      const { bytes, frames } = await this.link.received();
      if (frames === 0 && store.state.phase === "starting") store.enter("starting", "no_picture", pictureProblem(bytes));
    });
  }
}
