// Names the cause when the page loads but no video comes.

export const noNetwork =
  "This browser found no network interface to use for WebRTC. It does not count loopback, even for a server on " +
  "the same machine. Connect to any network, or turn off the extension or policy that blocks WebRTC.";

const privateAddress = /^(10\.|127\.|169\.254\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cde][0-9a-f]{2}:)/i;

/** @returns {string} why this browser cannot play, or nothing */
export function browserProblem() {
  if (typeof RTCPeerConnection === "undefined") return "WebRTC is missing or switched off in this browser.";
  const codecs = RTCRtpReceiver.getCapabilities("video")?.codecs ?? [];
  if (!codecs.some(({ mimeType }) => mimeType.toLowerCase() === "video/h264")) {
    return "This browser cannot decode H.264 in WebRTC. In Firefox, enable the OpenH264 plug-in; or use Chrome, Edge or Safari.";
  }
  return "";
}

/** @param {RTCSessionDescription | null} description */
function candidates(description) {
  const lines = description?.sdp.matchAll(/^a=candidate:\S+ 1 (\S+) \d+ (\S+) (\d+)/gm) ?? [];
  return [...lines].map(([, protocol, address, port]) => ({ protocol: protocol.toUpperCase(), address, port }));
}

/** @param {RTCPeerConnection} peer one that did not connect @returns {string} */
export function connectionProblem(peer) {
  if (candidates(peer.localDescription).length === 0) return noNetwork;
  if (["connected", "completed"].includes(peer.iceConnectionState)) {
    return "The server's media port answered, but the encrypted handshake did not finish. " +
      "A firewall that inspects traffic or a VPN that drops large packets can do that.";
  }
  const offered = candidates(peer.remoteDescription);
  if (offered.length === 0) return "The server announced no address for media. Its operator should check --ice-bind.";
  const tried = new Set(offered.map(({ protocol, address, port }) => `${protocol} ${address} port ${port}`));
  const pageIsLocal = location.hostname === "localhost" || privateAddress.test(location.hostname.replace(/[[\]]/g, ""));
  const cure = !pageIsLocal && offered.every(({ address }) => privateAddress.test(address))
    ? "All of them are private addresses. If the server is behind NAT, its operator should set --public-ip."
    : "A firewall, or a proxy that passes only HTTP, is in the way. Open or forward one of those ports, or configure a TURN server.";
  return `The page reached the server, but the video cannot. No answer came from: ${[...tried].join(", ")}.\n${cure}`;
}

/** @param {number} bytesReceived @returns {string} why frames that the server has sent are not on screen */
export function pictureProblem(bytesReceived) {
  return bytesReceived === 0
    ? "The server is sending video, but none arrives. Something on the way drops large packets; a VPN is the usual cause."
    : "Video arrives, but this browser has not decoded a frame of it. The link may be losing too many packets.";
}
