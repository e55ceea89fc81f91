// The fields on the card. They outlive the card, so that what was typed stays whatever the session does.

import { create, show } from "./dom.js";
import { numberProblem, read, widgetFor, write } from "./fields.js";

/** @import { Field, Inputs } from "./api.js" */
/** @import { State } from "./state.js" */

/** @param {number} bytes */
const mebibytes = (bytes) => `${Number((bytes / 2 ** 20).toPrecision(3))} MiB`;

export class Form {
  #entries;
  /** @type {Inputs | null} */
  #written = null;
  #uploadLimit = Infinity;

  /** @param {Field[]} fields */
  constructor(fields) {
    this.#entries = fields.map((field) => ({ field, widget: widgetFor(field, false), note: create("small") }));
    this.labels = this.#entries.map(({ field, widget, note }) => {
      widget.addEventListener("input", () => this.#check());
      return create("label", {}, field.label || field.name, widget, note);
    });
  }

  /** @param {State} state */
  draw({ inputs, keptFiles, config }) {
    this.#uploadLimit = config?.max_upload_bytes ?? Infinity;
    for (const { field, widget, note } of this.#entries) {
      if (inputs !== this.#written) write(widget, inputs[field.name] ?? field.default);
      // After a reload the browser has forgotten the file, and the server has not.
      const kept = field.name in inputs ? "" : (keptFiles[field.name] ?? "");
      show(widget, { required: Boolean(field.required) && !kept });
      show(note, { hidden: !kept, textContent: `Keeps ${kept}, unless you choose another.` });
    }
    this.#written = inputs;
  }

  /** @returns {Inputs} */
  values() {
    return Object.fromEntries(this.#entries.flatMap(({ field, widget }) => {
      const value = read(field, widget);
      return value === undefined ? [] : [[field.name, value]];
    }));
  }

  #check() {
    const values = this.values();
    const total = Object.values(values).reduce((/** @type {number} */ sum, value) => sum + (value instanceof File ? value.size : 0), 0);
    for (const { field, widget } of this.#entries) {
      const isTooLarge = values[field.name] instanceof File && total > this.#uploadLimit;
      widget.setCustomValidity(isTooLarge ? `The upload is ${mebibytes(total)}, and the limit is ${mebibytes(this.#uploadLimit)}.` : numberProblem(field, widget));
    }
  }
}
