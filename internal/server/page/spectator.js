// A spectator's visit: watches someone else's session.

import { Refusal } from "./api.js";
import { connectSpectator } from "./connect.js";
import { Screen } from "./screen.js";
import { sleep } from "./timers.js";

/** @import { ReadyConfig, Visit } from "./visit.js" */

const retryMs = 1500;

export class Spectator {
  /** @type {Screen | null} */
  screen = null;
  #visit;

  /** @param {Visit} visit @param {string} sessionId empty for whoever has played longest @param {string} replica */
  constructor(visit, sessionId, replica) {
    this.#visit = visit;
    this.sessionId = sessionId;
    this.replica = replica;
  }

  /** @param {ReadyConfig | null} config */
  async run(config) {
    const visit = this.#visit;
    const { store } = visit;
    for (; config; config = await visit.whenReady()) {
      try {
        const reason = await this.#watch(config);
        // Coming back would only take the ticket's seat from the other tab.
        if (reason === "replaced") await visit.ask("ended", reason);
        store.enter("connecting", "stopped");
        // The next offer's refusal says why, if the session has ended.
        await visit.backOff();
      } catch (error) {
        const { code, message, reason } = Refusal.of(error);
        if (code === "unknown_session" && this.sessionId) await visit.ask("ended", reason);
        else if (code === "unknown_session") store.enter("waiting");
        else if (code === "full") store.enter("busy");
        else if (!["unreachable", "not_ready", "unauthorized"].includes(code)) await visit.ask("failed", code, message);
        await sleep(retryMs);
      }
    }
  }

  /** @param {ReadyConfig} config @returns {Promise<string>} why the picture stopped */
  async #watch(config) {
    const visit = this.#visit;
    const link = await connectSpectator(visit, config, this.sessionId, this.replica);
    visit.retries = 0;
    visit.store.enter("starting");
    this.screen = new Screen(visit, link);
    const { reason } = await new Promise((resolve) => link.inbox.listen((message) => message.type === "closed" && resolve(message)));
    this.screen = null;
    link.inbox.close();
    return reason;
  }
}
