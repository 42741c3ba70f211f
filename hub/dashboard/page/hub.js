// Calls to the hub, with the session that signing in gave.

/** @typedef {Record<string, string | number | undefined>} Query */

const SESSION = "berth.session";
const ANSWER_WITHIN_MS = 40_000;

export class HubError extends Error {
  /** @param {number} status 0 if the hub did not answer. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const statusOf = (error) => (error instanceof HubError ? error.status : -1);
/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Leaves out what is empty. @param {string} path @param {Query} query */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length > 0 ? `${path}?${text}` : path;
}

/** @param {string[]} parts */
export const pathOf = (...parts) => parts.map(encodeURIComponent).join("/");

/** @param {string} target @param {RequestInit} options @param {string | null} credential */
async function send(target, options, credential) {
  /** @type {HeadersInit} */
  const headers = credential ? { Authorization: `Bearer ${credential}` } : {};
  const reply = await fetch(`v1/${target}`, { ...options, headers, credentials: "omit" }).catch(
    () => Promise.reject(new HubError(0, "the hub does not answer")),
  );
  if (reply.ok) return reply;
  const said = await reply.json().catch(() => ({}));
  throw new HubError(reply.status, said.message ?? `the hub answered ${reply.status}`);
}

/** @param {string} path @param {Query} query @param {AbortSignal} signal */
export function stream(path, query, signal) {
  return send(withQuery(path, query), { signal }, localStorage.getItem(SESSION));
}

/** @template T @param {string} path @param {Query} query @returns {Promise<T>} */
export async function get(path, query = {}) {
  return (await stream(path, query, AbortSignal.timeout(ANSWER_WITHIN_MS))).json();
}

/**
 * Null if the user may not see it.
 * @template T @param {string} path @param {Query} query @returns {Promise<T | null>}
 */
export function getIfAllowed(path, query = {}) {
  return get(path, query).catch((error) =>
    statusOf(error) === 403 ? null : Promise.reject(error),
  );
}

export const hasSession = () => localStorage.getItem(SESSION) !== null;
export const signOut = () => localStorage.removeItem(SESSION);

/** @param {Response} reply */
async function keepSession(reply) {
  localStorage.setItem(SESSION, (await reply.json()).session);
}

/** @param {string} code From a link that `berthctl dashboard` made. */
export async function signInByCode(code) {
  const body = JSON.stringify({ code });
  await keepSession(await send("sessions/claim", { method: "POST", body }, null));
}

/** The token itself is not kept. @param {string} token */
export async function signInByToken(token) {
  if (!/^[!-~]+$/.test(token)) throw new HubError(401, "that is not a token");
  await keepSession(await send("sessions", { method: "POST" }, token));
}
