// What the page says about its state: the badge, the card over the picture, and passing errors.

import { byId } from "./dom.js";

const badges = {
  connecting: "Connecting",
  loading: "Loading",
  busy: "Busy",
  waiting: "Waiting",
  login: "Login needed",
  form: "Ready",
  starting: "Starting",
  playing: "Live",
  watching: "Watching",
  complete: "Complete",
  unreachable: "No server",
  failed: "Failed",
  ended: "Ended",
};

/** @typedef {keyof typeof badges} State */

const toastMs = 6000;
let toastTimer = 0;

/** @param {State} state */
function setState(state) {
  document.body.dataset.state = state;
  byId("state").textContent = badges[state];
}

/** @param {State} state */
export function isState(state) {
  return document.body.dataset.state === state;
}

/** Covers the picture while the page is waiting for something. @param {State} state @param {string} title */
export function showNotice(state, title, text = "") {
  setState(state);
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = text;
  byId("spinner").hidden = false;
  byId("form").hidden = true;
  byId("notice").hidden = false;
}

/** Uncovers the picture. @param {State} state */
export function showPicture(state) {
  setState(state);
  byId("notice").hidden = true;
}

/** @param {string} text */
export function toast(text) {
  const line = byId("toast");
  line.textContent = text;
  line.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, toastMs);
}

export function hideToast() {
  byId("toast").hidden = true;
}

/** Turns one of the server's messages into a sentence. @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$|^$/.test(text) ? "" : ".");
}
