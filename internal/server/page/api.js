// The server's HTTP routes.

/** @typedef {{name: string, label: string}} Key */
/** @typedef {{id: string, label: string, prompt: string}} TextEvent */
/** @typedef {Record<string, string | number | File>} Inputs */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "number" | "choice" | "file" | "password"} kind
 * @property {boolean} [required]
 * @property {string | number} [default]
 * @property {number} [min]
 * @property {number} [max]
 * @property {string[]} [choices]
 * @property {string} [accept]
 */

/**
 * @typedef {object} Model
 * @property {string} name
 * @property {string} description
 * @property {number} width
 * @property {number} height
 * @property {Key[]} keys
 * @property {string[]} needs
 * @property {TextEvent[]} events
 * @property {string} base_prompt
 * @property {Field[]} start_inputs
 */

/**
 * @typedef {object} Config
 * @property {boolean} login_required
 * @property {string} phase
 * @property {string} detail
 * @property {Model | null} model
 * @property {string | null} adapter_module
 * @property {string | null} model_stylesheet
 * @property {RTCIceServer[]} ice_servers
 * @property {number} max_upload_bytes
 * @property {number} heartbeat_ms
 * @property {boolean} spectators
 */

/**
 * What names a session. The server's name is set by a balancer, if there is one.
 * @typedef {{sessionId: string, resumeToken: string, server: string}} Ticket
 */

const requestLimitMs = 20_000;

/** A request that did not succeed. The code is the server's, or "unreachable". */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {string} path @param {RequestInit} [init] @returns {Promise<Response>} */
async function request(path, init = {}) {
  let response;
  try {
    // An upload takes as long as the link needs.
    const signal = init.body instanceof FormData ? null : AbortSignal.timeout(requestLimitMs);
    response = await fetch(path, { cache: "no-store", signal, ...init });
  } catch {
    throw new Refusal("unreachable", "The server does not answer.");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const fromProxy = response.status > 501 ? "unreachable" : "failed";
  throw new Refusal(body.code ?? fromProxy, body.error ?? `The request was answered with status ${response.status}.`);
}

/** @param {string} path @param {string} server */
function onServer(path, server) {
  return server ? `${path}?${new URLSearchParams({ server })}` : path;
}

/** @returns {Promise<Config>} */
export async function fetchConfig() {
  return (await request("/api/ui/config")).json();
}

/** @returns {Promise<boolean>} */
export function placeIsFree() {
  return request("/readyz").then(() => true, () => false);
}

/** @param {string} token */
export async function logIn(token) {
  await request("/login", { method: "POST", body: new URLSearchParams({ token }) });
}

/**
 * Asks for a new session with these inputs, or for the one that a ticket names.
 * @param {string} sdp @param {Inputs} inputs @param {Ticket | null} resume
 * @returns {Promise<{sdp: string, hint: string, ticket: Ticket}>}
 */
export async function postOffer(sdp, inputs, resume) {
  const offer = JSON.stringify(
    resume ? { type: "offer", sdp, resume_token: resume.resumeToken } : { type: "offer", sdp, inputs: withoutFiles(inputs) },
  );
  /** @type {RequestInit} */
  let content = { body: offer, headers: { "Content-Type": "application/json" } };
  if (!resume && hasFiles(inputs)) {
    const body = new FormData();
    body.append("offer", offer);
    for (const [name, value] of Object.entries(inputs)) {
      if (value instanceof File) body.append(name, value);
    }
    content = { body };
  }
  const response = await request(onServer("/api/webrtc/offer", resume?.server ?? ""), { method: "POST", ...content });
  const answer = await response.json();
  const server = response.headers.get("Worldtick-Server") ?? "";
  const ticket = { sessionId: answer.session_id, resumeToken: answer.resume_token ?? "", server };
  return { sdp: answer.sdp, hint: answer.hint ?? "", ticket };
}

/**
 * Asks to watch a session over WHEP.
 * @param {string} sdp @param {string} sessionId empty for the oldest @param {string} server
 * @returns {Promise<{sdp: string, stop: () => void}>}
 */
export async function postSpectatorOffer(sdp, sessionId, server) {
  const path = sessionId ? `/whep/${encodeURIComponent(sessionId)}` : "/whep";
  const response = await request(onServer(path, server), {
    method: "POST", body: sdp, headers: { "Content-Type": "application/sdp" },
  });
  const resource = response.headers.get("Location") ?? "";
  const stop = () => void request(resource, { method: "DELETE", keepalive: true }).catch(() => {});
  return { sdp: await response.text(), stop };
}

/** @param {Inputs} inputs */
export function hasFiles(inputs) {
  return Object.values(inputs).some((value) => value instanceof File);
}

/** @param {Inputs} inputs @returns {Inputs} */
export function withoutFiles(inputs) {
  return Object.fromEntries(Object.entries(inputs).filter(([, value]) => !(value instanceof File)));
}
