// The card that asks the player something: start inputs, a token, or just "again?".

import { byId, create, typedById } from "./dom.js";
import { showNotice } from "./notice.js";

/** @import { Field, Inputs } from "./api.js" */
/** @import { State } from "./notice.js" */

/**
 * @typedef {object} Question
 * @property {State} state
 * @property {string} title
 * @property {string} [text]
 * @property {string} button
 * @property {Field[]} [fields]
 * @property {Inputs} [values] what the fields start with, in place of their defaults
 * @property {number} [maxUploadBytes]
 * @property {boolean} [cancellable]
 */

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/**
 * Shows a question and waits. A later question or notice takes its place.
 * @param {Question} question
 * @returns {Promise<Inputs | null>} null if the player cancelled
 */
export function ask({ state, title, text, button, fields = [], values = {}, maxUploadBytes = Infinity, cancellable }) {
  showNotice(state, title, text);
  document.exitPointerLock?.();
  const controls = fields.map((field) => controlFor(field, values[field.name] ?? field.default));
  byId("fields").replaceChildren(...fields.map((field, i) => labelled(field, controls[i])));
  byId("submit").textContent = button;
  byId("cancel").hidden = !cancellable;
  byId("spinner").hidden = true;
  const form = typedById("form", HTMLFormElement);
  form.hidden = false;
  form.onchange = () => limitUploads(controls, maxUploadBytes);
  controls[0]?.focus();
  return new Promise((resolve) => {
    byId("cancel").onclick = () => resolve(null);
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(read(fields, controls));
    };
  });
}

/** @param {Field} field @param {Control} control */
function labelled(field, control) {
  const label = create("label", field.label || field.name);
  control.name = field.name;
  control.required = Boolean(field.required);
  label.append(control);
  return label;
}

/** @param {Field} field @param {string | number | File | undefined} value @returns {Control} */
function controlFor(field, value) {
  if (field.kind === "choice") {
    const select = create("select");
    select.append(...(field.choices ?? []).map((choice) => new Option(choice, choice, false, choice === value)));
    return select;
  }
  if (field.kind === "text") return create("textarea", String(value ?? ""));
  const input = create("input");
  input.type = field.kind;
  if (field.kind === "number") {
    input.step = "any";
    input.min = String(field.min ?? "");
    input.max = String(field.max ?? "");
    input.value = String(value ?? "");
  }
  if (field.accept) input.accept = field.accept;
  if (value instanceof File) {
    const chosen = new DataTransfer();
    chosen.items.add(value);
    input.files = chosen.files;
  }
  return input;
}

/** @param {Control} control */
function fileOf(control) {
  return control instanceof HTMLInputElement ? control.files?.[0] : undefined;
}

/** @param {Control[]} controls @param {number} limit */
function limitUploads(controls, limit) {
  const total = controls.reduce((sum, control) => sum + (fileOf(control)?.size ?? 0), 0);
  const mebibytes = (/** @type {number} */ bytes) => `${Number((bytes / 2 ** 20).toPrecision(3))} MiB`;
  for (const control of controls) {
    const tooLarge = fileOf(control) && total > limit;
    control.setCustomValidity(tooLarge ? `The upload is ${mebibytes(total)}, and the limit is ${mebibytes(limit)}.` : "");
  }
}

/** A file or a number that was left empty is left out. @param {Field[]} fields @param {Control[]} controls */
function read(fields, controls) {
  /** @type {Inputs} */
  const inputs = {};
  fields.forEach(({ name, kind }, i) => {
    const { value } = controls[i];
    const file = fileOf(controls[i]);
    if (file) inputs[name] = file;
    else if (kind === "number" && value !== "") inputs[name] = Number(value);
    else if (kind !== "number" && kind !== "file") inputs[name] = value;
  });
  return inputs;
}
