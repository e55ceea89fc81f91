// A player's visit: one connection after another, and what happens between them.

import { filesOf, Refusal, withoutFiles } from "./api.js";
import { connectPlayer } from "./connect.js";
import { socketProblem } from "./diagnose.js";
import { Session } from "./session.js";
import { newWorld } from "./state.js";
import { keep, recall } from "./storage.js";

/** @import { Inputs, Model, Place } from "./api.js" */
/** @import { Ending } from "./session.js" */
/** @import { ReadyConfig, Visit } from "./visit.js" */

const aboutInputs = ["bad_inputs", "upload_too_large", "image_too_large"];

export class Player {
  /** @type {Session | null} */
  session = null;
  #visit;
  #store;
  /** The model that the place and the inputs are for. @type {Model | null} */
  #model = null;
  /** @type {Place | null} */
  #place = null;
  /** A place whose session is gone. Its token still gets a spot in line back, for a while. @type {Place | null} */
  #formerPlace = null;
  #survivesReload = false;
  #mustAsk = true;
  #formProblem = "";
  /** Asks the loop that plays for a new world with new files. @type {(inputs: Inputs) => void} */
  #upload = () => {};

  /** @param {Visit} visit */
  constructor(visit) {
    this.#visit = visit;
    this.#store = visit.store;
  }

  /** @param {ReadyConfig | null} config */
  async run(config) {
    const visit = this.#visit;
    addEventListener("pagehide", () => this.#unload(), { signal: visit.parts.signal });
    for (; config; config = await visit.whenReady(this.hasPlace())) {
      if (config.model !== this.#model) this.#meet(config.model);
      try {
        await this.#afterEnding(await this.#play(config));
      } catch (error) {
        await this.#afterRefusal(Refusal.of(error));
      }
    }
  }

  /** Whether the server may still know this tab, which may just have been reloaded. */
  hasPlace() {
    return Boolean(this.#model ? (this.#place ?? this.#formerPlace) : recall(this.#storageName())?.place);
  }

  /** Gives the place up for good. */
  quit() {
    this.session?.leave();
    this.#hold(null);
  }

  /** Starts the next world on the place that is held. @param {Inputs} inputs */
  startNext(inputs) {
    const before = this.#store.state.inputs;
    this.#store.update({ isEditing: false });
    // Files travel only with an offer.
    if (filesOf(inputs).some(([name, file]) => file !== before[name])) return this.#upload(inputs);
    this.#store.update({ inputs });
    this.#hold(this.#place);
    this.session?.reset(withoutFiles(inputs));
  }

  /** A disconnect ends the session for good, so a page that a reload can bring back must not send one. */
  #unload() {
    const canReturn = this.#place?.resumeToken || (this.#place?.placeToken && this.#store.state.phase === "waiting");
    if (!canReturn || !this.#survivesReload) this.quit();
  }

  /** Takes up what this tab had before a reload, if it was with the same model. @param {Model} model */
  #meet(model) {
    const saved = recall(this.#storageName());
    const isSame = saved?.model === JSON.stringify(model);
    [this.#model, this.#place, this.#formerPlace, this.#formProblem] = [model, isSame ? saved.place : null, null, ""];
    this.#mustAsk = !this.#place;
    if (isSame) this.#store.update({ inputs: saved.inputs, keptFiles: saved.keptFiles });
  }

  /** A new ticket is a new visit. */
  #storageName() {
    const { server } = this.#visit;
    return `place ${server.url("")} ${server.ticket.split(".")[2] ?? ""}`;
  }

  /** @param {Place | null} place */
  #hold(place) {
    [this.#place, this.#formerPlace] = [place, null];
    if (!place) this.#store.update({ keptFiles: {} });
    const { inputs, keptFiles } = this.#store.state;
    this.#survivesReload = keep(this.#storageName(), { model: JSON.stringify(this.#model), place: this.#place, inputs: withoutFiles(inputs), keptFiles });
  }

  /** @param {ReadyConfig} config @returns {Promise<Ending>} */
  async #play(config) {
    const store = this.#store;
    if (!this.#place && this.#mustAsk && config.model.start_inputs.length > 0) {
      store.update({ inputs: await this.#visit.ask("form", "", this.#formProblem), isEditing: false });
      [this.#mustAsk, this.#formProblem] = [false, ""];
      // The server may have changed while the form was open.
      return { reason: "asked", error: "" };
    }
    try {
      let session = await this.#join(config, this.#place ? null : store.state.inputs);
      for (;;) {
        /** @type {Promise<{inputs: Inputs}>} */
        const upload = new Promise((resolve) => (this.#upload = (inputs) => resolve({ inputs })));
        const next = await Promise.race([session.ending, upload]);
        if ("inputs" in next) {
          session = (await this.#replaceWorld(config, next.inputs)) ?? session;
        } else if (next.reason === "no_picture") {
          // The old link holds the place until the WebSocket has it.
          this.#visit.fellBack = true;
          session = await this.#join(config, null);
        } else {
          return next;
        }
      }
    } finally {
      this.session?.link.inbox.close();
      this.session = null;
      this.#visit.parts.onDisconnect();
    }
  }

  /** The old world goes on until the server has accepted the new one's inputs. @param {ReadyConfig} config @param {Inputs} inputs */
  async #replaceWorld(config, inputs) {
    const store = this.#store;
    const { phase } = store.state;
    store.enter("connecting", "uploading");
    try {
      return await this.#join(config, inputs);
    } catch (error) {
      const { code, message } = Refusal.of(error);
      if (!aboutInputs.includes(code)) {
        store.update({ inputs });
        this.quit();
        this.#mustAsk = false;
        throw error;
      }
      store.enter(phase, code, message);
      store.update({ isEditing: true });
      return null;
    }
  }

  /** @param {ReadyConfig} config @param {Inputs | null} inputs null to go on with the place's world */
  async #join(config, inputs) {
    const visit = this.#visit;
    const store = this.#store;
    await visit.parts.beforeConnect();
    let sessionId = "";
    let replica = "";
    const link = await connectPlayer(visit, config, inputs, this.#place ?? this.#formerPlace, (place) => {
      ({ sessionId, replica } = place);
      if (inputs) store.update({ inputs, keptFiles: Object.fromEntries(filesOf(inputs).map(([name, file]) => [name, file.name])) });
      visit.server.sessionKey = place.sessionKey;
      this.#hold(place);
      store.enter("connecting", inputs ? "" : "resuming");
    });
    const canFallBack = link.transport === "webrtc" && !visit.parts.transport && !socketProblem();
    visit.retries = 0;
    this.session?.link.inbox.close();
    // A friend of a ticket's holder needs a ticket too, so the link would be of no use.
    const watchURL = config.spectators && config.may_watch ? visit.server.url("", { watch: sessionId, server: replica }).href : "";
    store.update({ ...newWorld(config.model), sessionId, watchURL });
    return (this.session = new Session(visit, link, config, canFallBack));
  }

  /** @param {Ending} ending */
  async #afterEnding({ reason, error }) {
    const visit = this.#visit;
    const store = this.#store;
    if (reason === "asked") return;
    store.update({ toast: "" });
    if (reason !== "lost") this.#hold(null);
    if (reason === "lost" || reason === "shutdown") {
      store.enter("connecting", reason);
      return visit.backOff();
    }
    const inputs = await visit.ask("ended", reason, error);
    // A form that was open stays open under the ending, so these are its values.
    this.#mustAsk = !store.state.isEditing;
    if (store.state.isEditing) store.update({ inputs, isEditing: false });
  }

  /** The next offer brings the inputs again. A reload has lost the files among them. */
  #loseSession() {
    const place = this.#place;
    const { inputs, keptFiles } = this.#store.state;
    const lost = Object.entries(keptFiles).filter(([input]) => !(input in inputs)).map(([, name]) => name);
    this.#hold(null);
    this.#formerPlace = place;
    if (lost.length > 0) [this.#mustAsk, this.#formProblem] = [true, `Choose ${lost.join(" and ")} again. A place in line is kept for 30 seconds.`];
  }

  /** @param {Refusal} refusal */
  async #afterRefusal({ code, message }) {
    const visit = this.#visit;
    if (visit.parts.signal.aborted) return;
    // No spot was kept, so the next offer is a new visitor's, and a balancer may choose any server.
    if (code === "full" || code === "not_ready") this.#formerPlace = null;
    if (code === "unknown_resume") {
      this.#loseSession();
    } else if (code === "full" || code === "visitor_limit") {
      // Just after a reload, the place that is taken is this page's own.
      if (visit.retries > 0) this.#store.enter("busy", code, message);
      // An upload is not repeated until it stands a chance.
      do await visit.backOff();
      while (filesOf(this.#store.state.inputs).length > 0 && visit.retries > 1 && !visit.parts.signal.aborted && !(await visit.server.hasFreePlace()));
    } else if (["not_ready", "unreachable", "unauthorized"].includes(code)) {
      await visit.backOff();
    } else if (aboutInputs.includes(code) && this.#model?.start_inputs.length) {
      [this.#mustAsk, this.#formProblem] = [true, message];
    } else {
      await visit.ask("failed", code, message);
      this.#mustAsk = true;
    }
  }
}
