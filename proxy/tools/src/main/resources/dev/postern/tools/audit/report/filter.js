import { button, byId, make, printable } from "./dom.js";
import { textOf } from "./records.js";

/** @import { Entry } from "./records.js" */

export const filterBox = /** @type {HTMLInputElement} */ (byId("filter"));

/** Any other word with a colon, such as a host and its port, is looked for as it stands. */
const FIELDS = new Set(
  `id client address namespace template claim sandbox run command policy decision reason rule method scheme host
  port path status credential grant approval model operations refs foreign action by`.split(/\s+/),
);

/**
 * Whether a record has all that the query asks for.
 * @param {string} query
 * @returns {(entry: Entry) => boolean}
 */
export function matcher(query) {
  const terms = printable(query.trim())
    .toLowerCase()
    .matchAll(/(-(?=\S))?(?:(\w+):)?(?:"([^"]*)"|(\S+))/g);
  const tests = [...terms].map(([, not, field, quoted, bare]) => {
    const value = quoted ?? bare ?? "";
    const named = field !== undefined && FIELDS.has(field);
    const word = field === undefined || named ? value : `${field}:${value}`;
    /** @param {Entry} entry */
    const inField = (entry) =>
      [entry.fields[field ?? ""]].flat().some((item) => printable(textOf(item)).toLowerCase() === value);
    /** @param {Entry} entry */
    const has = (entry) =>
      named ? (field === "port" || entry.text.includes(word)) && inField(entry) : entry.text.includes(word);
    return /** @param {Entry} entry */ (entry) => has(entry) !== Boolean(not);
  });
  return (entry) => tests.every((test) => test(entry));
}

/**
 * A value that narrows the filter to itself when it is pressed.
 * @param {string} field
 * @param {string} value
 */
export function pick(field, value, label = value) {
  const shown = printable(value);
  const narrow = () => {
    filterBox.value = `${filterBox.value} ${field}:${/^"|\s/.test(shown) ? `"${shown}"` : shown}`.trim();
    filterBox.focus({ preventScroll: true });
    filterBox.dispatchEvent(new Event("input"));
  };
  return value && make("div", "", button("pick", label, narrow));
}
