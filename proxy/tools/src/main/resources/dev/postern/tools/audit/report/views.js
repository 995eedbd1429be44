import { brief, outcome, remedy, samples, unended } from "./cells.js";
import { bytes, clock, count, line } from "./dom.js";
import { pick } from "./filter.js";
import { sum } from "./records.js";
import { Table } from "./table.js";

/** @import { Detail } from "./detail.js" */
/** @import { Entry } from "./records.js" */
/** @import { Column } from "./table.js" */

/** @typedef {[Entry, ...Entry[]]} Group the records of one row, in order of time */
/** @typedef {(entries: Entry[]) => void} View */

/** @param {Group} group */
const newest = (group) => group.at(-1) ?? group[0];

/** @type {(title: string, amount: (entry: Entry) => number, format?: (n: number) => string) => Column<Group>} */
const totalColumn = (title, amount, format = count) => ({
  title,
  kind: "number",
  value: (group) => sum(group, amount),
  cell: (group) => [format(sum(group, amount))],
});

/** @type {(title: string, field: string) => Column<Group>} */
const fieldColumn = (title, field) => ({
  title,
  value: ([first]) => first.get(field),
  cell: (group) =>
    samples(
      group,
      (entry) => entry.get(field),
      (entry) => pick(field, entry.get(field), brief(entry.get(field))),
    ),
});

/** @type {(title: string, which: (group: Group) => Entry) => Column<Group>} */
const timeColumn = (title, which) => ({
  title,
  kind: "time",
  value: (group) => which(group).time,
  cell: (group) => [clock(which(group).time)],
});

/** @type {Column<Group>} */
const REQUESTS = {
  title: "Requests",
  kind: "number",
  value: (group) => group.length,
  cell: (group) => [count(group.length), ...unended(group).map((text) => line("quiet", text))],
};
/** @type {Column<Group>} */
const OUTCOME = {
  title: "Outcome",
  value: ([first]) => first.decision + first.reason,
  cell: (group) => outcome(newest(group)),
};
const CLIENT = fieldColumn("Client", "client");
const SENT = totalColumn("Sent", (entry) => entry.up, bytes);
const LAST = timeColumn("Last", newest);
const TIME = timeColumn("Time", newest);

/**
 * A table of the records that `takes` accepts: a row for each, or for each set that agrees in `by`.
 * @param {[id: string, title: string, about: string]} heading
 * @param {(entry: Entry) => boolean} takes
 * @param {((entry: Entry) => string) | null} by
 * @param {Column<Group>[]} columns
 * @returns {View}
 */
function view([id, title, about], takes, by, columns, ascending = false) {
  const key = by ?? ((/** @type {Entry} */ entry) => `${entry.id} ${entry.time}`);
  const table = new Table({ id, title, about, columns, ascending, key: ([first]) => key(first) });
  return (entries) => {
    /** @type {Map<string, Group>} */
    const groups = new Map();
    /** @type {Group[]} */
    const singles = [];
    for (const entry of entries) {
      if (!takes(entry)) continue;
      const name = by?.(entry);
      if (name === undefined) singles.push([entry]);
      else if (!groups.get(name)?.push(entry)) groups.set(name, [entry]);
    }
    table.show(by ? [...groups.values()] : singles);
  };
}

let keySlots = 0;

/**
 * The key of the records that agree in these fields. It is made once for a record, since a filter
 * regroups them all at each keystroke.
 * @param {string[]} fields
 */
function sameIn(...fields) {
  const slot = keySlots++;
  return (/** @type {Entry} */ entry) => {
    entry.keys[slot] ??= JSON.stringify([entry.site, ...fields.map((field) => entry.get(field))]);
    return entry.keys[slot];
  };
}

/** @param {Detail} detail @returns {Column<Group>} */
const whereColumn = (detail) => ({
  title: "Where",
  kind: "wide",
  value: ([first]) => first.site,
  cell: (group) => [
    pick("host", group[0].get("host"), brief(group[0].site)),
    ...samples(
      group,
      (entry) => entry.target,
      (entry) => detail.link(entry),
    ),
    line("quiet", group.length === 1 && brief(group[0].get("operations") || group[0].get("refs"))),
  ],
});

/**
 * In a report, denials are grouped by the rule that would mend them.
 * @param {Detail} detail
 * @param {Map<string, string>} drafts
 */
export const draftedDenials = (detail, drafts) =>
  view(
    ["denials", "Denials", "A drafted rule allows what was asked for. Whether it should is your decision."],
    (entry) => entry.isDenial,
    sameIn("decision", "reason", "policy", "rule"),
    [
      REQUESTS,
      OUTCOME,
      { ...whereColumn(detail), kind: "half" },
      { ...CLIENT, cell: (group) => [...CLIENT.cell(group), line("quiet", clock(newest(group).time))] },
      {
        title: "Rule that would allow it",
        kind: "wide",
        value: ([first]) => first.reason,
        cell: (group) => remedy(group, drafts),
      },
    ],
  );

/**
 * In the console, a row is what one grant would allow.
 * @param {Detail} detail
 * @param {Column<Group>} grant
 */
export const liveDenials = (detail, grant) =>
  view(
    ["denials", "Denials", "The newest first."],
    (entry) => entry.isDenial,
    sameIn("client", "method", "path", "decision", "reason"),
    [LAST, CLIENT, whereColumn(detail), OUTCOME, REQUESTS, grant],
  );

/**
 * The tables that the report and the console share.
 * @param {Detail} detail
 * @returns {View[]}
 */
export function commonViews(detail) {
  const where = whereColumn(detail);
  const credential = fieldColumn("Credential", "credential");
  const byUse = sameIn("credential", "client");
  /** @type {(entry: Entry) => boolean} */
  const isRequest = (entry) => entry.isRequest;
  /** @type {Column<Group>} */
  const change = {
    title: "Change",
    kind: "wide",
    value: ([first]) => first.get("action"),
    cell: ([first]) => [
      detail.link(first, `${first.get("action")} ${first.id}`),
      line(
        "quiet",
        brief(
          ["method", "url", "methods", "host", "paths", "policy"]
            .map((field) => first.get(field))
            .join(" ")
            .trim(),
        ),
      ),
    ],
  };
  return [
    view(
      ["requests", "Requests", "Open one to see its whole record, and what its client did around it."],
      isRequest,
      null,
      [TIME, CLIENT, where, OUTCOME, credential, SENT],
    ),
    view(["callers", "Clients", "Requests by client."], isRequest, (entry) => entry.client, [
      REQUESTS,
      CLIENT,
      fieldColumn("Policy", "policy"),
      totalColumn("Denied", (entry) => Number(entry.decision === "deny")),
      SENT,
      totalColumn("Tokens", (entry) => entry.tokens),
      LAST,
    ]),
    view(
      ["errors", "Errors", "Requests that the policy allowed, and that failed."],
      (entry) => entry.decision === "error",
      sameIn("reason"),
      [REQUESTS, fieldColumn("Reason", "reason"), where, CLIENT, LAST],
    ),
    view(["changes", "Changes", "Who granted, approved or revoked what."], (entry) => !entry.isRequest, null, [
      TIME,
      change,
      CLIENT,
      fieldColumn("By", "by"),
    ]),
    view(
      ["credentials", "Credentials", "Who sent which credential, and where."],
      (entry) => entry.usedCredential,
      byUse,
      [REQUESTS, credential, CLIENT, where, SENT, LAST],
    ),
    view(
      ["hosts", "Rare hosts", "Hosts that were not refused, the least visited first."],
      (entry) => entry.isRequest && entry.decision !== "deny" && entry.site !== "",
      (entry) => entry.site,
      [
        REQUESTS,
        where,
        CLIENT,
        SENT,
        totalColumn("Received", (entry) => entry.down, bytes),
        timeColumn("First", ([first]) => first),
      ],
      true,
    ),
    view(
      ["uploads", "Largest uploads", "Single requests, by body bytes from the client."],
      (entry) => entry.up > 0,
      null,
      [SENT, where, CLIENT, OUTCOME, TIME],
    ),
    view(
      ["echoes", "Scrubbed echoes", "The origin sent a secret back, and Postern masked it."],
      (entry) => entry.scrubbed > 0,
      byUse,
      [REQUESTS, credential, CLIENT, where, totalColumn("Masked", (entry) => entry.scrubbed), LAST],
    ),
    view(
      ["foreign", "Foreign credentials", "The client brought a credential of its own."],
      (entry) => entry.isForeign,
      sameIn("foreign", "foreign_action", "client"),
      [
        REQUESTS,
        {
          title: "Carried in",
          value: ([first]) => first.get("foreign"),
          cell: ([first]) => [brief(first.get("foreign")), line("quiet", brief(first.get("foreign_action")))],
        },
        CLIENT,
        where,
        LAST,
      ],
    ),
  ];
}
