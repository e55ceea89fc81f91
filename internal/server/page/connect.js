// Opens a link: WebRTC if it gets through quickly, and otherwise a WebSocket to the same place.

import { Refusal } from "./api.js";
import { decodesH264, losslessWarning, rtcProblem, socketProblem } from "./diagnose.js";
import { RtcLink } from "./rtc_link.js";
import { SocketLink } from "./socket_link.js";

/** @import { Inputs, Place } from "./api.js" */
/** @import { Link } from "./link.js" */
/** @import { ReadyConfig, Visit } from "./visit.js" */

/** @typedef {{gatherMs: number, reachMs?: number}} Patience */

// With a fallback at hand, these leave time for a picture within 3 s.
const hurried = { gatherMs: 500, reachMs: 1000 };
const patient = { gatherMs: 3000 };

/**
 * @param {Visit} visit @param {ReadyConfig} config
 * @param {Inputs | null} inputs null to go on with the place's world
 * @param {Place | null} place
 * @param {(place: Place) => void} onPlace called as soon as the server has given one
 */
export function connectPlayer(visit, config, inputs, place, onPlace) {
  /** @param {Place} given */
  const take = (given) => {
    onPlace(given);
    // A second attempt takes this place over, with the files that it has.
    if (given.placeToken) [inputs, place] = [null, given];
  };
  return connect(visit, config, true, {
    async rtc(link, { gatherMs, reachMs }) {
      const answer = await visit.server.offer(await link.offer(gatherMs), inputs, place);
      take(answer.place);
      await link.connect(answer.sdp, answer.hint, reachMs);
    },
    socket: async (link) => take(await link.connect(visit.server, inputs, place)),
  });
}

/** @param {Visit} visit @param {ReadyConfig} config @param {string} sessionId empty for the oldest @param {string} replica */
export function connectSpectator(visit, config, sessionId, replica) {
  const { server } = visit;
  let giveUpSeat = () => {};
  return connect(visit, config, false, {
    async rtc(link, { gatherMs, reachMs }) {
      const { sdp, stop } = await server.watch(await link.offer(gatherMs), sessionId, replica);
      giveUpSeat = stop;
      link.inbox.signal.addEventListener("abort", stop);
      addEventListener("pagehide", stop, { signal: link.inbox.signal });
      await link.connect(sdp, "", reachMs);
    },
    async socket(link) {
      giveUpSeat();
      await link.connect(server, null, { replica }, sessionId);
    },
  });
}

/**
 * @param {Visit} visit @param {ReadyConfig} config @param {boolean} isPlayer
 * @param {{rtc: (link: RtcLink, patience: Patience) => Promise<void>, socket: (link: SocketLink) => Promise<void>}} open
 * @returns {Promise<Link>}
 */
async function connect(visit, config, isPlayer, open) {
  const { transport: only, signal } = visit.parts;
  /** @type {string[]} */
  const problems = [];
  const isUsable = (/** @type {string} */ transport, /** @type {string} */ problem) => {
    if (only && only !== transport) return false;
    if (problem) problems.push(problem);
    return !problem;
  };
  const canRtc = isUsable("webrtc", rtcProblem());
  const canSocket = isUsable("websocket", socketProblem());
  /** @type {Link[]} */
  const failed = [];
  /** @template {Link} T @param {T} link @param {(link: T) => Promise<void>} work */
  const attempt = async (link, work) => {
    failed.push(link);
    try {
      signal.throwIfAborted();
      await work(link);
      signal.throwIfAborted();
    } catch (error) {
      if (Refusal.of(error).code !== "no_media") throw error;
      problems.unshift(Refusal.of(error).message);
      return null;
    }
    failed.pop();
    return link;
  };
  try {
    const triesRtc = canRtc && !(canSocket && visit.fellBack);
    /** @type {Link | null} */
    let link = triesRtc ? await attempt(new RtcLink(config, isPlayer), (rtc) => open.rtc(rtc, canSocket ? hurried : patient)) : null;
    if (!link && canSocket) {
      link = await attempt(new SocketLink(config.websocket_url, !(await decodesH264())), open.socket);
      // A slow link may have needed more time than WebRTC was given.
      if (!link && canRtc) link = await attempt(new RtcLink(config, isPlayer), (rtc) => open.rtc(rtc, patient));
    }
    visit.fellBack = link?.transport === "websocket";
    if (link instanceof SocketLink && link.isLossless) visit.store.toast(losslessWarning());
    if (link) return link;
    throw new Refusal("no_media", [...new Set(problems)].join("\n") || `This server has no transport named ${only}; use webrtc or websocket.`);
  } finally {
    // Only now, since closing a link before the next has its place could give that place up.
    for (const link of failed) link.inbox.close();
  }
}
