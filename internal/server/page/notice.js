// What the page says in each state.

import { sentence } from "./sentence.js";
import { showsPicture } from "./state.js";

/** @import { Phase, State } from "./state.js" */

/**
 * The card over the picture. One with a button waits for the visitor; one without waits for the server.
 * @typedef {{title: string, text?: string, button?: string, form?: "login" | "inputs", canCancel?: boolean}} Notice
 */

/** @type {Record<Phase | "paused", string>} */
export const badges = {
  connecting: "Connecting", loading: "Loading", busy: "Busy", waiting: "Waiting", login: "Login needed", form: "Ready",
  starting: "Starting", playing: "Live", watching: "Watching", stalled: "Stalled", paused: "Paused", complete: "Complete",
  unreachable: "No server", failed: "Failed", ended: "Ended",
};

/** @type {Record<string, [string, string?]>} */
const connecting = {
  resuming: ["Returning to your place"],
  uploading: ["Uploading"],
  lost: ["The connection was lost", "Connecting again."],
  shutdown: ["The server is shutting down", "Connecting again."],
  stopped: ["The picture has stopped", "Connecting again."],
};

/** @type {Record<string, [string, string]>} */
const loading = {
  loading: ["The model is loading", "A large model can take many minutes. Play starts by itself."],
  warming: ["The model is warming up", "Play starts by itself."],
  restarting: ["The model is restarting", "Play starts by itself when it is back."],
  stuck: ["The model is not answering", "Play starts by itself if it recovers."],
  draining: ["The server is shutting down", "This page keeps trying, and connects when it is back."],
};

/** For the player, and for a spectator. @type {Record<string, [string, string?]>} */
const endings = {
  completed: ["The model has played this world to its end."],
  model_failed: ["The model failed."],
  shutdown: ["The server has stopped."],
  timeout: ["The server heard nothing from this page for too long.", "Its player's connection was lost."],
  time_limit: ["Your time on this server is up.", "Its player's time is up."],
  idle: ["There was no input for a while, so your place was freed.", "Its player gave no input for a while."],
  replaced: ["This world goes on in another tab.", "This link is in use in another tab."],
  disconnected: ["The server closed the connection.", "Its player has left."],
  left: ["You left, and your place is free for someone else."],
};

/** @param {(string | undefined)[]} texts */
const lines = (...texts) => texts.filter(Boolean).join("\n");

/** The name of what the visitor sees, which is the element's data-state. @param {State} state @returns {Phase | "paused"} */
export function shownState(state) {
  const isLive = showsPicture(state) && state.phase !== "complete";
  if (isLive && state.isEditing) return "form";
  return state.isBlocked && (isLive || state.phase === "starting") ? "paused" : state.phase;
}

/** @param {number | null} seconds */
function waitEstimate(seconds) {
  if (seconds === null || seconds <= 0) return "";
  return `The wait is about ${duration(seconds < 115 ? Math.ceil(seconds / 5) * 5 : Math.round(seconds / 60) * 60)}.`;
}

/** @param {State} state */
function turnLength({ config }) {
  return config?.time_limit_s ? `A turn lasts ${duration(Math.round(config.time_limit_s))}.` : "";
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds === 60) return "a minute";
  return seconds < 120 ? `${seconds} seconds` : `${Math.floor(seconds / 60)} minutes`;
}

/** @param {State} state @returns {Notice | null} null while the picture is uncovered */
export function noticeFor(state) {
  const { phase, cause, isSpectator, isEditing } = state;
  const detail = sentence(state.detail);
  if (shownState(state) === "paused") return { title: "Your browser has paused the picture", button: "Play" };
  if (isEditing && (showsPicture(state) || phase === "starting")) {
    const title = phase === "complete" ? "This world is complete" : "Start another world";
    return { title, text: detail, button: "Start", form: "inputs", canCancel: true };
  }
  switch (phase) {
    case "connecting": {
      if (cause === "shutdown" && state.config?.reload) return { title: "The model is reloading" };
      const [title, text] = connecting[cause] ?? ["Connecting"];
      return { title, text };
    }
    case "loading": {
      if (cause === "restarting" && state.config?.reload) {
        return { title: "The model is reloading", text: "Play starts by itself. If the model fails to load, the server's log says why." };
      }
      const [title, text] = loading[cause] ?? loading.draining;
      return { title, text: lines(detail, text) };
    }
    case "login":
      return { title: "Log in", text: lines(detail || "This server needs a token.", "Open a new link from whoever runs it, or paste the token here."), button: "Log in", form: "login" };
    case "form":
      return { title: "Start a world", text: detail, button: "Start", form: "inputs" };
    case "busy":
      if (isSpectator) return { title: "The server is busy", text: "This session has all the spectators it can take. This page keeps trying." };
      return { title: "The server is busy", text: lines(cause === "full" ? "Every place is taken." : detail, "This page keeps trying, and play starts by itself.") };
    case "waiting":
      if (isSpectator) return { title: "Nobody is playing", text: "The picture appears when someone does." };
      return { title: `You are number ${state.position} in line`, text: lines(waitEstimate(state.waitSeconds), turnLength(state), "Play starts by itself when it is your turn.") };
    case "starting":
      if (cause === "no_picture") return { title: "No picture yet", text: detail };
      return { title: isSpectator ? "Waiting for the picture" : "Starting the world" };
    case "unreachable":
      return { title: "The server does not answer", text: detail || "This page keeps trying." };
    case "failed":
      if (cause === "forbidden") return { title: "This link does not let you in", text: detail, button: "Try again" };
      return { title: cause === "no_media" ? "The video connection failed" : "The connection failed", text: detail, button: "Try again" };
    case "ended": {
      const [toPlayer, toSpectator = toPlayer] = endings[cause] ?? [sentence(cause)];
      if (isSpectator) return { title: "The session has ended", text: toSpectator, button: "Try again" };
      return { title: "The session has ended", text: lines(toPlayer, detail), button: "Play again", form: isEditing ? "inputs" : undefined };
    }
    default:
      return null;
  }
}
