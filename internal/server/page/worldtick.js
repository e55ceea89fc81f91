// The module for other pages: the <worldtick-player> element, and the Client inside it. docs/guides/embedding.md describes both.

import { WorldtickPlayer } from "./element.js";

export { Client } from "./client.js";
export { WorldtickPlayer };

// A page may load the module from two servers.
if (!customElements.get("worldtick-player")) customElements.define("worldtick-player", WorldtickPlayer);
