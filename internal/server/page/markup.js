// The player's elements. They hold no state: draw.js fills them in.

import { create } from "./dom.js";

/** @typedef {ReturnType<typeof buildMarkup>} View */

/** @param {string} id */
const box = (id, className = "") => create("div", { id, className });
/** @param {string} id */
const line = (id) => create("p", { id });
/** @param {string} id */
const button = (id, label = "", title = "") => create("button", { id, type: "button", title }, label);
/** @param {string} id @param {string} heading @param {Node[]} children */
const panel = (id, heading, ...children) => create("section", { id }, create("h2", {}, heading), ...children);
/** @param {Node[]} children */
const row = (...children) => create("div", { className: "buttons" }, ...children);

function buildHeader() {
  const value = (/** @type {string} */ id) => create("dd", { id });
  const parts = {
    modelName: create("span", { id: "model-name" }),
    statusSlot: box("slot-status"),
    latency: value("latency"), frameRate: value("frame-rate"), stepTime: value("step-time"), bitrate: value("bitrate"),
    timeLeft: create("p", { id: "time-left", role: "timer" }),
    badge: create("p", { id: "state", role: "status" }),
  };
  const figure = (/** @type {string} */ name, /** @type {Node} */ shown, title = "") => create("div", { title }, create("dt", {}, name), shown);
  const header = create("header", {},
    create("img", { src: new URL("icon.svg", import.meta.url).href, alt: "", width: 22, height: 22 }),
    create("h1", {}, "worldtick ", parts.modelName),
    parts.statusSlot,
    create("dl", { id: "figures" },
      figure("Latency", parts.latency, "From an input to the first frame on screen that shows it"),
      figure("Frame rate", parts.frameRate),
      figure("Step", parts.stepTime, "The model's time for its latest chunk"),
      figure("Video", parts.bitrate)),
    parts.timeLeft,
    parts.badge);
  return { header, ...parts };
}

function buildNotice() {
  const parts = {
    spinner: create("div", { id: "spinner", ariaHidden: "true" }),
    noticeTitle: create("h2", { id: "notice-title" }),
    noticeText: line("notice-text"),
    fields: box("fields"),
    submit: create("button", { id: "submit", className: "primary" }),
    cancel: button("cancel", "Cancel"),
  };
  const form = create("form", { id: "form" }, parts.fields, row(parts.submit, parts.cancel));
  const notice = create("div", { id: "notice", ariaLive: "polite" },
    create("div", { id: "notice-card" }, parts.spinner, parts.noticeTitle, parts.noticeText, form));
  return { notice, form, ...parts };
}

/** @param {HTMLElement} notice */
function buildStage(notice) {
  const parts = {
    video: create("video", { id: "video", autoplay: true, muted: true, playsInline: true, disablePictureInPicture: true }),
    stageSlot: box("slot-stage"),
    stick: create("div", { id: "stick", ariaLabel: "Move" }, box("knob")),
    touchKeys: box("touch-keys"),
    stageTime: line("stage-time"), stageMute: button("stage-mute"), stageFullscreen: button("stage-fullscreen"), more: button("more", "More"),
    banner: create("p", { id: "banner", role: "status" }, "No new picture is coming. The model or the network is stalled."),
    toast: create("p", { id: "toast", role: "alert" }),
  };
  const touch = create("div", { id: "touch" }, parts.stick, parts.touchKeys);
  const stage = create("section", { id: "stage", ariaLabel: "The world", tabIndex: 0 },
    parts.video, parts.stageSlot, touch, notice, parts.banner, parts.toast,
    create("div", { id: "corner" }, parts.stageTime, parts.stageMute, parts.stageFullscreen, parts.more));
  return { stage, touch, ...parts };
}

function buildControls() {
  const parts = {
    keys: box("keys"), hint: create("span", { id: "hint" }),
    events: box("events", "buttons"), prompt: line("prompt"),
    promptBox: create("input", { id: "prompt-box", ariaLabel: "Prompt", placeholder: "Type what happens next", autocomplete: "off", enterKeyHint: "send" }),
    promptSend: create("button", { id: "prompt-send" }, "Send"),
    settings: box("settings"),
    look: button("look", "Mouse look"),
    reset: button("reset", "Reset"), change: button("change", "Change inputs"), mute: button("mute"),
    fullscreen: button("fullscreen", "Full screen"),
    clip: button("clip", "", "Records what comes next, and saves it as a video"),
    share: create("a", { id: "share", target: "_blank", title: "Anyone who can use this server can watch through this link" }, "Spectator link"),
    leave: button("leave", "Leave"),
    controlsSlot: box("slot-controls"),
  };
  const promptForm = create("form", { id: "prompt-form" }, parts.promptBox, parts.promptSend);
  const panels = {
    keysPanel: panel("keys-panel", "Keys", parts.keys),
    eventsPanel: panel("events-panel", "Events", parts.events),
    promptPanel: panel("prompt-panel", "Prompt", promptForm),
    settingsPanel: panel("settings-panel", "Controls", parts.settings),
  };
  const controls = create("div", { id: "controls" },
    create("div", { id: "devices" }, panels.keysPanel, create("p", { id: "pointing" }, parts.look, parts.hint)),
    create("div", { id: "side" },
      create("div", { id: "story" }, panels.promptPanel, panels.eventsPanel, parts.prompt), panels.settingsPanel,
      panel("session-panel", "Session", row(parts.reset, parts.change, parts.mute, parts.fullscreen, parts.clip, parts.share, parts.leave)),
      parts.controlsSlot));
  return { controls, promptForm, ...panels, ...parts };
}

export function buildMarkup() {
  const notice = buildNotice();
  const parts = { ...buildHeader(), ...notice, ...buildStage(notice.notice), ...buildControls(), panelSlot: box("slot-panel"), description: line("description") };
  const main = create("main", {}, parts.stage, parts.controls, parts.panelSlot, parts.description);
  return { player: create("div", { id: "player" }, parts.header, main), ...parts };
}
