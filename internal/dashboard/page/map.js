// Servers on the left, hosts on the right, and a curve for each pair that has talked or tried to.

import { fill, h, plain } from "./dom.js";
import { nameOf } from "./words.js";

/** @typedef {import("./api.js").Link} Link */

const mostHosts = 24;

/** @param {string} tag @param {Record<string, string>} attributes */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Both columns share their height evenly, so nothing is measured. @param {string[]} names @param {string} name */
const middle = (names, name) => ((names.indexOf(name) + 0.5) / names.length) * 100;

/** @param {Link} link @param {number} from @param {number} to */
function curves({ allowed, blocked, secret }, from, to) {
  /** @param {string} tone @param {number} count @param {number} bend */
  const curve = (tone, count, bend) => svg("path", {
    class: tone, d: `M0 ${from} C50 ${from + bend} 50 ${to + bend} 100 ${to}`, "stroke-width": String(Math.min(1.5 + Math.log10(count || 1), 4)),
  });
  const reached = allowed > 0 || secret;
  return [...(reached ? [curve(secret ? "secret" : "allowed", allowed, 0)] : []), ...(blocked ? [curve("blocked", blocked, reached ? 5 : 0)] : [])];
}

/** @param {string} host @param {Link[]} links those to it */
function drawHost(host, links) {
  /** @param {"allowed" | "blocked"} key */
  const sum = (key) => links.reduce((total, link) => total + link[key], 0);
  const words = links.map((link) => `${nameOf(link)}: ${link.allowed} allowed, ${link.blocked} denied${link.secret ? ", with a secret" : ""}`).join("; ");
  const counts = h("span", "line end", sum("allowed") && h("span", "quiet", String(sum("allowed"))), sum("blocked") && h("span", "blocked", `✕${sum("blocked")}`));
  counts.setAttribute("aria-hidden", "true");
  // A long name is cut at its start, since the end says whose it is.
  const node = h("div", sum("allowed") ? "node" : "node closed", h("code", "tail", h("bdi", "", host)), counts, h("span", "spoken", words));
  node.title = plain(`${host}\n${words}`);
  return h("li", "", node);
}

let last = "";

/** @param {HTMLElement} map @param {Link[]} all newest first */
export function drawMap(map, all) {
  const everyHost = [...new Set(all.map(({ host }) => host))];
  const newest = everyHost.slice(0, mostHosts);
  const links = all.filter(({ host }) => newest.includes(host)).sort((a, b) => nameOf(a).localeCompare(nameOf(b)) || a.host.localeCompare(b.host));
  const more = everyHost.length - newest.length;
  if (last === (last = JSON.stringify([links, more]))) return;
  if (links.length === 0) return fill(map);
  const [servers, hosts] = [[...new Set(links.map(nameOf))], [...new Set(links.map(({ host }) => host))]];
  const picture = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
  picture.append(...links.flatMap((link) => curves(link, middle(servers, nameOf(link)), middle(hosts, link.host))));
  const left = h("ul", "", ...servers.map((name) => h("li", "", h("div", "node", h("bdi", "name", name)))));
  left.setAttribute("aria-hidden", "true");
  fill(map,
    h("div", "picture", left, h("div", "curves", picture), h("ul", "", ...hosts.map((host) => drawHost(host, links.filter((link) => link.host === host))))),
    more && h("p", "quiet", `And ${more} earlier hosts. Choose one server to see fewer.`));
}
