// Each running server, and what it may touch.

import { h } from "./dom.js";
import { clock, serverName, short, tag } from "./words.js";

/** @typedef {import("./api.js").Grant} Grant */

/** @type {Record<string, string>} */
const tones = { running: "good", starting: "warn", restarting: "warn", failed: "bad" };
// These are folded away. Any other row is in view, so that a new kind of grant is.
const folded = new Set(["config", "registry", "tier", "built in", "image", "isolation", "in memory", "tool", "never tools", "rate", "pins", "time-out", "subprocesses", "unix sockets", "variables"]);

/** @param {Grant} grant */
const isFolded = ({ label, values: [first = ""] }) =>
  folded.has(label) || (first === "nothing" && label !== "only tools") || (label === "network" && /^(allowlist|none)/.test(first));

/** @param {Grant[]} grants */
function table(grants) {
  return h("dl", "", ...grants.flatMap(({ label, values }) => [
    h("dt", "", label),
    h("dd", label === "warning" ? "warning" : "", ...values.map((value) => h("div", "", short(value)))),
  ]));
}

/** @param {import("./api.js").Server} server */
export function drawServer(server) {
  const { grants, state, restarts, error } = server;
  const isolation = grants.find(({ label }) => label === "isolation")?.values[0] ?? (grants.length > 0 && "remote");
  const shown = grants.filter((grant) => !isFolded(grant));
  /** @param {string} label @param {string} value */
  const says = (label, value) => grants.some((grant) => grant.label === label && grant.values[0] === value);
  return h("li", "server",
    h("p", "line", serverName(server), tag(state, tones[state]), isolation && tag(isolation, isolation === "process" ? "bad" : ""),
      says("reads", "nothing") && says("writes", "nothing") && tag("no files"), says("network", "none") && tag("no network"),
      restarts && tag(`restarts: ${restarts}`, "warn")),
    error && h("p", "problem", error),
    shown.length && table(shown),
    h("details", "",
      h("summary", "quiet", `bulkhead ${server.command}, pid ${server.pid}, since `, clock(server.started)),
      table(grants.filter(isFolded))));
}
