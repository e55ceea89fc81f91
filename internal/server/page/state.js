// The one state of a visit. The connection code writes it, and the page is drawn from it.

/** @import { Config, Inputs, Model, TextEvent, Value } from "./api.js" */

/**
 * @typedef {"connecting" | "loading" | "login" | "form" | "busy" | "waiting" | "starting" | "playing" | "watching" |
 *   "stalled" | "complete" | "unreachable" | "failed" | "ended"} Phase
 */

/**
 * @typedef {object} State
 * @property {Phase} phase
 * @property {string} cause why it is in this phase: the server's phase, a refusal's code or an ending's reason
 * @property {string} detail the server's own words about that, if any
 * @property {boolean} isSpectator
 * @property {Config | null} config
 * @property {Model | null} model the same object for as long as the server has the same model
 * @property {"" | "webrtc" | "websocket"} transport empty while there is no connection
 * @property {string} sessionId of the session that is played
 * @property {string} watchURL where a spectator sees this session, if one can
 * @property {number} position in the line, from 1
 * @property {number | null} waitSeconds the server's estimate of the wait in line
 * @property {number | null} secondsLeft before the time limit
 * @property {Inputs} inputs the start inputs that were last sent
 * @property {Record<string, string>} keptFiles the names of the files that the server has for this session, by input
 * @property {boolean} isEditing whether the player is choosing the next world's inputs
 * @property {TextEvent[]} events
 * @property {string} activeEvent
 * @property {string} basePrompt
 * @property {string | null} prompt what the model gets, if the server has said
 * @property {Record<string, Value>} controls the values that the model gets
 * @property {string[]} held the model's keys that are down, in the order of their presses
 * @property {boolean} isMuted
 * @property {boolean} isBlocked whether the browser plays nothing until the player asks
 * @property {number | null} latencyMs from the latest input to the screen
 * @property {number | null} stepMs
 * @property {number | null} framesPerSecond
 * @property {number | null} bitsPerSecond
 * @property {string} toast a passing error
 * @property {string} modelName the name that the model's adapter has given it
 * @property {boolean} hasTouch
 * @property {boolean} isFullscreen
 * @property {Record<string, string>} keyLabels what the player's keyboard prints on a key, by the key's name
 * @property {number | null} clipSeconds the length of the clip that is being recorded
 */

const toastMs = 6000;

/** What holds while there is no connection. @satisfies {Partial<State>} */
export const disconnected = {
  transport: /** @type {const} */ (""), sessionId: "", watchURL: "", position: 0, waitSeconds: null, secondsLeft: null, held: [],
  isBlocked: false, latencyMs: null, stepMs: null, framesPerSecond: null, bitsPerSecond: null,
};

/** What holds when a world of this model begins. @param {Model | null} model @returns {Pick<State, "events" | "activeEvent" | "basePrompt" | "prompt" | "controls">} */
export function newWorld(model) {
  return {
    events: model?.events ?? [], activeEvent: "", basePrompt: model?.base_prompt ?? "", prompt: null,
    controls: Object.fromEntries(model?.controls?.map((control) => [control.name, control.default]) ?? []),
  };
}

/** Whether a world's picture is on screen. @param {State} state */
export function showsPicture({ phase }) {
  return ["playing", "watching", "stalled", "complete"].includes(phase);
}

/** Whether keys, the mouse and the pad reach the model. @param {State} state */
export function takesInput(state) {
  return state.transport !== "" && !state.isSpectator && !state.isEditing && (showsPicture(state) || state.phase === "starting");
}

export class Store {
  /** Replaced on each change, never modified. @type {Readonly<State>} */
  state = {
    phase: "connecting", cause: "", detail: "", isSpectator: false, config: null, model: null,
    inputs: {}, keptFiles: {}, isEditing: false, isMuted: true, toast: "",
    modelName: "", hasTouch: false, isFullscreen: false, keyLabels: {}, clipSeconds: null,
    ...disconnected, ...newWorld(null),
  };
  #onChange;
  #isDirty = false;
  #toastTimer = 0;

  /** @param {() => void} onChange called once for the changes that were made together */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {Partial<State>} changes */
  update(changes) {
    if (Object.entries(changes).every(([name, value]) => Reflect.get(this.state, name) === value)) return;
    this.state = { ...this.state, ...changes };
    if (this.#isDirty) return;
    this.#isDirty = true;
    queueMicrotask(() => {
      this.#isDirty = false;
      this.#onChange();
    });
  }

  /** @param {Phase} phase */
  enter(phase, cause = "", detail = "") {
    this.update({ phase, cause, detail });
  }

  /** @param {string} text */
  toast(text) {
    this.update({ toast: text });
    clearTimeout(this.#toastTimer);
    this.#toastTimer = setTimeout(() => this.update({ toast: "" }), toastMs);
  }
}
