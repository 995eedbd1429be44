// Every value from a log is hostile. It enters the page only as a text node, through `make`.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Spells out all but printable ASCII: controls, bidi marks and look-alike letters too.
 * @param {string} text
 */
export const printable = (text) =>
  text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {Child[]} children */
export const nodes = (children) =>
  children.flatMap((child) => (child ? [typeof child === "string" ? printable(child) : child] : []));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...nodes(children));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(className: string, text: string, action: () => void) => HTMLButtonElement} */
export const button = (className, text, action) =>
  Object.assign(make("button", className, text), { type: "button", onclick: action });

/** @type {(className: string, text: string | false | undefined) => Child} */
export const line = (className, text) => text && make("div", className, text);

/**
 * Replaces an element's children, but keeps those that look the same and have the same key, so that
 * a page that redraws each second loses no click, selection or focus.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} fresh each with `data-key`
 */
export function reconcile(parent, fresh) {
  const old = new Map([...parent.children].map((child) => [child.getAttribute("data-key"), child]));
  const focused = [...parent.children].find((child) => child.contains(document.activeElement));
  const place = [...(focused?.querySelectorAll(":is(button)") ?? [])].findIndex((it) => it.matches(":focus"));
  const next = fresh.map((child) => {
    const same = old.get(child.getAttribute("data-key"));
    return same?.isEqualNode(child) ? same : child;
  });
  const kept = new Set(next);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  next.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
  const heir = next.find((child) => child.getAttribute("data-key") === focused?.getAttribute("data-key"));
  heir?.querySelectorAll("button")[place]?.focus({ preventScroll: true });
}

/** @type {<E extends HTMLElement>(key: string, element: E) => E} */
export const keyed = (key, element) => {
  element.dataset.key = key;
  return element;
};

/** @param {number} n */
export const count = (n) => n.toLocaleString("en-US");

/** @type {(n: number, noun: string) => string} */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const unit = Math.min(Math.floor(Math.log2(Math.max(1, n)) / 10), units.length - 1);
  return `${unit ? (n / 1024 ** unit).toFixed(1) : n} ${units[unit]}`;
}

/** @param {number | string} time */
export const clock = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");
