import { DECISIONS } from "./chart.js";
import { button, count, line, make } from "./dom.js";
import { sum } from "./records.js";

/** @import { Child } from "./dom.js" */
/** @import { Entry } from "./records.js" */

const MOST_SAMPLES = 4;
const LONGEST_IN_A_CELL = 200;

/** Why a denial is not mended by one more rule. */
const EXPLANATIONS = new Map([
  [
    "method_not_allowed",
    "The host has rules, and a new one may need their credential or private range. Widen one, or run postern policy learn --policy FILE.",
  ],
  ["denied_by_rule", "RULE denies this, and no allow rule overrides it."],
  ["private_address", "The address is not public. Check why a sandbox wants it."],
  ["rule_expired", "RULE has expired. Move its expires date if it is still needed."],
  ["rate_limited", "The client went over a rate, or had too many requests waiting."],
  ["upload_too_large", "The body was over the limit."],
  ["git_ref_not_allowed", "RULE does not let this push through: see git.push."],
  ["operation_not_allowed", "RULE does not allow what the request asks for."],
  ["budget_exhausted", "The client has spent its tokens."],
  ["approval_pending", "Nobody answered while the request waited."],
  ["approval_rejected", "A person said no."],
  ["foreign_credential", "RULE refuses a key that the client brings: see foreign.allow."],
  ["cleartext_credential", "The credential would travel unencrypted. Use HTTPS."],
  ["unknown_client", "The client was not identified, or has no policy."],
  ["authority_mismatch", "The request named a host other than its connection's."],
  ["bad_request", "The request was malformed or ambiguous. No rule allows that."],
]);

/** @param {string} text */
export const brief = (text) => (text.length > LONGEST_IN_A_CELL ? `${text.slice(0, LONGEST_IN_A_CELL)} [cut]` : text);

/**
 * The first few records that differ in a value, and whether there are others.
 * @param {Entry[]} entries in order of time
 * @param {(entry: Entry) => string} value
 * @param {(entry: Entry) => Child} draw
 */
export function samples(entries, value, draw) {
  /** @type {Map<string, Entry>} */
  const seen = new Map();
  const more = entries.find((entry) => {
    if (seen.has(value(entry))) return false;
    return seen.size === MOST_SAMPLES || !seen.set(value(entry), entry);
  });
  return [...[...seen.values()].map(draw), more && line("quiet", "and others")];
}

/**
 * Such as "2 open", for the requests whose outcome and bytes the log does not hold.
 * @param {Entry[]} entries
 */
export const unended = (entries) =>
  ["open", "interrupted"].flatMap((state) => {
    const n = sum(entries, (entry) => Number(entry.state === state));
    return n ? [`${count(n)} ${state}`] : [];
  });

/** @param {Entry} entry */
export function outcome(entry) {
  const tone = DECISIONS.has(entry.decision) ? entry.decision : "";
  const detail = [entry.state || entry.get("status"), entry.reason].filter((part) => part).join(" ");
  const used = entry.get("grant") || entry.get("approval");
  return [line(`decision ${tone}`, brief(entry.decision)), line("quiet", brief(detail)), line("quiet", brief(used))];
}

/** @param {Entry} entry */
export function explanation(entry) {
  const rule = entry.get("rule") ? `Rule ${brief(entry.get("rule"))}` : "The rule";
  const text = EXPLANATIONS.get(entry.reason === "path_not_allowed" ? "method_not_allowed" : entry.reason);
  return text?.replace("RULE", () => rule);
}

/**
 * What would let denials of one kind through: draft rules if a rule is merely missing.
 * @param {Entry[]} denials
 * @param {Map<string, string>} drafts
 * @returns {Child[]}
 */
export function remedy(denials, drafts) {
  const [first] = denials;
  if (first?.reason !== "host_not_allowed") return [line("quiet", first && explanation(first))];
  const fields = ["method", "scheme", "host", "port", "path"];
  const rules = new Set(denials.map((entry) => drafts.get(fields.map((field) => entry.get(field)).join(" "))));
  const lines = [...rules].flatMap((rule) => (rule ? [`  - ${rule}`] : []));
  const code = make("code", "", ...lines.map((rule) => line("", rule)));
  const copy = button("", "Copy", async () => {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(`${lines.join("\n")}\n`);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected";
    }
  });
  return [
    lines.length > 0 && make("div", "rule", code, copy),
    line("quiet", rules.has("") && "No safe rule can be drafted for a private host or an unclear path."),
    line("quiet", rules.has(undefined) && "For the paths with no draft, see postern policy learn."),
  ];
}
