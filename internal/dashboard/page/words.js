// Small pieces that several panels show.

import { h } from "./dom.js";

/** @param {import("./api.js").Who} who */
export const nameOf = ({ server, tenant }) => (tenant ? `${tenant}/${server}` : server);

/** @param {import("./api.js").Who} who */
export const serverName = (who) => h("bdi", "name", nameOf(who));

/** @param {string} text @param {string} [tone] */
export const tag = (text, tone = "") => h("span", "tag " + tone, text);

/** @param {number} count */
export const times = (count) => count > 1 && h("span", "quiet", `×${count}`);

/** The time of day, after the date unless that is today. @param {string} iso */
export function clock(iso) {
  const at = new Date(iso);
  const day = at.toDateString() === new Date().toDateString() ? "" : at.toLocaleDateString([], { month: "short", day: "numeric" }) + " ";
  const element = h("time", "quiet", day + at.toTimeString().slice(0, 8));
  element.dateTime = iso;
  return element;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

let home = "";

/** @param {string} folder */
export const setHome = (folder) => void (home = folder);

/** Writes the home folder as ~. @param {string} path */
export const short = (path) => (home.length > 1 && (path + "/").startsWith(home + "/") ? "~" + path.slice(home.length) : path);

/** @param {unknown} error */
export const problem = (error) => h("p", "problem", error instanceof Error ? error.message : String(error));
