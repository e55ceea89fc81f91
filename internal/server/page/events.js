// The buttons for a model's text events.

import { byId, create } from "./dom.js";

/** @import { TextEvent } from "./api.js" */

export class EventPanel {
  /** @type {TextEvent[]} */
  #events = [];
  #basePrompt = "";
  #active = "";

  /** @param {(message: object) => void} send */
  constructor(send) {
    this.send = send;
  }

  /** @param {TextEvent[]} events @param {string} basePrompt */
  draw(events, basePrompt) {
    this.#events = events;
    this.#basePrompt = basePrompt;
    byId("events").replaceChildren(...events.map(({ id, label, prompt }) => {
      const button = create("button", label || id);
      button.dataset.event = id;
      button.title = prompt;
      button.onclick = () => this.send({ type: "event", event_id: id, state: id === this.#active ? "clear" : "trigger" });
      return button;
    }));
    byId("events-panel").hidden = events.length === 0;
    this.setActive("");
  }

  /** Shows the event that the server says is active. @param {string} id empty for none */
  setActive(id) {
    this.#active = id;
    for (const button of byId("events").querySelectorAll("button")) {
      button.setAttribute("aria-pressed", String(button.dataset.event === id));
    }
    byId("prompt").textContent = this.#events.find((event) => event.id === id)?.prompt ?? this.#basePrompt;
  }
}
