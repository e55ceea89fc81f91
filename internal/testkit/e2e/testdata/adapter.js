/** @typedef {{slots: Record<string, HTMLElement>}} Context */

export default {
  /** @param {Context} context */
  async mount({ slots }) {
    slots.panel.textContent = await (await fetch("/api/session/greeting")).text();
  },

  /** @param {{type: string, chunk_index?: number}} message @param {Context} context */
  onControlMessage(message, { slots }) {
    if (message.chunk_index === 3) slots.status.textContent = "chunk 3";
  },
};
