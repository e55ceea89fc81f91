// The widgets for a model's start inputs and controls.

import { create } from "./dom.js";

/** @import { Field, Value } from "./api.js" */

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Widget */

/** @param {Field} field */
function isNumeric({ kind }) {
  return kind === "number" || kind === "integer";
}

/** A live control is a slider where it has both bounds, and a single line where it is text. @param {Field} field @param {boolean} isLive @returns {Widget} */
export function widgetFor(field, isLive) {
  const { name, kind, required = false, min = 0, max = 0 } = field;
  if (kind === "choice") return create("select", { name, required }, ...(field.choices ?? []).map((choice) => new Option(choice, choice)));
  if (kind === "switch") return create("input", { name, type: "checkbox", role: "switch" });
  if (kind === "text" && !isLive) return create("textarea", { name, required });
  if (!isNumeric(field)) return create("input", { name, required, type: kind, accept: field.accept ?? "" });
  const isBounded = min !== 0 || max !== 0;
  const input = create("input", { name, required, type: isLive && min < max ? "range" : "number" });
  input.step = String(field.step || (kind === "integer" ? 1 : "any"));
  // Steps count from the lower bound.
  const lowest = kind === "integer" ? Math.ceil(min) : field.min;
  if (isBounded) Object.assign(input, { min: String(lowest ?? ""), max: String(field.max ?? "") });
  return input;
}

/** @param {Field} field @param {Widget} widget @returns {Value | File | undefined} undefined for a file or a number that was left empty */
export function read(field, widget) {
  if (widget instanceof HTMLInputElement && field.kind === "file") return widget.files?.[0];
  if (widget instanceof HTMLInputElement && field.kind === "switch") return widget.checked;
  if (isNumeric(field)) return widget.value === "" ? undefined : Number(widget.value);
  return widget.value;
}

/** @param {Widget} widget @param {Value | File | undefined} value */
export function write(widget, value) {
  if (widget instanceof HTMLInputElement && widget.type === "file") {
    const chosen = new DataTransfer();
    if (value instanceof File) chosen.items.add(value);
    widget.files = chosen.files;
  } else if (widget instanceof HTMLInputElement && widget.type === "checkbox") {
    widget.checked = Boolean(value);
  } else if (value || !(widget instanceof HTMLSelectElement)) {
    widget.value = String(value ?? "");
  }
}

/** JavaScript would round a larger whole number in silence. @param {Field} field @param {Widget} widget @returns {string} */
export function numberProblem(field, widget) {
  const isInexact = isNumeric(field) && /^[-+]?\d+$/.test(widget.value) && !Number.isSafeInteger(Number(widget.value));
  return isInexact ? `A whole number can be ${Number.MAX_SAFE_INTEGER} at most.` : "";
}
