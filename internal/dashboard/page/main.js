// Asks for the state, and keeps the panels in step with it.

import { Refusal, changedState, takeToken } from "./api.js";
import { drawDenial } from "./denials.js";
import { withdrawUnless } from "./dialog.js";
import { byId, fill, h, sync } from "./dom.js";
import { drawMap } from "./map.js";
import { drawPending } from "./pending.js";
import { drawServer } from "./servers.js";
import { drawRow, withFate } from "./timeline.js";
import { nameOf, problem, setHome } from "./words.js";

/** @typedef {import("./api.js").State} State */

const pollMs = 700;
const hiddenPollMs = 5000;

const filter = /** @type {HTMLSelectElement} */ (byId("filter"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** @type {State | undefined} */
let state;
/** @type {State | undefined} what the timeline shows while it is paused */
let paused;

/** @param {{id: string}} item */
const idOf = ({ id }) => id;

/**
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => HTMLElement} drawOne
 */
function panel(id, items, keyOf, drawOne) {
  sync(byId(id), items, keyOf, drawOne);
  fill(byId(id + "-count"), items.length && String(items.length));
}

/** @param {State} state */
function drawFilter({ servers, timeline, denials, links }) {
  const chosen = filter.value;
  const names = [...new Set(["", chosen, ...[...servers, ...timeline, ...denials, ...links].map(nameOf)])].sort();
  sync(filter, names, (name) => name, (name) => Object.assign(h("option", "", name || "All servers"), { value: name }));
  filter.value = chosen;
}

function draw() {
  if (!state) return;
  const { servers, pending, denials, links } = state;
  /** @param {import("./api.js").Who} who */
  const chosen = (who) => !filter.value || nameOf(who) === filter.value;
  setHome(state.home);
  drawFilter(state);
  document.title = pending.length ? `(${pending.length}) Bulkhead` : "Bulkhead";
  panel("pending", pending, idOf, drawPending); // no filter hides what waits
  panel("denials", denials.filter(chosen), idOf, drawDenial);
  panel("servers", servers.filter(chosen), (server) => `${server.pid} ${nameOf(server)}`, drawServer);
  drawMap(byId("map"), links.filter(chosen));
  sync(byId("timeline"), (paused ?? state).timeline.filter(chosen).map((row) => withFate(row, servers)), idOf, drawRow);
  withdrawUnless(pending);
}

/** @param {string} word @param {string} tone @param {string[]} problems */
function report(word, tone, problems) {
  const live = byId("live");
  if (live.textContent !== word) fill(live, word);
  live.className = "tag " + tone;
  sync(byId("problems"), [...new Set(problems)], (text) => text, problem);
}

let timer = 0;
let polling = false;

async function poll() {
  if (polling) return;
  polling = true;
  clearTimeout(timer);
  try {
    const next = await changedState();
    if (next) {
      state = next;
      main.hidden = false;
      draw();
    }
    report("live", "good", state?.problems ?? []);
  } catch (error) {
    const locked = error instanceof Refusal && error.code === "bad_token";
    main.hidden ||= locked;
    report(locked ? "locked" : "offline", "bad", [error instanceof Error ? error.message : String(error)]);
  }
  polling = false;
  timer = setTimeout(poll, document.hidden ? hiddenPollMs : pollMs);
}

filter.addEventListener("change", draw);
byId("pause").addEventListener("click", () => {
  paused = paused ? undefined : state;
  fill(byId("pause"), paused ? "Resume" : "Pause");
  draw();
});
addEventListener("hashchange", takeToken);
document.addEventListener("visibilitychange", poll);
takeToken();
poll();
