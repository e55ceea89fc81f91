// A model's own additions to the page: adapter.js and adapter.css among its assets.

import { byId, create } from "./dom.js";
import { isState, toast } from "./notice.js";

/** @import { Config } from "./api.js" */

/** @typedef {"mount" | "beforeConnect" | "onActionSent" | "onControlMessage" | "onDisconnect"} Hook */

export class Adapter {
  /** @type {Partial<Record<Hook, (...values: unknown[]) => unknown>>} */
  #hooks = {};

  /** @param {(message: object) => boolean} sendCommand @param {() => void} releaseControls */
  constructor(sendCommand, releaseControls) {
    this.context = {
      slots: Object.fromEntries(["stage", "status", "panel", "controls"].map((name) => [name, byId(`slot-${name}`)])),
      sendCommand,
      releaseControls,
      isVideoVisible: () => isState("playing"),
      logEvent: (/** @type {string} */ text, { level = "info" } = {}) => (level === "error" ? toast(text) : console.info(text)),
      setModelName: (/** @type {string} */ name) => (byId("model-name").textContent = name),
      setResolution: () => {}, // The picture brings its own size.
    };
  }

  /** @param {Config} config */
  async load({ adapter_module: script, model_stylesheet: stylesheet }) {
    if (stylesheet) document.head.append(Object.assign(create("link"), { rel: "stylesheet", href: stylesheet }));
    if (!script) return;
    try {
      this.#hooks = (await import(script)).default ?? {};
    } catch (error) {
      toast(`The model's adapter.js did not load: ${error}`);
    }
    await this.call("mount");
  }

  /** A hook that fails is reported, and play goes on. @param {Hook} hook @param {unknown[]} values */
  async call(hook, ...values) {
    try {
      await this.#hooks[hook]?.(...values, this.context);
    } catch (error) {
      toast(`The model's adapter.js failed in ${hook}: ${error}`);
    }
  }
}
