// What both transports give: a stream to show, and messages each way.

/** @import { Message } from "./api.js" */

/**
 * @typedef {object} Link
 * @property {"webrtc" | "websocket"} transport
 * @property {Inbox} inbox
 * @property {MediaStream} stream what the video element plays
 * @property {(message: object) => boolean} send false if the link is not open
 * @property {() => Promise<{bytes: number, frames: number}>} received the video that has come and been decoded so far
 * @property {(shown: VideoFrameCallbackMetadata) => {rtp: number, receivedAt?: number} | null} originOf which of the server's frames that is
 * @property {() => MediaStreamTrack[]} tracks picture and sound, for a recorder
 * @property {(isMuted: boolean) => void} [mute] for sound that the video element does not play
 */

/** A link's messages from the server, and its lifetime. */
export class Inbox {
  #closer = new AbortController();
  /** Ends when the link closes, and with it every listener and timer that was given it. */
  signal = this.#closer.signal;
  /** @type {Message[]} */
  #unheard = [];
  /** @type {(message: Message) => void} */
  #listener = (message) => void this.#unheard.push(message);

  /** Hands over every message, those that came earlier first. @param {(message: Message) => void} listener */
  listen(listener) {
    this.#listener = listener;
    for (const message of this.#unheard.splice(0)) listener(message);
  }

  /** @param {Message} message */
  deliver(message) {
    if (!this.signal.aborted) this.#listener(message);
  }

  /** A connection that ends with no word from the server reads like one that it closed. */
  lose() {
    this.deliver({ type: "closed", reason: "lost" });
  }

  close() {
    this.#closer.abort();
  }
}
