// One of a model's live controls: a slider, a choice, a switch, a number or a line of text.

import { create, show } from "./dom.js";
import { numberProblem, read, widgetFor, write } from "./fields.js";
import { paced } from "./timers.js";

/** @import { Field, Value } from "./api.js" */

const sendEveryMs = 50;

export class Setting {
  #field;
  #widget;
  #output = create("output");
  /** While the player drags or types, the widget is theirs. */
  #isChanging = false;
  /** @type {Record<string, Value> | null} */
  #drawn = null;

  /** @param {Field} field @param {(name: string, value: Value) => void} set */
  constructor(field, set) {
    const widget = (this.#widget = widgetFor(field, true));
    const isSlider = widget.type === "range";
    this.#field = field;
    this.#output.hidden = !isSlider;
    widget.dataset.control = field.name;
    this.label = create("label", { className: `setting ${widget.type}` }, create("span", {}, field.label || field.name), widget, this.#output);
    /** @type {Value | File | undefined} */
    let value;
    const send = paced(sendEveryMs, () => value === undefined || value instanceof File || set(field.name, value));
    const take = () => {
      widget.setCustomValidity(numberProblem(field, widget));
      if (!widget.reportValidity()) return;
      value = read(field, widget);
      if (isSlider && !field.step && field.kind === "number") value = this.#rounded(Number(value));
      this.#output.value = String(value);
      send();
    };
    widget.addEventListener("input", () => {
      this.#isChanging = true;
      if (isSlider) take();
    });
    widget.addEventListener("change", () => {
      this.#isChanging = false;
      take();
    });
    widget.addEventListener("blur", () => (this.#isChanging = false));
  }

  /** A slider with no step stops at about a thousandth of its range. @param {number} value */
  #rounded(value) {
    const { min = 0, max = 0 } = this.#field;
    const decimals = Math.min(20, Math.max(0, 2 - Math.floor(Math.log10(max - min))));
    return Math.min(max, Math.max(min, Number(value.toFixed(decimals))));
  }

  /** @param {Record<string, Value>} values what the model gets @param {boolean} isEnabled */
  draw(values, isEnabled) {
    show(this.#widget, { disabled: !isEnabled });
    if (values === this.#drawn) return;
    this.#drawn = values;
    if (this.#isChanging) return;
    write(this.#widget, values[this.#field.name]);
    this.#output.value = String(values[this.#field.name] ?? "");
  }
}
