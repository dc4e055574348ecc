// Every string reaches the page through this file, as text.

/** @typedef {Node | string | false | null | undefined | 0} Child */

// What shows as nothing, or as a space that it is not; and what Bulkhead has spelt out already.
const unseen = /((?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\u{1d159}]|\\u\{[0-9a-f]{4,6}\})/u;
const mostMarks = 500;

/** @param {string} found */
const spell = (found) => (found.startsWith("\\") ? found : `\\u{${found.codePointAt(0)?.toString(16).padStart(4, "0")}}`);

/** Spells out invisible characters, for where there can be no marks. @param {string} text */
export const plain = (text) => text.split(unseen).map((part, i) => (i % 2 ? spell(part) : part)).join("");

/** @param {Element} parent @param {string} text */
function appendText(parent, text) {
  const parts = text.split(unseen);
  if (parts.length > 2 * mostMarks) return parent.append(plain(text));
  parts.forEach((part, i) => {
    if (i % 2 === 0) return parent.append(part);
    const mark = document.createElement("mark");
    mark.textContent = spell(part);
    mark.title = "an invisible character";
    parent.append(mark);
  });
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) {
    if (typeof child === "string") appendText(parent, child);
    else if (child) parent.append(child);
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function h(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

/** @param {string} label @param {string} className @param {() => unknown} act @param {string} [fullName] for a screen reader */
export function button(label, className, act, fullName) {
  const element = h("button", className, label);
  element.type = "button";
  element.addEventListener("click", act);
  if (fullName) element.setAttribute("aria-label", plain(fullName));
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error("the page has no #" + id);
  return element;
}

/** @type {WeakMap<Element, {key: string, content: string}>} */
const drawn = new WeakMap();

/**
 * Makes a list show items. What has not changed is left alone, and the focus stays on its item.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => HTMLElement} draw
 */
export function sync(list, items, keyOf, draw) {
  const focused = document.activeElement;
  const before = new Map([...list.children].map((node) => [drawn.get(node)?.key, node]));
  const focusKey = [...before].find(([, node]) => node.contains(focused))?.[0];
  const nodes = items.map((item) => {
    const [key, content] = [keyOf(item), JSON.stringify(item)];
    const old = before.get(key);
    if (old && drawn.get(old)?.content === content) return old;
    const node = draw(item);
    drawn.set(node, { key, content });
    node.querySelector("details")?.toggleAttribute("open", !!old?.querySelector("details[open]"));
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...list.children]) if (!kept.has(node)) node.remove();
  nodes.forEach((node, i) => list.children[i] === node || list.insertBefore(node, list.children[i] ?? null));
  if (focusKey === undefined || document.activeElement === focused) return;
  const control = nodes.find((node) => drawn.get(node)?.key === focusKey)?.querySelector("button, summary");
  const next = control ?? list.closest("section")?.querySelector("h2");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}
