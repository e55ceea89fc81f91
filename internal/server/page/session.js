// One connection of a player: inputs go out over the data channel, and the server's messages come in.

import { listenToGamepad, listenToMouse } from "./analog.js";
import { pictureProblem } from "./diagnose.js";
import { after, every, video } from "./dom.js";
import { showRates, showTime } from "./figures.js";
import { LatencyMeter } from "./latency.js";
import { isState, sentence, showNotice, showPicture, toast } from "./notice.js";

/** @import { Adapter } from "./adapter.js" */
/** @import { Config, Inputs, Model } from "./api.js" */
/** @import { EventPanel } from "./events.js" */
/** @import { Keyboard } from "./keyboard.js" */
/** @import { Link } from "./link.js" */

/** @typedef {{keyboard: Keyboard, events: EventPanel, adapter: Adapter, onComplete: () => void}} Page */

/**
 * Why a connection ended: the server's reason, or "lost", "left" or "new_inputs".
 * @typedef {{reason: string, error: string}} Ending
 */

const pictureLimitMs = 8000;
const farewellMs = 1000;
// An error that came this shortly before the end is its explanation.
const explanationMs = 2000;

export class Session {
  #lastError = { text: "", at: -Infinity };
  #began = false;
  #ownReason = "";
  #framesWereSent = false;
  #canMeasure = false;
  /** @type {(ending: Ending) => void} */
  #resolve = () => {};
  #meter = new LatencyMeter((report) => {
    showTime("latency", report.latency_ms);
    this.send(report);
  });

  /** Opens the channel, so it comes before the link's offer. @param {Link} link @param {Config & {model: Model}} config @param {Page} page */
  constructor(link, config, page) {
    this.link = link;
    this.config = config;
    this.page = page;
    /** @type {Promise<Ending>} */
    this.ending = new Promise((resolve) => (this.#resolve = resolve));
    this.channel = link.peer.createDataChannel("controls");
    const { signal } = link;
    this.channel.addEventListener("open", () => this.#begin(), { signal, once: true });
    this.channel.addEventListener("message", ({ data }) => this.#receive(JSON.parse(data)), { signal });
    this.channel.addEventListener("close", () => this.#end("lost"), { signal });
  }

  /** Call it once the link has connected. @returns {Promise<Ending>} */
  async ended() {
    void this.link.lost().then(() => this.#end("lost"));
    const ending = await this.ending;
    // Connecting again by itself would only repeat this.
    if (!this.#began && ending.reason === "lost") throw new Error("The server hung up before the session began. Its log has the cause.");
    return ending;
  }

  /** @param {object} message @returns {boolean} whether the channel was open */
  send(message) {
    if (this.channel.readyState !== "open") return false;
    this.channel.send(JSON.stringify(message));
    return true;
  }

  /** Begins a new world on the same connection. @param {Inputs} [inputs] */
  reset(inputs) {
    this.send({ type: "reset", inputs });
    if (!isState("playing")) this.#start();
  }

  /** Gives the place up. The link stays until the server has heard, or for a moment. @param {string} reason */
  leave(reason) {
    this.#ownReason = reason;
    this.send({ type: "disconnect" });
    after(farewellMs, this.link.signal, () => this.#end(reason));
  }

  /** @param {string} reason */
  #end(reason) {
    const { text, at } = this.#lastError;
    this.#resolve({ reason: this.#ownReason || reason, error: performance.now() - at < explanationMs ? text : "" });
  }

  /** Sets the model going, and covers the picture until its first frame. */
  #start() {
    showNotice("starting", "Starting the world");
    this.send({ type: "action", action: { event: "step" } });
  }

  #begin() {
    const { signal } = this.link;
    const { keyboard, adapter } = this.page;
    const { needs } = this.config.model;
    this.#began = true;
    this.#start();
    keyboard.listen(signal, (event, key, at) => {
      this.send({ type: "action", action: { event, key }, seq: this.#meter.input(at) });
      void adapter.call("onActionSent", { event, key });
    });
    if (needs.includes("camera")) listenToMouse(signal, (message) => this.send(message));
    if (needs.length > 0) listenToGamepad(signal, (message) => this.send(message));
    every(this.config.heartbeat_ms, signal, () => this.send({ type: "heartbeat", keys: keyboard.held() }));
    showRates(this.link);
    this.#watchFrames();
  }

  #watchFrames() {
    const { signal } = this.link;
    const uncover = () => isState("starting") && showPicture("playing");
    if (!video.requestVideoFrameCallback) {
      video.addEventListener("timeupdate", uncover, { signal });
      return;
    }
    /** @type {VideoFrameRequestCallback} */
    const onFrame = (_, { rtpTimestamp, expectedDisplayTime, receiveTime }) => {
      if (signal.aborted) return;
      uncover();
      if (rtpTimestamp !== undefined) {
        this.#canMeasure = true;
        this.#meter.shown({ rtp: rtpTimestamp, shownAt: expectedDisplayTime, receivedAt: receiveTime });
      }
      video.requestVideoFrameCallback(onFrame);
    };
    video.requestVideoFrameCallback(onFrame);
  }

  /** @param {Record<string, any>} message */
  #receive(message) {
    const { events, adapter, onComplete } = this.page;
    switch (message.type) {
      case "waiting":
        showNotice("waiting", `You are number ${message.position} in line`, "Every place is taken. Play starts by itself when it is your turn.");
        break;
      case "admitted": this.#start(); break;
      case "catalogue": events.draw(message.events ?? [], message.base_prompt ?? ""); break;
      case "event_ack": events.setActive(message.active_event_id ?? ""); break;
      case "chunk_done": this.#chunkDone(message); break;
      case "reflects": this.#meter.reflects(message.seq, message.rtp_timestamp); break;
      case "generation_complete": onComplete(); break;
      case "draining": toast("This server is about to stop. The page then connects again, to a new world."); break;
      case "closed": this.#end(message.reason); break;
      case "error":
        this.#lastError = { text: sentence(message.message), at: performance.now() };
        toast(this.#lastError.text);
        break;
    }
    void adapter.call("onControlMessage", message);
  }

  /** @param {Record<string, any>} chunk */
  #chunkDone(chunk) {
    showTime("step-time", chunk.gen_ms);
    // A text event sets a complete world going again.
    if (isState("complete")) showPicture("playing");
    // The server's own figure stops short of the screen, so it only stands in.
    if (!this.#canMeasure && chunk.latency_ms) showTime("latency", chunk.latency_ms);
    if (this.#framesWereSent || !chunk.num_frames) return;
    this.#framesWereSent = true;
    // A resumed world may have an event active.
    if (chunk.active_event_id) this.page.events.setActive(chunk.active_event_id);
    after(pictureLimitMs, this.link.signal, async () => {
      const { bytes, frames } = await this.link.received();
      if (frames === 0 && isState("starting")) showNotice("starting", "No picture yet", pictureProblem(bytes));
    });
  }
}
