// Calls, newest first, each with the traffic that there was during it.

import { h } from "./dom.js";
import { clock, duration, nameOf, serverName, tag, times } from "./words.js";

/** @typedef {import("./api.js").Row} Row */

/** @type {Record<string, [string, string]>} the word and tone of a call's last code */
const outcomes = {
  ok: ["ok", "good"], running: ["running", "busy"], asked: ["waiting", "warn"], approved: ["approved", "busy"], remembered: ["approved", "busy"],
  input_required: ["asked for input", "warn"], tool_error: ["error", "bad"], rpc_error: ["error", "bad"], declined: ["refused", "bad"], lost: ["no result", ""],
};
/** @type {Record<string, string>} */
const events = { connect: "started", disconnect: "ended", between_calls: "between calls", limit_hit: "reached a limit", log_repaired: "the log was repaired" };
/** @type {Record<string, [string, string]>} */
const verdicts = { egress_allowed: ["allowed", "allowed"], egress_blocked: ["denied", "blocked"], secret_used: ["secret", "secret"] };

/** A call that has no result, and whose process is gone, will get none. @param {Row} row @param {import("./api.js").Server[]} servers */
export function withFate(row, servers) {
  const open = row.event === "tool_call" && (row.code === "running" || row.code === "asked");
  const served = () => servers.some((server) => nameOf(server) === nameOf(row) && Date.parse(server.started) <= Date.parse(row.time));
  return open && !served() ? { ...row, code: "lost" } : row;
}

/** @param {import("./api.js").Traffic} traffic */
function drawTraffic({ event, target, secret, shared, count }) {
  const [word, tone] = verdicts[event] ?? [event, ""];
  return h("li", "", h("span", "verdict " + tone, word),
    h("span", "line", h("code", "", secret ? `${secret} → ${target}` : target), times(count), shared && h("span", "quiet", "other calls were running too")));
}

/** @param {Row} row @returns {[string, string] | undefined} */
function outcome({ event, code }) {
  if (event === "tool_blocked") return code === "pin_changed" || code.endsWith("_held") ? ["held", "warn"] : ["denied", "bad"];
  if (event === "approval" && code === "approved") return ["approved", "good"];
  if (event === "tool_call" || event === "approval") return outcomes[code] ?? [code.replaceAll("_", " "), "bad"];
  return undefined;
}

/** @param {Row} row */
export function drawRow(row) {
  const { event, tool, reason, traffic, more } = row;
  const result = outcome(row);
  return h("li", "row", clock(row.time),
    h("div", "",
      h("p", "line", serverName(row), tool && h("code", "", tool), events[event] && h("span", "quiet", events[event]), row.approved && h("span", "quiet", "approved")),
      reason && row.code !== "asked" && h("p", "quiet", reason)),
    h("p", "line end", row.ms && h("span", "quiet", duration(row.ms)), result && tag(...result)),
    traffic && h("ul", "traffic", ...traffic.map(drawTraffic), more && h("li", "quiet", h("span", ""), `and ${more} more; see bulkhead audit`)));
}
