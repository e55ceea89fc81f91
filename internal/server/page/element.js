// <worldtick-player>: joins a Client, the page that is drawn from its state, and the input devices.

import { Adapter } from "./adapter.js";
import { listenForSound, listenToButtons } from "./buttons.js";
import { Client } from "./client.js";
import { listenToClipButton } from "./clip.js";
import { create } from "./dom.js";
import { draw, widgetsFor } from "./draw.js";
import { listenToGamepad } from "./gamepad.js";
import { listenToKeyboard } from "./keyboard.js";
import { buildMarkup } from "./markup.js";
import { listenToPointer } from "./pointer.js";

/** @import { View } from "./markup.js" */

export class WorldtickPlayer extends HTMLElement {
  static observedAttributes = ["server", "ticket", "watch", "replica", "transport", "seed"];

  /** Null while the element is not in a document. @type {Client | null} */
  client = null;
  #stopper = new AbortController();
  #isStale = false;

  connectedCallback() {
    if (!this.client) this.#start();
  }

  disconnectedCallback() {
    // An element that was only moved keeps its session.
    queueMicrotask(() => this.isConnected || this.#stop());
  }

  /** @param {string} _name @param {string | null} before @param {string | null} now */
  attributeChangedCallback(_name, before, now) {
    if (!this.client || before === now || this.#isStale) return;
    this.#isStale = true;
    queueMicrotask(() => {
      this.#isStale = false;
      this.#stop();
      if (this.isConnected) this.#start();
    });
  }

  #stop() {
    this.#stopper.abort();
    this.client?.close();
    this.client = null;
  }

  /** As the whole page it needs no shadow root, and a model's adapter can find its elements in the document. @param {View} view */
  #attach({ player }) {
    if (this.hasAttribute("whole-page")) return this.replaceChildren(player);
    const styles = create("link", { rel: "stylesheet", href: new URL("page.css", import.meta.url).href });
    player.hidden = true;
    styles.onload = styles.onerror = () => (player.hidden = false);
    (this.shadowRoot ?? this.attachShadow({ mode: "open" })).replaceChildren(styles, player);
  }

  #start() {
    const { signal } = (this.#stopper = new AbortController());
    const isWholePage = this.hasAttribute("whole-page");
    const view = buildMarkup();
    const option = (/** @type {string} */ name) => this.getAttribute(name) || undefined;
    const client = (this.client = new Client({
      video: view.video, server: option("server"), ticket: option("ticket"), watch: this.getAttribute("watch"),
      replica: option("replica"), transport: option("transport"), seed: option("seed"),
      beforeConnect: /** @returns {Promise<void>} */ () => adapter.beforeConnect(),
    }));
    const adapter = new Adapter(client, view);
    let model = client.state.model;
    let widgets = widgetsFor(model, client.set.bind(client));
    const redraw = () => {
      if (client.state.model !== model) widgets = widgetsFor((model = client.state.model), client.set.bind(client));
      const fieldBefore = view.fields.firstChild;
      draw(view, widgets, client.state);
      // In another site's page, the focus is not ours to take.
      if (view.fields.firstChild !== fieldBefore && (isWholePage || this.matches(":focus-within"))) view.fields.querySelector("label")?.control?.focus();
      void adapter.mount();
      this.dataset.state = view.player.dataset.state;
      this.dispatchEvent(new Event("statechange"));
    };
    client.addEventListener("change", redraw, { signal });
    this.#attach(view);
    redraw();

    const keyScope = isWholePage ? window : view.player;
    listenToButtons(client, view, () => widgets, signal);
    listenForSound(client, view, keyScope, signal);
    listenToKeyboard(client, view, keyScope, signal);
    listenToPointer(client, view, signal);
    listenToGamepad(client, view, signal);
    listenToClipButton(client, view.clip, signal);
  }
}
