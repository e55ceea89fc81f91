// One WebSocket connection, for a player or a spectator. docs/reference/websocket.md has its format.

import { filesOf, placeIn, Refusal } from "./api.js";
import { Inbox } from "./link.js";
import { SocketSound } from "./socket_sound.js";
import { SocketVideo } from "./socket_video.js";
import { after, every } from "./timers.js";

/** @import { Inputs, Message, Place, Server } from "./api.js" */
/** @import { Link } from "./link.js" */

const headerBytes = 12;
const frameKind = 1;
const soundKind = 2;
// Proxies limit the size of one message, some to 2 MiB.
const sliceBytes = 1e6;
const openLimitMs = 10_000;
// The server's probes never leave a socket quiet for this long.
const silenceLimitMs = 10_000;
const notPassed = "A WebSocket to the server does not get through. A proxy must pass the Upgrade and Connection headers.";

/** @implements {Link} */
export class SocketLink {
  transport = /** @type {const} */ ("websocket");
  inbox = new Inbox();
  #video = new SocketVideo(this.inbox.signal, () => this.send({ type: "keyframe" }));
  #sound = new SocketSound(this.inbox.signal);
  stream = new MediaStream([this.#video.track]);
  /** @type {WebSocket | null} */
  #socket = null;
  #bytes = 0;
  #heardAt = 0;

  /** @param {string} path @param {boolean} isLossless whether to ask for frames that need no decoder */
  constructor(path, isLossless) {
    this.path = path;
    this.isLossless = isLossless;
  }

  /**
   * @param {Server} server @param {Inputs | null} inputs @param {Partial<Place> | null} place
   * @param {string} [watch] the session to be a spectator of
   * @returns {Promise<Place>}
   */
  async connect(server, inputs, place, watch) {
    const { inbox } = this;
    const replica = place?.replica ?? "";
    const socket = (this.#socket = new WebSocket(server.url(this.path, { server: replica }).href.replace(/^http/, "ws")));
    socket.binaryType = "arraybuffer";
    inbox.signal.addEventListener("abort", () => socket.close());
    after(openLimitMs, inbox.signal, () => socket.readyState === WebSocket.CONNECTING && socket.close());
    socket.onopen = () => {
      const files = filesOf(inputs);
      this.send({
        type: "hello", token: server.ticket || undefined, lossless: this.isLossless, watch, ...server.sessionRequest(inputs, place),
        files: files.map(([input, { name, type, size }]) => ({ input, name, media_type: type, size })),
      });
      for (const [, file] of files) {
        for (let at = 0; at < file.size; at += sliceBytes) socket.send(file.slice(at, at + sliceBytes));
      }
    };
    /** @type {Message} */
    const answer = await new Promise((resolve, reject) => {
      socket.onclose = () => reject(new Refusal("no_media", notPassed));
      socket.onmessage = ({ data }) => {
        socket.onmessage = (event) => this.#receive(event.data);
        socket.onclose = () => inbox.lose();
        resolve(JSON.parse(data));
      };
    });
    if (answer.type !== "answer") throw new Refusal(answer.code, answer.error, answer.reason);
    this.#heardAt = performance.now();
    every(1000, inbox.signal, () => performance.now() - this.#heardAt > silenceLimitMs && inbox.lose());
    return placeIn(answer, replica);
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    this.#heardAt = performance.now();
    if (typeof data === "string") {
      const message = JSON.parse(data);
      if (message.type !== "format") return this.inbox.deliver(message);
      this.#video.configure(message.video);
      this.#sound.configure(message.audio);
      return;
    }
    const header = new DataView(data);
    this.send({ type: "ack", seq: header.getUint32(4) });
    const [kind, isKey, ticks] = [header.getUint8(0), (header.getUint8(1) & 1) === 1, header.getUint32(8)];
    const payload = new Uint8Array(data, headerBytes);
    if (kind === soundKind) this.#sound.take(payload, ticks);
    if (kind !== frameKind) return;
    this.#bytes += payload.length;
    this.#video.take(payload, ticks, isKey);
  }

  /** @param {object} message */
  send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  async received() {
    return { bytes: this.#bytes, frames: this.#video.frames };
  }

  /** @param {VideoFrameCallbackMetadata} shown */
  originOf(shown) {
    return this.#video.originOf(shown);
  }

  /** @param {boolean} isMuted */
  mute(isMuted) {
    this.#sound.mute(isMuted);
  }

  tracks() {
    return [this.#video.track, ...this.#sound.tracks()];
  }
}
