// What a player's visit and a spectator's share: waiting for the server, logging in, and waiting for an answer.

import { Refusal } from "./api.js";
import { newWorld } from "./state.js";
import { sleep } from "./timers.js";

/** @import { Config, Inputs, Message, Model, Server } from "./api.js" */
/** @import { Phase, Store } from "./state.js" */

/** @typedef {Config & {model: Model}} ReadyConfig */

/**
 * @typedef {object} Parts
 * @property {Server} server
 * @property {Store} store
 * @property {HTMLVideoElement} video
 * @property {AbortSignal} signal ends the visit
 * @property {string} transport "webrtc", "websocket", or empty to try both
 * @property {(message: Message) => void} onMessage
 * @property {() => Promise<unknown> | void} beforeConnect
 * @property {() => void} onDisconnect
 */

const pollMs = 1000;
const firstRetryMs = 250;
const longestRetryMs = 3000;

export class Visit {
  /** How many times it has backed off since it last connected. */
  retries = 0;
  /** Whether the latest connection had to fall back. The next then skips WebRTC. */
  fellBack = false;
  /** @type {((values: Inputs) => void) | null} */
  #resolveQuestion = null;

  /** @param {Parts} parts */
  constructor(parts) {
    this.parts = parts;
    this.store = parts.store;
    this.server = parts.server;
  }

  /**
   * @param {boolean} hasPlace the line outlives a restart, so one who stood in it need not wait for the model
   * @returns {Promise<ReadyConfig | null>} once the server can take an offer; null when the visit is over
   */
  async whenReady(hasPlace = false) {
    const { store, server } = this;
    while (!this.parts.signal.aborted) {
      const config = await server.config().catch((error) => {
        const { code, message } = Refusal.of(error);
        store.enter("unreachable", "", error instanceof Refusal && code !== "unreachable" ? message : "");
      });
      if (config?.login_required) {
        await this.#logIn(config.login_error ?? "");
        continue;
      }
      if (config) {
        const model = this.#adopt(config.model);
        store.update({ config });
        if (model && config.phase === "ready") return { ...config, model };
        store.enter("loading", config.phase, config.detail);
        if (model && hasPlace && config.phase === "restarting") return { ...config, model };
      }
      await sleep(pollMs);
    }
    return null;
  }

  /** One who came back to the line during a restart learns only now that the model is ready. */
  admitted() {
    const { config } = this.store.state;
    if (config?.phase === "restarting") this.store.update({ config: { ...config, phase: "ready" } });
  }

  /** Nothing that was chosen for one model is kept for another. @param {Model | null} model */
  #adopt(model) {
    if (model && JSON.stringify(model) !== JSON.stringify(this.store.state.model)) {
      this.store.update({ model, modelName: "", inputs: {}, keptFiles: {}, isEditing: false, ...newWorld(model) });
    }
    return this.store.state.model;
  }

  /** @param {string} problem */
  async #logIn(problem) {
    for (;;) {
      const { token } = await this.ask("login", "", problem);
      try {
        return await this.server.logIn(String(token).trim());
      } catch (error) {
        problem = Refusal.of(error).message;
      }
    }
  }

  /** Enters a phase that lasts until the visitor answers. @param {Phase} phase @returns {Promise<Inputs>} */
  async ask(phase, cause = "", detail = "") {
    this.store.enter(phase, cause, detail);
    const values = await new Promise((resolve) => (this.#resolveQuestion = resolve));
    this.#resolveQuestion = null;
    if (phase !== "login") this.store.enter("connecting");
    return values;
  }

  /** @param {Inputs} values @returns {boolean} whether there was a question */
  answer(values) {
    this.#resolveQuestion?.(values);
    return this.#resolveQuestion !== null;
  }

  /** The pause varies, so that the players of a server that died do not all come back at once. */
  backOff() {
    return sleep(Math.min(firstRetryMs * 2 ** this.retries++, longestRetryMs) * (0.75 + Math.random() / 2));
  }
}
