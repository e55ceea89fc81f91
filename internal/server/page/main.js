// The server's own page: one <worldtick-player>, set up by the address.

import { WorldtickPlayer } from "./worldtick.js";

const query = new URLSearchParams(location.search);
const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket") ?? query.get("ticket");
const player = new WorldtickPlayer();
const attributes = {
  "whole-page": "", ticket, watch: query.get("watch"), replica: query.get("server"), transport: query.get("transport"), seed: query.get("seed"),
};
for (const [name, value] of Object.entries(attributes)) if (value !== null) player.setAttribute(name, value);

let hasWrongLink = location.hash === "#wrong-token";
if (hasWrongLink) history.replaceState(null, "", location.pathname + location.search);
// Only the fragment differs between two tickets' links, so the browser would not load the second.
addEventListener("hashchange", () => location.hash.includes("ticket=") && location.reload());

player.addEventListener("statechange", () => {
  const { client } = player;
  document.body.dataset.state = player.dataset.state;
  const title = client?.state.model ? `${client.state.model.name} · worldtick` : "worldtick";
  if (document.title !== title) document.title = title;
  if (hasWrongLink && client?.state.phase === "login") {
    hasWrongLink = false;
    client.store.enter("login", "", "The token in that link is not this server's.");
  }
});
document.body.append(player);
