// A player's visit: one connection after another, and what to say between them.

import { Adapter } from "./adapter.js";
import { hasFiles, placeIsFree, postOffer, Refusal, withoutFiles } from "./api.js";
import { byId, sleep, typedById } from "./dom.js";
import { EventPanel } from "./events.js";
import { ask } from "./form.js";
import { Keyboard } from "./keyboard.js";
import { Link } from "./link.js";
import { showFailure, whenReady } from "./lobby.js";
import { hideToast, sentence, showNotice, showPicture } from "./notice.js";
import { Session } from "./session.js";
import { savedTicket, saveTicket } from "./ticket.js";

/** @import { Config, Inputs, Model, Ticket } from "./api.js" */
/** @import { Ending } from "./session.js" */

/** @typedef {Config & {model: Model}} ReadyConfig */

/** @type {Record<string, string>} */
const endings = {
  completed: "The model has played this world to its end.",
  model_failed: "The model failed.",
  timeout: "The server heard nothing from this page for too long.",
  time_limit: "Your time on this server is up.",
  idle: "There was no input for a while, so your place was freed.",
  replaced: "This world goes on in another tab.",
  disconnected: "The server closed the connection.",
  left: "You left, and your place is free for someone else.",
};

const firstRetryMs = 250;
const longestRetryMs = 3000;

export class Player {
  /** @type {Session | null} */
  #session = null;
  /** What was last entered in the form. @type {Inputs | null} */
  #inputs = null;
  #formText = "";
  #mustAsk = true;
  #retryMs = firstRetryMs;
  #send = (/** @type {object} */ message) => this.#session?.send(message) ?? false;
  keyboard = new Keyboard();
  events = new EventPanel(this.#send);
  adapter = new Adapter(this.#send, () => this.keyboard.releaseAll());
  onComplete = () => void this.#changeInputs("complete");

  async run() {
    byId("reset").onclick = () => this.#session?.reset();
    byId("change").onclick = () => this.#changeInputs("form");
    byId("leave").onclick = () => this.#session?.leave("left");
    // A disconnect ends the world for good, so a reload that can resume must not send one.
    addEventListener("pagehide", () => savedTicket() || this.#send({ type: "disconnect" }));
    this.#showButtons(null);
    let config = await whenReady();
    await this.adapter.load(config);
    for (;;) {
      try {
        await this.#afterEnding(await this.#play(config));
      } catch (error) {
        await this.#afterRefusal(error);
      }
      config = await whenReady();
    }
  }

  /** @param {ReadyConfig} config @returns {Promise<Ending>} */
  async #play(config) {
    const { model } = config;
    this.keyboard.draw(model.keys);
    this.events.draw(model.events, model.base_prompt);
    byId("look").hidden = !model.needs.includes("camera");
    byId("change").hidden = model.start_inputs.length === 0;
    const resume = savedTicket();
    if (!resume && this.#mustAsk && model.start_inputs.length > 0) {
      this.#inputs = await ask({ ...this.#form(config), state: "form", title: "Start a world", text: this.#formText });
      this.#mustAsk = false;
      this.#formText = "";
      showNotice("connecting", "Connecting");
    }
    await this.adapter.call("beforeConnect");
    const link = new Link(config.ice_servers);
    try {
      const session = (this.#session = new Session(link, config, this));
      const { sdp, hint, ticket } = await postOffer(await link.offer(), this.#inputs ?? {}, resume);
      saveTicket(ticket);
      showNotice("connecting", resume ? "Returning to your world" : "Connecting");
      await link.connect(sdp, hint);
      this.#retryMs = firstRetryMs;
      this.#showButtons(ticket);
      return await session.ended();
    } finally {
      this.#session = null;
      link.close();
      this.#showButtons(null);
      void this.adapter.call("onDisconnect");
    }
  }

  /** @param {Ending} ending */
  async #afterEnding({ reason, error }) {
    hideToast();
    if (reason !== "lost") saveTicket(null);
    if (reason === "new_inputs") return;
    if (reason === "lost" || reason === "shutdown") {
      showNotice("connecting", reason === "lost" ? "The connection was lost" : "The server is shutting down", "Connecting again.");
      return this.#backOff();
    }
    const text = `${endings[reason] ?? sentence(reason)}\n${error}`.trim();
    await ask({ state: "ended", title: "The session has ended", text, button: "Play again" });
    this.#mustAsk = true;
    showNotice("connecting", "Connecting");
  }

  /** @param {unknown} error */
  async #afterRefusal(error) {
    const code = error instanceof Refusal ? error.code : "failed";
    if (code === "unknown_resume") {
      saveTicket(null);
    } else if (code === "full") {
      // Just after a reload, the place that is taken is this page's own.
      if (this.#retryMs > firstRetryMs) {
        showNotice("busy", "The server is busy", "Every place is taken. This page keeps trying, and play starts by itself.");
      }
      // An upload is not repeated until it stands a chance.
      do await this.#backOff();
      while (hasFiles(this.#inputs ?? {}) && this.#retryMs > 2 * firstRetryMs && !(await placeIsFree()));
    } else if (["not_ready", "unreachable", "unauthorized"].includes(code)) {
      await this.#backOff();
    } else if (error instanceof Refusal && ["bad_inputs", "upload_too_large"].includes(code)) {
      this.#mustAsk = true;
      this.#formText = sentence(error.message);
      await this.#backOff();
    } else {
      await showFailure(error);
      saveTicket(null);
      this.#mustAsk = true;
      showNotice("connecting", "Connecting");
    }
  }

  /** The pause varies, so that the players of a server that died do not all come back at once. */
  async #backOff() {
    await sleep(this.#retryMs * (0.75 + Math.random() / 2));
    this.#retryMs = Math.min(this.#retryMs * 2, longestRetryMs);
  }

  /** @param {ReadyConfig} config */
  #form({ model, max_upload_bytes: maxUploadBytes }) {
    return { button: "Start", fields: model.start_inputs, values: this.#inputs ?? {}, maxUploadBytes };
  }

  /** Asks for the next world's inputs while the connection stays open. @param {"form" | "complete"} state */
  async #changeInputs(state) {
    const session = this.#session;
    if (!session) return;
    this.keyboard.releaseAll();
    const title = state === "form" ? "Start another world" : "This world is complete";
    const inputs = await ask({ ...this.#form(session.config), state, title, cancellable: true });
    if (session !== this.#session) return;
    if (!inputs) return showPicture(state === "form" ? "playing" : "complete");
    const before = this.#inputs ?? {};
    this.#inputs = inputs;
    // Files travel only with an offer.
    const filesChanged = session.config.model.start_inputs.some(({ name, kind }) => kind === "file" && inputs[name] !== before[name]);
    if (filesChanged) return session.leave("new_inputs");
    session.reset(withoutFiles(inputs));
  }

  /** @param {Ticket | null} ticket null while there is no connection */
  #showButtons(ticket) {
    for (const id of ["look", "reset", "change", "leave"]) typedById(id, HTMLButtonElement).disabled = !ticket;
    const share = typedById("share", HTMLAnchorElement);
    share.hidden = !ticket || !this.#session?.config.spectators;
    if (!ticket) return;
    share.href = `/?${new URLSearchParams({ watch: ticket.sessionId, ...(ticket.server && { server: ticket.server }) })}`;
  }
}
