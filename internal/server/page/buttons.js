// What the page's buttons and forms do.

import { noticeFor, shownState } from "./notice.js";
import { keep, recall } from "./storage.js";

/** @import { Client } from "./client.js" */
/** @import { Widgets } from "./draw.js" */
/** @import { View } from "./markup.js" */

/** @param {Client} client @param {View} view @param {() => Widgets} widgets @param {AbortSignal} signal */
export function listenToButtons(client, view, widgets, signal) {
  const { store } = client;
  /** @param {EventTarget} target @param {string} type @param {(event: Event) => void} handle */
  const on = (target, type, handle) => target.addEventListener(type, handle, { signal });
  const focusStage = () => view.stage.focus({ preventScroll: true });

  on(view.form, "submit", (event) => {
    event.preventDefault();
    const form = noticeFor(client.state)?.form;
    if (shownState(client.state) === "paused") client.mute(client.state.isMuted);
    else client.submit(form && widgets()[form].values());
    if (form === "login") view.form.reset();
    focusStage();
  });
  on(view.cancel, "click", () => store.update({ isEditing: false, detail: "" }));
  on(view.change, "click", () => store.update({ isEditing: true }));
  on(view.reset, "click", () => client.reset());
  on(view.leave, "click", () => client.leave());
  on(view.events, "click", ({ target }) => {
    const id = target instanceof HTMLElement ? target.dataset.event : undefined;
    if (!id) return;
    if (client.state.phase === "complete") store.update({ isEditing: false });
    client.send({ type: "event", event_id: id, state: id === client.state.activeEvent ? "clear" : "trigger" });
  });
  on(view.promptForm, "submit", (event) => {
    event.preventDefault();
    if (client.state.phase === "complete") store.update({ isEditing: false });
    client.prompt(view.promptBox.value.trim());
    focusStage();
  });

  const toggleFullscreen = () => void (client.state.isFullscreen ? document.exitFullscreen() : view.stage.requestFullscreen()).catch(() => {});
  on(view.fullscreen, "click", toggleFullscreen);
  on(view.stageFullscreen, "click", toggleFullscreen);
  on(view.stage, "fullscreenchange", () => store.update({ isFullscreen: view.stage.matches(":fullscreen") }));
  on(view.more, "click", () => view.controls.scrollIntoView({ behavior: "smooth" }));

  // A widget that was worked by the mouse hands the keys back to the world.
  let usedPointer = false;
  on(view.player, "pointerdown", (event) => {
    usedPointer = true;
    if (Reflect.get(event, "pointerType") === "touch") store.update({ hasTouch: true });
  });
  on(view.player, "keydown", () => (usedPointer = false));
  on(view.player, "click", ({ target }) => usedPointer && target instanceof Element && target.closest("button:not(#change), video, [type=range]") && focusStage());
  on(view.settings, "change", () => usedPointer && view.settings.querySelector(":focus:is(select, [type=range], [type=checkbox])") && focusStage());
  store.update({ hasTouch: matchMedia("(pointer: coarse)").matches });
}

/** Browsers allow sound only after a click or a key press, so the first one turns it on. @param {Client} client @param {View} view @param {EventTarget} scope @param {AbortSignal} signal */
export function listenForSound(client, view, scope, signal) {
  const buttons = [view.mute, view.stageMute];
  let staysMuted = recall("muted") === true;
  for (const button of buttons) {
    button.addEventListener("click", () => {
      staysMuted = !client.state.isMuted;
      keep("muted", staysMuted);
      client.mute(staysMuted);
    }, { signal });
  }
  for (const gesture of ["pointerup", "keydown"]) {
    scope.addEventListener(gesture, (event) => {
      const isOnButton = buttons.some((button) => event.composedPath().includes(button));
      const { isMuted, model } = client.state;
      if (model?.audio && isMuted && !staysMuted && !isOnButton && navigator.userActivation?.isActive !== false) client.mute(false);
    }, { signal });
  }
}
