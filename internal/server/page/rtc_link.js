// One WebRTC connection, for a player or a spectator.

import { Refusal } from "./api.js";
import { connectionProblem } from "./diagnose.js";
import { Inbox } from "./link.js";
import { after, sleep } from "./timers.js";

/** @import { Link } from "./link.js" */
/** @import { ReadyConfig } from "./visit.js" */

const connectLimitMs = 12_000;
// A browser says "disconnected" after some seconds of silence, and often recovers just after.
const recoveryLimitMs = 2000;

/** @implements {Link} */
export class RtcLink {
  transport = /** @type {const} */ ("webrtc");
  inbox = new Inbox();
  stream = new MediaStream();
  #peer;
  /** @type {RTCDataChannel | null} */
  #channel = null;

  /** @param {ReadyConfig} config @param {boolean} hasChannel */
  constructor({ ice_servers: iceServers, model }, hasChannel) {
    const { inbox } = this;
    const peer = (this.#peer = new RTCPeerConnection({ iceServers, bundlePolicy: "max-bundle" }));
    inbox.signal.addEventListener("abort", () => peer.close());
    for (const kind of model.audio ? ["video", "audio"] : ["video"]) {
      peer.addTransceiver(kind, { direction: "recvonly" }).receiver.jitterBufferTarget = 0;
    }
    peer.ontrack = ({ track }) => this.stream.addTrack(track);
    if (!hasChannel) return;
    this.#channel = peer.createDataChannel("controls");
    this.#channel.onmessage = ({ data }) => inbox.deliver(JSON.parse(data));
    this.#channel.onclose = () => inbox.lose();
  }

  /** @param {number} gatherLimitMs @returns {Promise<string>} */
  async offer(gatherLimitMs) {
    const peer = this.#peer;
    const gathered = new Promise((resolve) => (peer.onicecandidate = ({ candidate }) => candidate || resolve(null)));
    // Chromium mixes Opus down to mono unless its own description asks for stereo.
    const { sdp = "" } = await peer.createOffer();
    await peer.setLocalDescription({ type: "offer", sdp: sdp.replace(/^(a=fmtp:(?!.*stereo=).*useinbandfec=1)/m, "$1;stereo=1") });
    // The server learns a browser's address from its first packet, so only relays are worth waiting for.
    if (peer.getConfiguration().iceServers?.length) await Promise.race([gathered, sleep(gatherLimitMs)]);
    return peer.localDescription?.sdp ?? "";
  }

  /**
   * Applies the answer and waits for the connection.
   * @param {string} sdp @param {string} hint the server's guess at why it might fail
   * @param {number} reachLimitMs how long it may take until a first packet is answered
   */
  async connect(sdp, hint, reachLimitMs = connectLimitMs) {
    const peer = this.#peer;
    const { signal } = this.inbox;
    const isOpen = () => peer.connectionState === "connected" && (this.#channel?.readyState ?? "open") === "open";
    await peer.setRemoteDescription({ type: "answer", sdp });
    await new Promise((resolve) => {
      const check = () => (isOpen() || peer.connectionState === "failed" || this.#channel?.readyState === "closed") && resolve(null);
      peer.addEventListener("connectionstatechange", check, { signal });
      for (const change of ["open", "close"]) this.#channel?.addEventListener(change, check, { signal });
      after(reachLimitMs, signal, () => ["connected", "completed"].includes(peer.iceConnectionState) || resolve(null));
      setTimeout(resolve, connectLimitMs);
      check();
    });
    if (!isOpen()) throw new Refusal("no_media", connectionProblem(peer, hint));
    this.#watchForLoss();
  }

  #watchForLoss() {
    const peer = this.#peer;
    const { inbox } = this;
    peer.onconnectionstatechange = () => {
      if (peer.connectionState === "connected") return;
      after(recoveryLimitMs, inbox.signal, () => peer.connectionState === "connected" || inbox.lose());
    };
    const { transport } = peer.getReceivers()[0];
    if (!transport) return;
    transport.onstatechange = () => transport.state === "closed" && inbox.lose();
    if (transport.state === "closed") inbox.lose();
  }

  /** @param {object} message */
  send(message) {
    if (this.#channel?.readyState !== "open") return false;
    this.#channel.send(JSON.stringify(message));
    return true;
  }

  async received() {
    const stats = await this.#peer.getStats().catch(() => new Map());
    const video = [...stats.values()].find(({ type, kind }) => type === "inbound-rtp" && kind === "video");
    return { bytes: video?.bytesReceived ?? 0, frames: video?.framesDecoded ?? 0 };
  }

  /** @param {VideoFrameCallbackMetadata} shown */
  originOf({ rtpTimestamp, receiveTime }) {
    return rtpTimestamp === undefined ? null : { rtp: rtpTimestamp, receivedAt: receiveTime };
  }

  tracks() {
    return this.stream.getTracks();
  }
}
