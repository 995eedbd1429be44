import { button, byId, bytes, clock, count, keyed, line, make, reconcile } from "./dom.js";
import { Entry } from "./records.js";
import { Table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { Json } from "./records.js" */
/** @import { Column } from "./table.js" */

// These are the schemas of openapi.yaml.
/** @typedef {{id: string, client: string, host: string, methods: string[], paths: string[], expires: string, uses?: number, by: string}} Grant */
/** @typedef {{name: string, policy: string, expires: string, by: string}} Client */
/** @typedef {{client: string, model: string, calls: number, tokensIn: number, tokensOut: number}} Spend */
/**
 * @typedef {{id: string, since: string, waiting: boolean, client: string, rule: string, credential?: string,
 *   method: string, url: string, headers: string[], refs: string[], operations: string[], body: string,
 *   bodyBytes: number, bodyCut: boolean}} Approval
 */

const MOST_RECORDS = 20_000;

/** A record can be published a little after its time. */
const OVERLAP_MILLIS = 5000;

/** How long nothing can be approved once the cards have moved, so that no click lands on the wrong one. */
const SETTLE_MILLIS = 800;

/**
 * @param {string} method
 * @param {string} path
 * @param {Json} [body]
 * @returns {Promise<unknown>}
 */
async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const response = await fetch(`/v1/${path}`, { method, headers, body: body ? JSON.stringify(body) : null });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {unknown} error */
export const messageOf = (error) =>
  error instanceof Error && !(error instanceof TypeError) ? error.message : "postern console does not answer";

/**
 * A button that makes one call at a time, and says in `status` what came of it.
 * @param {string} label
 * @param {HTMLElement} status
 * @param {() => Promise<string>} act
 */
function actionButton(label, status, act) {
  const element = button("action", label, async () => {
    element.disabled = true;
    const said = await act().catch((error) => make("span", "decision deny", messageOf(error)));
    status.replaceChildren(make("span", "", said));
    element.disabled = false;
  });
  return element;
}

/** @param {Entry} entry */
export const isGrantable = (entry) =>
  entry.decision === "deny" && /^(host|method|path)_not_allowed$/.test(entry.reason) && !entry.get("rule");

/**
 * @param {Entry} entry
 * @returns {Child}
 */
export function grantForm(entry) {
  if (!isGrantable(entry)) return null;
  /** @param {Record<string, string>} options */
  const choice = (options) =>
    make(
      "select",
      "",
      ...Object.entries(options).map(([label, value]) => Object.assign(make("option", "", label), { value })),
    );
  const scope = choice({ "this method and path": "", "anything on this host": "host" });
  const time = choice({ "10 minutes": "10m", "1 hour": "1h", "8 hours": "8h" });
  const uses = choice({ "any number of times": "", once: "1" });
  const status = Object.assign(make("p", ""), { role: "status" });
  const grant = actionButton("Grant", status, async () => {
    const wider = scope.value ? { methods: ["*"], paths: ["/**"] } : {};
    const wanted = { request: entry.id, for: time.value, uses: Number(uses.value) || undefined, ...wider };
    const made = /** @type {Grant} */ (await call("POST", "grants", wanted));
    return `Granted as ${made.id}, until ${clock(made.expires)}. The client can try again.`;
  });
  const labels = [make("label", "", "Allow ", scope), make("label", "", "for ", time), make("label", "", "and ", uses)];
  return make("div", "grant", make("div", "buttons", ...labels, grant), status);
}

/** @param {Approval} held */
function approvalCard(held) {
  const reason = Object.assign(make("input", ""), {
    placeholder: "Why not? The agent is told.",
    ariaLabel: "Reason",
    maxLength: 500,
  });
  /** @type {(verb: string, done: string) => HTMLElement} */
  const answer = (verb, done) =>
    actionButton(verb, byId("answered"), async () => {
      await call("POST", `approvals/${held.id}/${verb.toLowerCase()}`, { reason: reason.value });
      return `${done} ${held.id}.`;
    });
  const sent = [...held.headers, " ", ...held.body.split("\n")].map((text) => make("div", "", text || " "));
  return make(
    "article",
    "",
    line("path request", `${held.method} ${held.url}`),
    line(
      "quiet",
      `From ${held.client}, under rule ${held.rule}, with ${held.credential ? `the credential ${held.credential}` : "no credential"}. ${held.id}, since ${clock(held.since)}.`,
    ),
    ...[...held.refs, ...held.operations].map((text) => line("path subject", text)),
    Object.assign(make("pre", "", ...sent), { tabIndex: 0 }),
    line(
      "decision deny",
      held.bodyCut && held.bodyBytes >= 0 && `Not all is shown: the body has ${bytes(held.bodyBytes)}.`,
    ),
    line("quiet", held.bodyBytes < 0 && "The commits' content is not shown."),
    make(
      "div",
      "buttons",
      answer("Approve", "Approved"),
      answer("Reject", "Rejected"),
      reason,
      make("span", "quiet left", "It has left; a yes is for its next try."),
    ),
  );
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string | number} value
 * @returns {Column<Row>}
 */
function plainColumn(title, value, kind = "") {
  /** @param {string | number} shown */
  const text = (shown) => (typeof shown === "number" ? count(shown) : shown);
  return { title, kind, value, cell: (row) => [text(value(row))] };
}

/** @type {<Row>(path: (row: Row) => string) => Column<Row>} */
const revokeColumn = (path) => ({
  title: "",
  kind: "number",
  value: path,
  cell: (row) => {
    const status = make("div", "");
    return [actionButton("Revoke", status, () => call("DELETE", path(row)).then(() => "Revoked")), status];
  },
});

/** What the console shows beside the records, and the records that it has had so far. */
export class Live {
  /** @type {Map<string, Entry>} */
  #ended = new Map();
  #newest = 0;
  /** @type {Map<string, HTMLElement>} */
  #cards = new Map();
  #settling = 0;

  /** @type {Table<Grant>} */
  #grants = new Table({
    id: "grants",
    title: "Grants",
    about: "In force now.",
    key: (/** @type {Grant} */ grant) => grant.id,
    columns: [
      plainColumn("Until", (grant) => clock(grant.expires), "time"),
      plainColumn("Client", (grant) => grant.client),
      plainColumn(
        "May",
        (grant) => `${grant.methods.join(",") || "send anything to"} ${grant.host} ${grant.paths.join(" ")}`,
        "wide",
      ),
      plainColumn("Uses left", (grant) => grant.uses ?? "any", "number"),
      plainColumn("By", (grant) => grant.by),
      revokeColumn((grant) => `grants/${grant.id}`),
    ],
  });

  /** @type {Table<Client>} */
  #clients = new Table({
    id: "clients",
    title: "Temporary clients",
    about: "Revoking one ends its open requests.",
    key: (/** @type {Client} */ client) => client.name,
    columns: [
      plainColumn("Until", (client) => clock(client.expires), "time"),
      plainColumn("Name", (client) => client.name),
      plainColumn("Policy", (client) => client.policy),
      plainColumn("By", (client) => client.by),
      revokeColumn((client) => `clients/${client.name}`),
    ],
  });

  /** @type {Table<Spend>} */
  #spend = new Table({
    id: "tokens",
    title: "Token spend",
    about: "Since the proxy started.",
    key: (/** @type {Spend} */ row) => `${row.client} ${row.model}`,
    columns: [
      plainColumn("Tokens in", (row) => row.tokensIn, "number"),
      plainColumn("Tokens out", (row) => row.tokensOut, "number"),
      plainColumn("Calls", (row) => row.calls, "number"),
      plainColumn("Client", (row) => row.client),
      plainColumn("Model", (row) => row.model),
    ],
  });

  /** Fails if a proxy was left out of the last poll. */
  requireAllAnswered = () => call("GET", "complete");

  /** Asks the proxies, redraws what is not a record, and gives the records. */
  async poll() {
    const since = new Date(Math.max(0, this.#newest - OVERLAP_MILLIS)).toISOString();
    const lists = ["approvals", "grants", "clients", "tokens", `records?since=${since}`];
    const [approvals, grants, clients, spend, records] =
      /** @type {[Approval[], Grant[], Client[], Spend[], Json[]]} */ (
        await Promise.all(lists.map((path) => call("GET", path)))
      );
    this.#showApprovals(approvals);
    this.#grants.show(grants);
    this.#clients.show(clients);
    this.#spend.show(spend);
    const fresh = records.map((record) => new Entry(record));
    for (const entry of fresh.filter(({ state }) => state !== "open")) {
      this.#ended.set(`${entry.id} ${entry.get("action")} ${entry.time}`, entry);
      this.#newest = Math.min(Date.now(), Math.max(this.#newest, entry.time));
    }
    for (const key of this.#ended.keys()) if (this.#ended.size > MOST_RECORDS) this.#ended.delete(key);
    return [...this.#ended.values(), ...fresh.filter(({ state }) => state === "open")];
  }

  /**
   * A card is made once, so that a half-typed reason stays, and a new one goes last.
   * @param {Approval[]} approvals
   */
  #showApprovals(approvals) {
    const list = /** @type {HTMLFieldSetElement} */ (byId("cards"));
    for (const id of this.#cards.keys()) {
      if (approvals.some((held) => held.id === id)) continue;
      this.#cards.delete(id);
      list.disabled = true;
      clearTimeout(this.#settling);
      this.#settling = setTimeout(() => list.removeAttribute("disabled"), SETTLE_MILLIS);
    }
    for (const held of approvals) {
      const card = this.#cards.get(held.id) ?? keyed(held.id, approvalCard(held));
      card.classList.toggle("waiting", held.waiting);
      this.#cards.set(held.id, card);
    }
    reconcile(list, [...this.#cards.values()]);
    byId("approvals").hidden = false;
    document.title = `${approvals.length ? `(${approvals.length}) ` : ""}Postern console`;
  }
}
