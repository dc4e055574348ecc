// The dashboard's routes, and the token that opens them.

/** @typedef {{server: string, tenant?: string}} Who */
/** @typedef {{label: string, values: string[]}} Grant */
/** @typedef {Who & {state: string, restarts: number, error?: string, pid: number, command: string, started: string, grants: Grant[]}} Server */
/** @typedef {Who & {id: string, kind: string, tool?: string, summary: string, detail?: string, since?: string, expires?: string}} Item */
/** @typedef {{flag: string, file?: string, granted?: boolean}} Offer */
/** @typedef {Who & {id: string, event: string, what: string, code: string, reason: string, remedy?: string, time: string, count: number, offer?: Offer}} Denial */
/** @typedef {Who & {host: string, allowed: number, blocked: number, secret: boolean}} Link */
/** @typedef {{event: string, target: string, secret?: string, shared?: boolean, count: number}} Traffic */
/** @typedef {Who & {id: string, event: string, time: string, tool?: string, code: string, reason?: string, approved?: boolean, ms?: number, traffic?: Traffic[], more?: number}} Row */
/** @typedef {{home: string, servers: Server[], pending: Item[], denials: Denial[], links: Link[], timeline: Row[], problems: string[]}} State */
/** @typedef {{id: string, file: string, changes: {key: string, value: string, adds: boolean}[], after?: string, warnings: string[]}} Change */

export class Refusal extends Error {
  /** @param {{code: string, reason: string, remedy?: string}} fault */
  constructor({ code, reason, remedy }) {
    super(remedy ? `${reason}\n${remedy}` : reason);
    this.code = code;
  }
}

let token = "";

/** Moves a token from the address bar to this tab's storage, which unlike a cookie belongs to one port. */
export function takeToken() {
  const given = /^#token=(\w*)/.exec(location.hash)?.[1];
  if (given !== undefined) {
    token = given;
    history.replaceState(null, "", "/");
  }
  try {
    token ||= sessionStorage.getItem("token") ?? "";
    sessionStorage.setItem("token", token);
  } catch {
    // With storage turned off, the token lasts until a reload.
  }
}

/**
 * @param {"GET" | "POST"} method
 * @param {string} path
 * @param {Record<string, string>} [headers]
 */
async function send(method, path, headers) {
  // Under the page's own no-referrer, some browsers would send "Origin: null".
  const response = await fetch("/api/" + path, { method, headers: { ...headers, Authorization: "Bearer " + token }, credentials: "omit", referrerPolicy: "same-origin" })
    .catch(() => {
      throw new Refusal({ code: "offline", reason: "the dashboard does not answer, so this page is out of date", remedy: "run `bulkhead ui` again, and open its new link" });
    });
  if (response.ok || response.status === 304) return response;
  throw new Refusal(await response.json());
}

let tag = "";

/** @returns {Promise<State | undefined>} nothing if it is as before */
export async function changedState() {
  const known = tag;
  tag = "";
  const response = await send("GET", "state", known ? { "If-None-Match": known } : {});
  const state = response.status === 304 ? undefined : await response.json();
  tag = response.headers.get("ETag") ?? "";
  return state;
}

/** @type {(id: string) => Promise<Item>} */
export const pendingItem = async (id) => (await send("GET", `pending/${id}`)).json();

/** @type {(id: string, decision: "approve" | "refuse") => Promise<unknown>} */
export const decide = (id, decision) => send("POST", `pending/${id}/${decision}`);

/** @type {(denial: string) => Promise<Change>} */
export const preview = async (denial) => (await send("POST", `offers/${denial}/preview`)).json();

/** @type {(change: string) => Promise<unknown>} */
export const save = (change) => send("POST", `changes/${change}/save`);
