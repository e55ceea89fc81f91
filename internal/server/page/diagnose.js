// Names the cause when the page loads but no video comes.

import { sentence } from "./sentence.js";

const shownAddresses = 4;
const noNetwork =
  "This browser found no network interface to use for WebRTC. It does not count loopback, even for a server on " +
  "the same machine. Connect to any network, or turn off the extension or policy that blocks WebRTC.";

/** @returns {string} why this browser cannot play from a WebSocket, or nothing */
export function socketProblem() {
  return typeof VideoFrame === "undefined" ? "This browser cannot play video from a WebSocket, which takes WebCodecs." : "";
}

/** Browsers have VideoDecoder only on a page from https:// or localhost. */
export async function decodesH264() {
  return typeof VideoDecoder !== "undefined" && Boolean((await VideoDecoder.isConfigSupported({ codec: "avc1.42e01f" })).supported);
}

export function losslessWarning() {
  const cause = isSecureContext ? "This browser cannot decode H.264" : "This page is not on https://";
  return `${cause}, so the video is barely compressed and needs a fast link.`;
}

/** @returns {string} why this browser cannot play over WebRTC, or nothing */
export function rtcProblem() {
  if (typeof RTCPeerConnection === "undefined") return "WebRTC is missing or switched off in this browser.";
  const codecs = RTCRtpReceiver.getCapabilities("video")?.codecs ?? [];
  if (!codecs.some(({ mimeType }) => mimeType.toLowerCase() === "video/h264")) {
    return "This browser cannot decode H.264 in WebRTC. In Firefox, enable the OpenH264 plug-in; or use Chrome, Edge or Safari.";
  }
  return "";
}

/** @param {RTCPeerConnection} peer one that did not connect @param {string} hint @returns {string} */
export function connectionProblem(peer, hint) {
  if (!peer.localDescription?.sdp.includes("a=candidate")) return noNetwork;
  if (["connected", "completed"].includes(peer.iceConnectionState)) {
    return "The server's media port answered, but the encrypted handshake did not finish. " +
      "A firewall that inspects traffic or a VPN that drops large packets can do that.";
  }
  const cause = sentence(hint) ||
    "A firewall, or a proxy that passes only HTTP, is in the way. Open the server's media port, or configure a TURN server.";
  return `The page reached the server, but the video cannot.\n${cause}\n${addressesTried(peer)}`.trim();
}

/** @param {RTCPeerConnection} peer */
function addressesTried(peer) {
  const candidates = peer.remoteDescription?.sdp.matchAll(/^a=candidate:\S+ 1 (\S+) \d+ (\S+) (\d+)/gm) ?? [];
  const tried = new Set([...candidates].map(([, protocol, ip, port]) => `${protocol.toLowerCase()} ${ip.includes(":") ? `[${ip}]` : ip}:${port}`));
  return tried.size > 0 ? `The server offered ${[...tried].slice(0, shownAddresses).join(", ")}.` : "";
}

/** @param {number} bytesReceived @returns {string} why frames that the server has sent are not on screen */
export function pictureProblem(bytesReceived) {
  return bytesReceived === 0
    ? "The server is sending video, but none arrives. Something on the way drops large packets; a VPN is the usual cause."
    : "Video arrives, but this browser has not decoded a frame of it. The link may be losing too many packets.";
}
