// Every decision is made in this dialog, whose content never changes while it is open.

import { button, byId, fill } from "./dom.js";
import { problem } from "./words.js";

/** @typedef {{label: string, className: string, act: () => Promise<unknown>, done: string}} Choice */
/** @typedef {{body: import("./dom.js").Child[], choices?: Choice[], item?: string}} Question */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
// The second half of a double click must not land on a choice.
const armingMs = 500;
const noticeMs = 6000;

/** @type {{item?: string, choices: HTMLButtonElement[]}} */
let current = { choices: [] };
let loading = false;
let noticeTimer = 0;

/** @param {string} text */
function announce(text) {
  fill(byId("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(byId("notice")), noticeMs);
}

function endChoices() {
  if (current.choices.some((choice) => choice === document.activeElement)) byId("dialog-body").focus();
  for (const choice of current.choices) choice.disabled = true;
  current = { choices: [] };
  byId("dialog-buttons").firstElementChild?.replaceChildren("Close");
}

/** @param {Choice} choice */
async function choose({ act, done }) {
  endChoices();
  const asked = current;
  try {
    await act();
    if (current === asked) dialog.close();
    announce(done);
  } catch (error) {
    if (current === asked && dialog.open) fill(byId("dialog-problem"), problem(error));
    else announce(String(problem(error).textContent));
  }
}

/**
 * @param {string} title
 * @param {() => Promise<Question>} load
 */
export async function ask(title, load) {
  if (loading || dialog.open) return;
  const opener = document.activeElement;
  const heading = opener?.closest("section")?.querySelector("h2");
  loading = true;
  const { body, choices = [], item } = await load().catch(/** @returns {Question} */ (error) => ({ body: [problem(error)] }));
  loading = false;
  const buttons = choices.map((choice) => Object.assign(button(choice.label, choice.className, () => choose(choice)), { disabled: true }));
  const asked = (current = { item, choices: buttons });
  setTimeout(() => current === asked && buttons.forEach((choice) => (choice.disabled = false)), armingMs);
  const close = button(choices.length ? "Cancel" : "Close", "", () => dialog.close());
  close.autofocus = true;
  fill(byId("dialog-title"), title);
  fill(byId("dialog-body"), ...body);
  fill(byId("dialog-problem"));
  fill(byId("dialog-buttons"), close, ...buttons);
  dialog.onclose = () => opener?.isConnected || heading?.focus();
  dialog.showModal();
  byId("dialog-body").scrollTop = 0;
}

/** Ends the choices on an item that is no longer pending. @param {import("./api.js").Item[]} pending */
export function withdrawUnless(pending) {
  if (!dialog.open || !current.item || pending.some(({ id }) => id === current.item)) return;
  endChoices();
  fill(byId("dialog-problem"), problem("this has changed, expired or been decided since it was shown\nclose this, and look at the list again"));
}
