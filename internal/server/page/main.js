// The page is a player's, or with ?watch a spectator's.

import { byId } from "./dom.js";
import { Player } from "./player.js";
import { spectate } from "./spectator.js";

byId("fullscreen").hidden = !document.fullscreenEnabled;
byId("fullscreen").onclick = () => byId("stage").requestFullscreen();

const query = new URLSearchParams(location.search);
const watched = query.get("watch");
void (watched === null ? new Player().run() : spectate(watched, query.get("server") ?? ""));
