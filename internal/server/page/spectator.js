// Watches someone else's session over WHEP.

import { postSpectatorOffer, Refusal } from "./api.js";
import { sleep, video } from "./dom.js";
import { showRates } from "./figures.js";
import { ask } from "./form.js";
import { Link } from "./link.js";
import { showFailure, whenReady } from "./lobby.js";
import { showNotice, showPicture } from "./notice.js";

/** @import { Config } from "./api.js" */

const retryMs = 1500;

/** @param {string} sessionId empty for whoever has played longest @param {string} server */
export async function spectate(sessionId, server) {
  document.body.classList.add("spectator");
  for (;;) {
    try {
      await watch(await whenReady(), sessionId, server);
      showNotice("connecting", "The picture has stopped", "Connecting again.");
    } catch (error) {
      const code = error instanceof Refusal ? error.code : "failed";
      if (code === "unknown_session" && sessionId) {
        await ask({ state: "ended", title: "The session has ended", text: "Its player has left.", button: "Try again" });
      } else if (code === "unknown_session") {
        showNotice("waiting", "Nobody is playing", "The picture appears when someone does.");
      } else if (code === "full") {
        showNotice("busy", "The server is busy", "This session has all the spectators it can take. This page keeps trying.");
      } else if (code !== "unreachable") {
        await showFailure(error);
      }
    }
    await sleep(retryMs);
  }
}

/** @param {Config} config @param {string} sessionId @param {string} server */
async function watch(config, sessionId, server) {
  const link = new Link(config.ice_servers);
  const { signal } = link;
  try {
    const { sdp, stop } = await postSpectatorOffer(await link.offer(), sessionId, server);
    signal.addEventListener("abort", stop);
    addEventListener("pagehide", stop, { signal });
    showNotice("starting", "Waiting for the picture");
    video.addEventListener("loadeddata", () => showPicture("watching"), { signal });
    await link.connect(sdp);
    showRates(link);
    await link.lost();
  } finally {
    link.close();
  }
}
