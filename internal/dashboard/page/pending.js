// Calls and held changes that await a person.

import { decide, pendingItem } from "./api.js";
import { ask } from "./dialog.js";
import { button, h } from "./dom.js";
import { clock, nameOf, serverName, tag } from "./words.js";

/** @typedef {import("./api.js").Item} Item */

/** @type {Record<string, string>} */
const kinds = { call: "call", pins: "changed tools", catalog: "new grants", manifest: "manifest", draft: "learned draft" };

/** Joins like lines, so that a long diff is few elements. @param {Item} item */
function detail({ kind, detail = "" }) {
  /** @type {{tone: string, text: string}[]} */
  const runs = [];
  const lines = detail.trimEnd().split("\n");
  const isDiff = kind !== "call" && lines.every((line) => /^([-+ ]|$)/.test(line));
  for (const line of lines) {
    const tone = !isDiff ? "" : line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "";
    const last = runs.at(-1);
    if (last?.tone === tone) last.text += "\n" + line;
    else runs.push({ tone, text: line });
  }
  const block = h("pre", "");
  for (const { tone, text } of runs) block.append(h("span", tone, text));
  return block;
}

/** @param {Item} listed */
function review(listed) {
  return ask(`${nameOf(listed)}: approve this ${listed.kind === "call" ? "call" : "change"}?`, async () => {
    const item = await pendingItem(listed.id);
    return {
      item: item.id,
      body: [h("p", "", item.summary), item.detail && detail(item), item.expires && h("p", "quiet", "With no answer, it is refused at ", clock(item.expires), ".")],
      choices: [
        { label: "Refuse", className: "refuse", act: () => decide(item.id, "refuse"), done: `Refused for ${nameOf(item)}.` },
        { label: "Approve", className: "primary", act: () => decide(item.id, "approve"), done: `Approved for ${nameOf(item)}.` },
      ],
    };
  });
}

/** @param {Item} item */
export function drawPending(item) {
  return h("li", "item waiting",
    h("div", "",
      h("p", "line", serverName(item), tag(kinds[item.kind] ?? item.kind, "warn"), item.expires && h("span", "quiet", "until ", clock(item.expires))),
      h("p", "", item.summary)),
    button("Review…", "primary", () => review(item), `Review, for ${nameOf(item)}: ${item.summary}`));
}
