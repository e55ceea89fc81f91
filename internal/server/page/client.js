// The connection to a worldtick server, with no user interface. docs/guides/embedding.md describes it.

import { Server } from "./api.js";
import { Player } from "./player.js";
import { Spectator } from "./spectator.js";
import { Store, takesInput } from "./state.js";
import { Visit } from "./visit.js";

/** @import { Inputs, Value } from "./api.js" */

/**
 * @typedef {object} Options
 * @property {HTMLVideoElement} video where the picture plays
 * @property {string | URL} [server] its address, with any prefix; by default the one that served this module
 * @property {string} [ticket]
 * @property {string | null} [watch] a session's id, or "" for the oldest, to be a spectator
 * @property {string} [replica] the server's name behind a balancer, for a spectator
 * @property {string} [transport] "webrtc" or "websocket", to try only that one
 * @property {number | string} [seed] of every world; by default the server draws one for each
 * @property {() => Promise<unknown> | void} [beforeConnect] awaited before each offer
 */

// Each timed input costs two more messages, so a stream of motion is timed only now and then.
const timeMotionEveryMs = 500;

/**
 * Connects when it is made, and keeps connecting until close. Its events are "change", when the state has changed;
 * "message" and "action", whose detail is a message from the server or a key's press or release; and "disconnect".
 */
export class Client extends EventTarget {
  #closer = new AbortController();
  #visit;
  #player;
  /** @type {Spectator | null} */
  #spectator = null;
  /** What is pressed (a physical key, a finger) and the model's key that it holds. @type {Map<string, string>} */
  #pressed = new Map();
  #timedMotionAt = -Infinity;

  /** @param {Options} options */
  constructor({ video, server = new URL("..", import.meta.url), ticket = "", watch = null, replica = "", transport = "", seed, beforeConnect = () => {} }) {
    super();
    const { signal } = this.#closer;
    /** @package */
    this.store = new Store(() => {
      if (!takesInput(this.state)) this.releaseAll();
      this.#emit("change");
    });
    /** @package */
    this.server = new Server(server, ticket, signal);
    this.server.seed = seed === undefined ? seed : Number(seed);
    this.store.update({ isSpectator: watch !== null });
    this.#visit = new Visit({
      server: this.server, store: this.store, video, signal, transport, beforeConnect,
      onMessage: (message) => this.#emit("message", message),
      onDisconnect: () => this.#emit("disconnect"),
    });
    this.#player = new Player(this.#visit);
    void this.#run(watch, replica);
  }

  /** @param {string | null} watch @param {string} replica */
  async #run(watch, replica) {
    const { seed = 0 } = this.server;
    while (seed >>> 0 !== seed) await this.#visit.ask("failed", "bad_seed", "The seed must be a whole number from 0 to 4294967295.");
    const config = await this.#visit.whenReady(watch === null && this.#player.hasPlace());
    if (watch === null && config?.may_play !== false) return this.#player.run(config);
    this.store.update({ isSpectator: true });
    this.#spectator = new Spectator(this.#visit, watch ?? "", replica);
    return this.#spectator.run(config);
  }

  /** @param {string} type @param {unknown} [detail] */
  #emit(type, detail) {
    if (!this.#closer.signal.aborted) this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  get state() {
    return this.store.state;
  }

  /** The picture and sound, for a MediaRecorder. Null while there is no connection. */
  get stream() {
    const tracks = this.#screen?.tracks();
    return tracks ? new MediaStream(tracks) : null;
  }

  get #screen() {
    return this.#player.session?.screen ?? this.#spectator?.screen;
  }

  /** Sends any message of docs/reference/protocol.md. @param {object} message @returns {boolean} whether there was a connection */
  send(message) {
    return this.#player.session?.link.send(message) ?? false;
  }

  /** Sends a look, wheel, point or gamepad message. @param {object} message @param {number} at when it happened */
  move(message, at = performance.now()) {
    if (at - this.#timedMotionAt < timeMotionEveryMs) return this.send(message);
    this.#timedMotionAt = at;
    return this.#player.session?.sendTimed(message, at) ?? false;
  }

  /**
   * Holds one of the model's keys down, until every source that pressed it has released it.
   * @param {string} key @param {string} source @param {number} at when it happened
   */
  press(key, source = key, at = performance.now()) {
    if (!takesInput(this.state) || this.#pressed.has(source)) return;
    this.#pressed.set(source, key);
    if (!this.state.held.includes(key)) this.#report("keydown", key, at);
  }

  /** @param {string} source @param {number} at @returns {boolean} whether it held a key */
  release(source, at = performance.now()) {
    const key = this.#pressed.get(source);
    if (key === undefined) return false;
    this.#pressed.delete(source);
    if (![...this.#pressed.values()].includes(key)) this.#report("keyup", key, at);
    return true;
  }

  releaseAll() {
    for (const source of [...this.#pressed.keys()]) this.release(source);
  }

  /** @param {"keydown" | "keyup"} event @param {string} key @param {number} at */
  #report(event, key, at) {
    this.store.update({ held: [...new Set(this.#pressed.values())] });
    if (this.#player.session?.sendTimed({ type: "action", action: { event, key } }, at)) this.#emit("action", { event, key });
  }

  /** @param {string} name one of the model's controls @param {Value} value */
  set(name, value) {
    this.#player.session?.sendTimed({ type: "set", name, value }, performance.now());
  }

  /** @param {string} text empty for the base prompt */
  prompt(text) {
    this.#player.session?.sendTimed({ type: "prompt", text }, performance.now());
  }

  /**
   * Answers the phases login ({token}), form (the start inputs), ended and failed (nothing).
   * During play it starts a new world with these inputs.
   * @param {Inputs} values
   */
  submit(values = {}) {
    if (!this.#visit.answer(values) && this.#player.session) this.#player.startNext(values);
  }

  reset() {
    this.store.update({ isEditing: false });
    this.#player.session?.reset();
  }

  leave() {
    this.store.update({ isEditing: false });
    this.#player.session?.leave();
  }

  /** Also starts a picture that the browser has blocked. Call it from a click or a key press. @param {boolean} isMuted */
  mute(isMuted) {
    this.store.update({ isMuted });
    this.#screen?.play();
  }

  /** Gives the place up, and stops for good. */
  close() {
    this.#player.quit();
    this.#closer.abort();
  }
}
