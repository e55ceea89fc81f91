// A model's own additions to the page: adapter.js and adapter.css among its assets.

import { create } from "./dom.js";

/** @import { Model } from "./api.js" */
/** @import { Client } from "./client.js" */
/** @import { View } from "./markup.js" */

/** @typedef {"mount" | "beforeConnect" | "onActionSent" | "onControlMessage" | "onDisconnect"} Hook */

// A browser keeps a module for the page's lifetime, so another model's adapter needs another address.
let modulesLoaded = 0;

export class Adapter {
  /** @type {Partial<Record<Hook, (...values: unknown[]) => unknown>>} */
  #hooks = {};
  /** @type {Model | null} */
  #model = null;
  /** @type {HTMLLinkElement | null} */
  #stylesheet = null;
  #mounted = Promise.resolve();
  #client;
  #view;
  #context;

  /** @param {Client} client @param {View} view */
  constructor(client, view) {
    const { store, server } = client;
    this.#client = client;
    this.#view = view;
    this.#context = {
      slots: { stage: view.stageSlot, status: view.statusSlot, panel: view.panelSlot, controls: view.controlsSlot },
      fetch: (/** @type {string} */ path, init = {}) => server.fetch(path, init),
      sendCommand: (/** @type {object} */ message) => client.send(message),
      releaseControls: () => client.releaseAll(),
      isVideoVisible: () => view.player.dataset.state === "playing",
      logEvent: (/** @type {string} */ text, { level = "info" } = {}) => (level === "error" ? store.toast(text) : console.info(text)),
      setModelName: (/** @type {string} */ modelName) => store.update({ modelName }),
      setResolution: () => {}, // The picture brings its own size.
    };
    client.addEventListener("message", (event) => void this.#call("onControlMessage", Reflect.get(event, "detail")));
    client.addEventListener("action", (event) => void this.#call("onActionSent", Reflect.get(event, "detail")));
    client.addEventListener("disconnect", () => void this.#call("onDisconnect"));
  }

  /** Mounts the model's additions, once for each model, as soon as it is ready. */
  mount() {
    const { model, config, isSpectator } = this.#client.state;
    if (model !== this.#model && config?.phase === "ready" && !isSpectator) this.#mounted = this.#load();
    return this.#mounted;
  }

  async beforeConnect() {
    await this.mount();
    await this.#call("beforeConnect");
  }

  /** Replaces whatever an earlier model had added. */
  async #load() {
    const { state, store, server } = this.#client;
    const { adapter_module: script, model_stylesheet: stylesheet } = state.config ?? {};
    [this.#model, this.#hooks] = [state.model, {}];
    for (const slot of Object.values(this.#context.slots)) slot.replaceChildren();
    this.#stylesheet?.remove();
    if (stylesheet) this.#view.player.after((this.#stylesheet = create("link", { rel: "stylesheet", href: server.url(stylesheet).href })));
    if (!script) return;
    try {
      this.#hooks = (await import(server.url(script, { load: String(modulesLoaded++ || "") }).href)).default ?? {};
    } catch (error) {
      store.toast(`The model's adapter.js did not load: ${error}`);
    }
    await this.#call("mount");
  }

  /** A hook that fails is reported, and play goes on. @param {Hook} hook @param {unknown[]} values */
  async #call(hook, ...values) {
    try {
      await this.#hooks[hook]?.(...values, this.#context);
    } catch (error) {
      this.#client.store.toast(`The model's adapter.js failed in ${hook}: ${error}`);
    }
  }
}
