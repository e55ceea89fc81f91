// Keeps what resumes a session across a reload of this tab.

/** @import { Ticket } from "./api.js" */

const storageKey = "worldtick.ticket.v1";

/** @returns {Ticket | null} */
export function savedTicket() {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
  } catch {
    return null;
  }
}

/** A ticket that cannot resume is not kept. @param {Ticket | null} ticket */
export function saveTicket(ticket) {
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(ticket?.resumeToken ? ticket : null));
  } catch {
    // With storage blocked, a reload starts a new world.
  }
}
