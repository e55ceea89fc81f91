// The server's HTTP routes.

/** @typedef {{name: string, label: string}} Key */
/** @typedef {{id: string, label: string, prompt: string}} TextEvent */
/** @typedef {string | number | boolean} Value */
/** @typedef {Record<string, Value | File>} Inputs */
/** @typedef {{type: string} & Record<string, any>} Message */

/**
 * A start input or a control.
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "number" | "integer" | "switch" | "choice" | "file" | "password"} kind
 * @property {Value} default
 * @property {boolean} [required]
 * @property {number} [min]
 * @property {number} [max]
 * @property {number} [step]
 * @property {string[]} [choices]
 * @property {string} [accept]
 */

/**
 * @typedef {object} Model
 * @property {string} name
 * @property {string} description
 * @property {number} width
 * @property {number} height
 * @property {number} fps
 * @property {Key[]} keys
 * @property {string[]} needs
 * @property {TextEvent[]} events
 * @property {string} base_prompt
 * @property {Field[]} start_inputs
 * @property {Field[]} [controls]
 * @property {boolean} [mouse]
 * @property {boolean} [pointer]
 * @property {boolean} [gamepad]
 * @property {boolean} [live_prompt]
 * @property {{rate: number, channels: number} | null} [audio]
 */

/**
 * @typedef {object} Config
 * @property {boolean} login_required
 * @property {string} [login_error]
 * @property {boolean} [may_play]
 * @property {boolean} [may_watch]
 * @property {boolean} [reload] whether the server restarts the model when its files change
 * @property {string} phase
 * @property {string} detail
 * @property {Model | null} model
 * @property {string | null} adapter_module
 * @property {string | null} model_stylesheet
 * @property {RTCIceServer[]} ice_servers
 * @property {string} websocket_url
 * @property {number} [time_limit_s]
 * @property {number} max_upload_bytes
 * @property {number} heartbeat_ms
 * @property {boolean} spectators
 */

/**
 * What leads back to a session. The replica is the server's name behind a balancer, if there is one.
 * @typedef {{sessionId: string, sessionKey: string, resumeToken: string, placeToken: string, replica: string}} Place
 */

const requestLimitMs = 20_000;

/** A request that did not succeed. The code is the server's, "unreachable" or "no_media". */
export class Refusal extends Error {
  /** @param {string} code @param {string} message @param {string} reason why the session that was asked for has ended */
  constructor(code, message, reason = "") {
    super(message);
    this.code = code;
    this.reason = reason;
  }

  /** @param {unknown} error */
  static of(error) {
    return error instanceof Refusal ? error : new Refusal("failed", error instanceof Error ? error.message : String(error));
  }
}

export class Server {
  /** Tells the model's routes which session calls. */
  sessionKey = "";
  /** Every world that this visit asks for begins from it. @type {number | undefined} */
  seed;
  #base;
  #signal;

  /** @param {string | URL} address with any path prefix @param {string} ticket @param {AbortSignal} signal */
  constructor(address, ticket, signal) {
    this.#base = new URL(address, document.baseURI);
    this.#base.pathname = this.#base.pathname.replace(/\/?$/, "/");
    this.#signal = signal;
    this.ticket = ticket;
  }

  /** The server does not know its prefix, so its "/x" counts from there too. @param {string} path @param {Record<string, string>} query */
  url(path, query = {}) {
    const url = new URL(path.replace(/^\//, ""), this.#base);
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
    return url;
  }

  /** Like fetch, under the server's prefix and with the ticket. @param {string | URL} path @param {RequestInit} init */
  fetch(path, init = {}) {
    const url = this.url(String(path));
    const headers = new Headers(init.headers);
    if (url.origin === this.#base.origin) {
      if (this.ticket) headers.set("Authorization", `Bearer ${this.ticket}`);
      if (this.sessionKey && url.pathname.includes("/api/session/")) headers.set("Worldtick-Session", this.sessionKey);
    }
    return fetch(url, { ...init, headers });
  }

  /** @param {string | URL} path @param {RequestInit} init */
  async #request(path, init = {}) {
    let response;
    try {
      // An upload takes as long as the link needs.
      const signal = init.body instanceof FormData ? this.#signal : AbortSignal.timeout(requestLimitMs);
      response = await this.fetch(path, { cache: "no-store", signal, ...init });
    } catch {
      throw new Refusal("unreachable", "The server does not answer.");
    }
    if (response.ok) return response;
    const body = await response.json().catch(() => ({}));
    if (response.status === 413 && !body.code) throw new Refusal("upload_too_large", "A proxy in front of the server refuses an upload this large.");
    const fromProxy = response.status > 501 ? "unreachable" : "failed";
    throw new Refusal(body.code ?? fromProxy, body.error ?? `The request was answered with status ${response.status}.`, body.reason);
  }

  /** @returns {Promise<Config>} */
  async config() {
    return (await this.#request("api/ui/config")).json();
  }

  /** @returns {Promise<boolean>} */
  hasFreePlace() {
    return this.#request("readyz").then(() => true, () => false);
  }

  /** @param {string} token */
  async logIn(token) {
    await this.#request("login", { method: "POST", body: new URLSearchParams({ token }) });
    // Browsers withhold the cookie across sites.
    this.ticket = this.#base.origin !== location.origin || window.top !== window ? token : "";
  }

  /**
   * What asks for a session, on either transport. With a place and no inputs it goes on as it is; with both, a new world begins there.
   * @param {Inputs | null} inputs @param {Partial<Place> | null} place
   */
  sessionRequest(inputs, place) {
    return {
      inputs: inputs ? withoutFiles(inputs) : undefined,
      seed: inputs ? this.seed : undefined,
      place_token: place?.placeToken || undefined,
      // With any resume token, a session that is gone is refused, and not replaced by one with no inputs.
      resume_token: inputs ? undefined : place?.resumeToken || place?.placeToken,
    };
  }

  /** @param {string} sdp @param {Inputs | null} inputs @param {Place | null} place @returns {Promise<{sdp: string, hint: string, place: Place}>} */
  async offer(sdp, inputs, place) {
    const text = JSON.stringify({ type: "offer", sdp, ...this.sessionRequest(inputs, place) });
    /** @type {RequestInit} */
    let content = { body: text, headers: { "Content-Type": "application/json" } };
    if (filesOf(inputs).length > 0) {
      const body = new FormData();
      body.append("offer", text);
      for (const [name, file] of filesOf(inputs)) body.append(name, file);
      content = { body };
    }
    const response = await this.#request(this.url("api/webrtc/offer", { server: place?.replica ?? "" }), { method: "POST", ...content });
    const answer = await response.json();
    return { sdp: answer.sdp, hint: answer.hint ?? "", place: placeIn(answer, response.headers.get("Worldtick-Server") ?? "") };
  }

  /**
   * Asks to watch a session over WHEP.
   * @param {string} sdp @param {string} sessionId empty for the oldest @param {string} replica
   * @returns {Promise<{sdp: string, stop: () => void}>}
   */
  async watch(sdp, sessionId, replica) {
    const path = sessionId ? `whep/${encodeURIComponent(sessionId)}` : "whep";
    const response = await this.#request(this.url(path, { server: replica }), {
      method: "POST", body: sdp, headers: { "Content-Type": "application/sdp" },
    });
    const named = response.headers.get("Location") ?? "";
    const resource = named.startsWith("/") ? named : new URL(named, response.url);
    const stop = () => void this.#request(resource, { method: "DELETE", keepalive: true }).catch(() => {});
    return { sdp: await response.text(), stop };
  }
}

/** @param {Record<string, any>} answer @param {string} replica @returns {Place} */
export function placeIn(answer, replica) {
  const { session_id: sessionId, session_key: sessionKey = "", resume_token: resumeToken = "", place_token: placeToken = "" } = answer;
  return { sessionId, sessionKey, resumeToken, placeToken, replica };
}

/** @param {Inputs | null} inputs @returns {[string, File][]} */
export function filesOf(inputs) {
  return Object.entries(inputs ?? {}).flatMap(([name, value]) => (value instanceof File ? [[name, value]] : []));
}

/** @param {Inputs} inputs @returns {Inputs} */
export function withoutFiles(inputs) {
  return Object.fromEntries(Object.entries(inputs).filter(([, value]) => !(value instanceof File)));
}
