// "Save clip": records what comes next in the browser, and saves it as a file.

import { create } from "./dom.js";

/** @import { Client } from "./client.js" */

const longestSeconds = 10;
const formats = ["video/mp4;codecs=avc1,mp4a.40.2", "video/mp4;codecs=avc1,opus", "video/mp4", "video/webm"];

/** @param {Client} client @param {HTMLElement} button @param {AbortSignal} signal */
export function listenToClipButton(client, button, signal) {
  /** @type {MediaRecorder | null} */
  let recorder = null;
  button.addEventListener("click", () => {
    if (recorder?.state === "recording") recorder.stop();
    else recorder = record(client);
  }, { signal });
  client.addEventListener("disconnect", () => recorder?.stop(), { signal });
  signal.addEventListener("abort", () => recorder?.stop());
}

/** @param {Client} client */
function record({ stream, store }) {
  if (!stream) return null;
  const format = formats.find((candidate) => MediaRecorder.isTypeSupported(candidate)) ?? "";
  const mimeType = stream.getAudioTracks().length > 0 ? format : format.replace(/,.*/, "");
  const recorder = new MediaRecorder(stream, { mimeType, videoBitsPerSecond: 6e6 });
  let seconds = 0;
  const timer = setInterval(() => (++seconds < longestSeconds ? store.update({ clipSeconds: seconds }) : recorder.stop()), 1000);
  recorder.ondataavailable = ({ data }) => {
    if (data.size === 0) return store.toast("No picture came while the clip was recorded.");
    const time = new Date().toISOString().slice(0, 19).replace(/[T:]/g, "-");
    const href = URL.createObjectURL(data);
    create("a", { href, download: `${store.state.model?.name}-${time}.${format.includes("mp4") ? "mp4" : "webm"}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  recorder.onstop = () => {
    clearInterval(timer);
    store.update({ clipSeconds: null });
  };
  recorder.start();
  store.update({ clipSeconds: 0 });
  return recorder;
}
