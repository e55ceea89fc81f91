// One WebRTC connection that receives the video, for a player or a spectator.

import { Refusal } from "./api.js";
import { browserProblem, connectionProblem } from "./diagnose.js";
import { after, sleep, video } from "./dom.js";

const connectLimitMs = 12_000;
// A browser says "disconnected" after some seconds of silence, and often recovers just after.
const recoveryLimitMs = 2000;

export class Link {
  #closer = new AbortController();

  /** @param {RTCIceServer[]} iceServers */
  constructor(iceServers) {
    const problem = browserProblem();
    if (problem) throw new Refusal("no_media", problem);
    this.peer = new RTCPeerConnection({ iceServers, bundlePolicy: "max-bundle" });
    const { receiver } = this.peer.addTransceiver("video", { direction: "recvonly" });
    receiver.jitterBufferTarget = 0;
    this.peer.ontrack = ({ track }) => (video.srcObject = new MediaStream([track]));
    /** Ends when the link closes, and with it every listener and timer that was given it. */
    this.signal = this.#closer.signal;
    // The server learns a browser's address from its first packet, so only relays are worth waiting for.
    this.gatherLimitMs = iceServers.length > 0 ? 3000 : 0;
  }

  /** @returns {Promise<string>} */
  async offer() {
    const { peer } = this;
    const gathered = new Promise((resolve) => (peer.onicecandidate = ({ candidate }) => candidate || resolve(null)));
    await peer.setLocalDescription();
    await Promise.race([gathered, sleep(this.gatherLimitMs)]);
    return peer.localDescription?.sdp ?? "";
  }

  /** Applies the answer and waits for the connection. @param {string} sdp @param {string} hint the server's guess at why it might fail */
  async connect(sdp, hint = "") {
    const { peer, signal } = this;
    const settled = new Promise((resolve) => {
      const check = () => ["connected", "failed"].includes(peer.connectionState) && resolve(null);
      peer.addEventListener("connectionstatechange", check, { signal });
    });
    await peer.setRemoteDescription({ type: "answer", sdp });
    await Promise.race([settled, sleep(connectLimitMs)]);
    if (peer.connectionState !== "connected") throw new Refusal("no_media", connectionProblem(peer, hint));
  }

  /** @returns {Promise<void>} resolves when the server has hung up or gone silent */
  lost() {
    const { peer, signal } = this;
    return new Promise((resolve) => {
      peer.addEventListener("connectionstatechange", () => {
        if (peer.connectionState === "connected") return;
        after(recoveryLimitMs, signal, () => peer.connectionState === "connected" || resolve());
      }, { signal });
      const transport = peer.getReceivers()[0].transport;
      transport?.addEventListener("statechange", () => transport.state === "closed" && resolve(), { signal });
      if (transport?.state === "closed") resolve();
    });
  }

  /** @returns {Promise<{bytes: number, frames: number}>} what has been received and decoded so far */
  async received() {
    const stats = await this.peer.getStats().catch(() => new Map());
    for (const report of stats.values()) {
      if (report.type === "inbound-rtp") return { bytes: report.bytesReceived ?? 0, frames: report.framesDecoded ?? 0 };
    }
    return { bytes: 0, frames: 0 };
  }

  close() {
    this.#closer.abort();
    this.peer.close();
  }
}
