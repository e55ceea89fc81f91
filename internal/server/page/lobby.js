// Everything before an offer: waiting for the server and the model, and logging in.

import { fetchConfig, logIn, Refusal } from "./api.js";
import { byId, sleep } from "./dom.js";
import { ask } from "./form.js";
import { sentence, showNotice } from "./notice.js";

/** @import { Config, Model } from "./api.js" */

const pollMs = 1000;

/** @type {Record<string, [string, string]>} */
const phases = {
  loading: ["The model is loading", "A large model can take many minutes. Play starts by itself."],
  warming: ["The model is warming up", "Play starts by itself."],
  restarting: ["The model is restarting", "It stopped unexpectedly. Play starts by itself when it is back."],
  stuck: ["The model is not answering", "Play starts by itself if it recovers."],
  draining: ["The server is shutting down", "This page keeps trying, and connects when it is back."],
};

/** @returns {Promise<Config & {model: Model}>} once the server can take an offer */
export async function whenReady() {
  for (;;) {
    const config = await fetchConfig().catch((error) => {
      const isDown = !(error instanceof Refusal) || error.code === "unreachable";
      showNotice("unreachable", "The server does not answer", isDown ? "This page keeps trying." : sentence(error.message));
    });
    if (config?.login_required) {
      await askForToken();
      continue;
    }
    if (config?.model) showModel(config.model);
    if (config?.model && config.phase === "ready") return { ...config, model: config.model };
    if (config) {
      const [title, text] = phases[config.phase] ?? phases.draining;
      showNotice("loading", title, `${sentence(config.detail)}\n${text}`.trim());
    }
    await sleep(pollMs);
  }
}

async function askForToken() {
  let text = "This server needs a token. Open the login link that you were given, or paste the token here.";
  if (location.hash === "#wrong-token") {
    text = "The token in that link is not this server's. Ask for a new link, or paste the token here.";
    history.replaceState(null, "", location.pathname);
  }
  for (;;) {
    const answer = await ask({
      state: "login", title: "Log in", text, button: "Log in",
      fields: [{ name: "token", label: "Token", kind: "password", required: true }],
    });
    try {
      return await logIn(String(answer?.token).trim());
    } catch (error) {
      text = sentence(error instanceof Error ? error.message : String(error));
    }
  }
}

/** @param {Model} model */
function showModel({ name, description, width, height }) {
  document.title = `${name} · worldtick`;
  byId("model-name").textContent ||= name;
  byId("description").textContent = description;
  document.documentElement.style.setProperty("--aspect", String(width / height));
}

/** Shows what went wrong and waits until the player wants to try again. @param {unknown} error */
export async function showFailure(error) {
  const title = error instanceof Refusal && error.code === "no_media" ? "The video connection failed" : "The connection failed";
  await ask({ state: "failed", title, text: sentence(error instanceof Error ? error.message : String(error)), button: "Try again" });
}
