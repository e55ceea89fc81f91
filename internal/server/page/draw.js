// The one function that draws the state. Nothing else changes what the page shows.

import { create, fill, show } from "./dom.js";
import { Form } from "./form.js";
import { drawCaps, keyboardCaps, stickKeys, touchCaps } from "./keycaps.js";
import { takesLook } from "./keys.js";
import { badges, noticeFor, shownState } from "./notice.js";
import { Setting } from "./setting.js";
import { showsPicture, takesInput } from "./state.js";

/** @import { Model, Value } from "./api.js" */
/** @import { View } from "./markup.js" */
/** @import { State } from "./state.js" */

/** @typedef {{login: Form, inputs: Form, settings: Setting[]}} Widgets */

// Up to this many pixels, a picture is enlarged without blurring.
const crispPixels = 480 * 320;
const lastSeconds = 30;

/** The widgets that come from a model's declaration. @param {Model | null} model @param {(name: string, value: Value) => void} set @returns {Widgets} */
export function widgetsFor(model, set) {
  return {
    login: new Form([{ name: "token", label: "Token", kind: "password", default: "", required: true }]),
    inputs: new Form(model?.start_inputs ?? []),
    settings: (model?.controls ?? []).map((control) => new Setting(control, set)),
  };
}

/** @param {View} view @param {Widgets} widgets @param {State} state */
export function draw(view, widgets, state) {
  const { model } = state;
  show(view.player.dataset, { state: shownState(state), transport: state.transport });
  view.player.classList.toggle("spectator", state.isSpectator);
  view.player.classList.toggle("touch", state.hasTouch);
  view.player.classList.toggle("live", showsPicture(state));
  if (model) view.player.style.setProperty("--aspect", String(model.width / model.height));
  show(view.description, { textContent: model?.description ?? "" });
  drawHeader(view, state);
  drawStage(view, state);
  drawNotice(view, widgets, state);
  drawDevices(view, state);
  drawStory(view, state);
  fill(view.settings, widgets, () => widgets.settings.map(({ label }) => label));
  for (const setting of widgets.settings) setting.draw(state.controls, takesInput(state));
  show(view.settingsPanel, { hidden: widgets.settings.length === 0 || state.isSpectator });
  drawButtons(view, state);
}

/** @param {number | null} value @param {string} unit */
const figure = (value, unit, decimals = 0) => ({ textContent: value === null ? "–" : `${value.toFixed(decimals)} ${unit}` });

/** @param {View} view @param {State} state */
function drawHeader(view, state) {
  const { secondsLeft, bitsPerSecond } = state;
  show(view.modelName, { textContent: state.modelName || (state.model?.name ?? "") });
  show(view.badge, { textContent: badges[shownState(state)] });
  show(view.latency, figure(state.latencyMs, "ms"));
  show(view.frameRate, figure(state.framesPerSecond, "fps"));
  show(view.stepTime, figure(state.stepMs, "ms"));
  show(view.bitrate, figure(bitsPerSecond && bitsPerSecond / 1e6, "Mbit/s", 1));
  show(view.bitrate, { title: { webrtc: "Over WebRTC", websocket: "Over a WebSocket", "": "" }[state.transport] });
  const left = secondsLeft ?? 0;
  for (const timer of [view.timeLeft, view.stageTime]) {
    show(timer, {
      hidden: secondsLeft === null, className: left <= lastSeconds ? "urgent" : "",
      textContent: `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`,
    });
  }
}

/** @param {View} view @param {State} state */
function drawStage(view, state) {
  const { model } = state;
  view.video.classList.toggle("crisp", model !== null && model.width * model.height <= crispPixels);
  view.video.classList.toggle("pointed", Boolean(model?.pointer) && takesInput(state));
  view.video.classList.toggle("dragged", Boolean(model?.pointer || takesLook(model)) && takesInput(state));
  show(view.banner, { hidden: shownState(state) !== "stalled" });
  show(view.toast, { hidden: !state.toast, textContent: state.toast });
}

/** @param {View} view @param {Widgets} widgets @param {State} state */
function drawNotice(view, widgets, state) {
  const notice = noticeFor(state);
  const form = notice?.form && widgets[notice.form];
  show(view.notice, { hidden: !notice });
  show(view.noticeTitle, { textContent: notice?.title ?? "" });
  show(view.noticeText, { textContent: notice?.text ?? "" });
  show(view.spinner, { hidden: Boolean(notice?.button) });
  show(view.form, { hidden: !notice?.button });
  show(view.submit, { textContent: notice?.button ?? "" });
  show(view.cancel, { hidden: !notice?.canCancel });
  form?.draw(state);
  fill(view.fields, form, () => form?.labels ?? []);
}

/** What the keys do not show. @param {State} state */
function hintFor({ model, hasTouch }) {
  const hints = [];
  if (model?.pointer) hints.push(hasTouch ? "Touch the picture to point." : "Point at the picture.");
  else if (takesLook(model)) hints.push(hasTouch ? "Drag the picture to look around." : "Or click the picture. Esc gives the mouse back.");
  if (model?.gamepad) hints.push("A gamepad works too.");
  return hints.join(" ");
}

/** @param {View} view @param {State} state */
function drawDevices(view, state) {
  const { model, isSpectator } = state;
  fill(view.keys, model, () => keyboardCaps(model?.keys ?? []));
  fill(view.touchKeys, model, () => touchCaps(model));
  drawCaps(view.keys, state);
  drawCaps(view.touchKeys, state);
  show(view.keysPanel, { hidden: !model?.keys.length || isSpectator });
  show(view.hint, { textContent: isSpectator ? "" : hintFor(state) });
  show(view.touch, { hidden: !state.hasTouch || !takesInput(state) || !showsPicture(state) });
  show(view.stick, { hidden: !model?.gamepad && !Object.values(stickKeys(model)).some(Boolean) });
}

/** The text events and the prompt. @param {View} view @param {State} state */
function drawStory(view, state) {
  const { events, activeEvent, isSpectator } = state;
  const isLive = Boolean(state.model?.live_prompt) && !isSpectator;
  const canSend = showsPicture(state) && state.transport !== "";
  fill(view.events, events, () => events.map(({ id, label, prompt }) => {
    const button = create("button", { type: "button", title: prompt }, label || id);
    button.dataset.event = id;
    return button;
  }));
  for (const button of view.events.querySelectorAll("button")) show(button, { ariaPressed: String(button.dataset.event === activeEvent), disabled: !canSend });
  show(view.eventsPanel, { hidden: events.length === 0 || isSpectator });
  show(view.promptPanel, { hidden: !isLive });
  show(view.promptSend, { disabled: !canSend });
  const prompt = state.prompt ?? events.find(({ id }) => id === activeEvent)?.prompt ?? state.basePrompt;
  show(view.prompt, { hidden: isSpectator || !(isLive || events.length > 0), textContent: prompt, title: prompt });
}

/** @param {View} view @param {State} state */
function drawButtons(view, state) {
  const { model, isSpectator, clipSeconds } = state;
  const isConnected = state.transport !== "";
  const hasWorld = isConnected && state.phase !== "waiting" && state.phase !== "connecting";
  show(view.look, { hidden: isSpectator || state.hasTouch || !takesLook(model) || Boolean(model?.pointer), disabled: !takesInput(state) });
  show(view.reset, { hidden: isSpectator, disabled: !hasWorld });
  show(view.change, { hidden: isSpectator || !model?.start_inputs.length, disabled: !hasWorld });
  show(view.leave, { hidden: isSpectator, disabled: !isConnected });
  for (const mute of [view.mute, view.stageMute]) show(mute, { hidden: !model?.audio, textContent: state.isMuted ? "Unmute" : "Mute" });
  show(view.fullscreen, { hidden: !document.fullscreenEnabled });
  show(view.stageFullscreen, { hidden: !document.fullscreenEnabled, textContent: state.isFullscreen ? "Exit" : "Full screen" });
  show(view.clip, {
    hidden: typeof MediaRecorder === "undefined", disabled: clipSeconds === null && !showsPicture(state),
    textContent: clipSeconds === null ? "Save clip" : `Stop and save (${clipSeconds} s)`, className: clipSeconds === null ? "" : "recording",
  });
  show(view.share, { hidden: !state.watchURL || !hasWorld });
  if (state.watchURL) show(view.share, { href: state.watchURL });
}
