import { printable } from "./dom.js";

/** @typedef {Record<string, unknown>} Json */

/** A record names its credential before the connection is made. After these, nothing was sent. */
const NOT_SENT = new Set(["secret_unavailable", "upstream_dns", "upstream_connect", "upstream_tls"]);

/**
 * A field as text, whatever a damaged or forged log has put in it.
 * @param {unknown} value
 * @returns {string}
 */
export function textOf(value) {
  if (Array.isArray(value)) return value.map(textOf).join(", ");
  return value !== null && typeof value === "object" ? JSON.stringify(value) : String(value ?? "");
}

/** One record of the log: a request, or a change that was made through the control API. */
export class Entry {
  /** @param {Json} record */
  constructor({ client, ...record }) {
    const { name, ...identity } = /** @type {Json} */ (client && typeof client === "object" ? client : {});
    /** @type {Json} */
    this.fields = { time: record.time, id: record.id, client: name ?? identity.address, ...identity, ...record };
    this.time = Date.parse(this.get("time"));
    this.id = this.get("id");
    this.client = this.get("client");
    // Its start record stands as a denial, but the answer is not known until it ends.
    if (record.event === "start" && record.reason === "approval_pending") {
      Object.assign(this.fields, { decision: "asked", reason: null });
    }
    this.decision = this.get("decision");
    this.reason = this.get("reason");
    this.isRequest = record.event !== "control";
    this.state = record.event === "start" ? "open" : record.interrupted ? "interrupted" : "";
    this.site = this.#site();
    this.target = `${this.get("method")} ${this.get("path")}`.trim();
    this.isDenial = this.decision === "deny" || this.decision === "would_deny";
    this.usedCredential = "credential" in record && !NOT_SENT.has(this.reason);
    this.isForeign = this.get("foreign") !== "";
    this.up = this.amount("bytes_up");
    this.down = this.amount("bytes_down");
    this.scrubbed = this.amount("scrubbed");
    this.tokens = this.amount("tokens_in") + this.amount("tokens_out");
    /** @type {string[]} what each table groups it by, once that is known */
    this.keys = [];
    const words = Object.values(this.fields).filter((value) => typeof value !== "number" && value !== true);
    /** What the filter's words are looked for in. */
    this.text = printable([this.site, this.state, this.get("status"), textOf(words)].join(" ")).toLowerCase();
  }

  /** @param {string} field */
  get(field) {
    return textOf(this.fields[field]);
  }

  /**
   * Never negative, so that one absurd record cannot cancel the others.
   * @param {string} field
   */
  amount(field) {
    const value = this.fields[field];
    return typeof value === "number" && value > 0 ? Math.min(value, Number.MAX_SAFE_INTEGER) : 0;
  }

  /** The host, with its scheme and port unless they are the usual HTTPS ones. */
  #site() {
    const scheme = this.get("scheme") || "https";
    const port = this.amount("port");
    const usualPort = port === 0 || port === (scheme === "https" ? 443 : 80);
    const host = this.get("host");
    return host && `${scheme === "https" ? "" : `${scheme}://`}${host}${usualPort ? "" : `:${port}`}`;
  }
}

/** @type {<T>(items: T[], amount: (item: T) => number) => number} */
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

/**
 * Reads the records that a report holds: each line is gzipped JSON Lines, in Base64.
 * @param {string} lines
 */
export async function unpack(lines) {
  /** @type {Entry[]} */
  const entries = [];
  for (const part of lines.split("\n").filter((each) => each)) {
    const gzip = new Blob([Uint8Array.from(atob(part), (unit) => unit.charCodeAt(0))]);
    const text = await new Response(gzip.stream().pipeThrough(new DecompressionStream("gzip"))).text();
    for (const record of text.split("\n")) if (record) entries.push(new Entry(JSON.parse(record)));
  }
  return entries;
}
