import { unended } from "./cells.js";
import { drawChart } from "./chart.js";
import { Detail } from "./detail.js";
import { byId, bytes, clock, count, keyed, line, make, plural, reconcile } from "./dom.js";
import { filterBox, matcher } from "./filter.js";
import { grantForm, isGrantable, Live, messageOf } from "./live.js";
import { sum, unpack } from "./records.js";
import { commonViews, draftedDenials, liveDenials } from "./views.js";

/** @import { Entry } from "./records.js" */
/** @import { View } from "./views.js" */

/**
 * @typedef {object} Facts what a report knows beside its records
 * @property {string[]} notes
 * @property {{verdict: string, headline: string, problems: string[], limits: string}} integrity
 * @property {Record<string, string>} drafts
 */

const POLL_MILLIS = 1000;

const recordDialog = new Detail();
/** @type {View[]} */
const views = [];

/** @param {Entry[]} requests */
function drawFigures(requests) {
  /** @type {(test: (entry: Entry) => boolean) => number} */
  const those = (test) => sum(requests, (entry) => Number(test(entry)));
  /** @type {(target: string, label: string, value: number | string, about: string, tone?: string) => HTMLElement} */
  const figure = (target, label, value, about, tone = "") => {
    const amount = make("strong", "", typeof value === "number" ? count(value) : value);
    const link = make(
      "a",
      `figure ${value ? tone : ""}`,
      make("span", "", label),
      amount,
      make("span", "quiet", about),
    );
    return keyed(label, Object.assign(link, { href: `#${target}` }));
  };
  reconcile(byId("figures"), [
    figure("requests", "Requests", requests.length, unended(requests).join(", ")),
    figure(
      "denials",
      "Denied",
      those((entry) => entry.decision === "deny"),
      `${count(those((entry) => entry.decision === "would_deny"))} more in audit mode`,
      "deny",
    ),
    figure(
      "errors",
      "Errors",
      those((entry) => entry.decision === "error"),
      "allowed, but failed",
      "error",
    ),
    figure(
      "credentials",
      "With a credential",
      those((entry) => entry.usedCredential),
      "requests",
    ),
    figure(
      "uploads",
      "Uploaded",
      bytes(sum(requests, (entry) => entry.up)),
      `${bytes(sum(requests, (entry) => entry.down))} downloaded`,
    ),
    figure(
      "echoes",
      "Scrubbed echoes",
      those((entry) => entry.scrubbed > 0),
      "responses with a secret",
      "deny",
    ),
    figure(
      "foreign",
      "Foreign credentials",
      those((entry) => entry.isForeign),
      "requests with their own",
      "would_deny",
    ),
  ]);
}

/** All that is drawn from records follows the filter. */
function draw() {
  const entries = recordDialog.all.filter(matcher(filterBox.value));
  const requests = entries.filter((entry) => entry.isRequest);
  const matches = filterBox.value.trim() ? `${plural(requests.length, "request")} matched` : "";
  if (byId("matches").textContent !== matches) byId("matches").textContent = matches;
  drawFigures(requests);
  drawChart(requests);
  for (const show of views) show(entries);
}

/** @param {Entry[]} entries */
function load(entries) {
  recordDialog.all = entries.sort((a, b) => a.time - b.time);
  const [first, last] = [entries[0], entries.at(-1)];
  byId("period").textContent = first && last ? `${clock(first.time)} to ${clock(last.time)} UTC` : "No requests";
  draw();
  document.querySelector("main")?.removeAttribute("aria-busy");
}

/** @param {Facts} facts */
async function showReport({ notes, integrity, drafts }) {
  const tone = { sound: "good", broken: "deny", unverified: "deny" }[integrity.verdict] ?? "";
  const problems = integrity.problems.map((problem) => line("path", problem));
  const rest = problems.length > 2 && make("details", "", make("summary", "", "Later problems"), ...problems.slice(2));
  byId("notices").append(
    make(
      "div",
      `notice ${tone}`,
      make("strong", "", integrity.headline),
      ...problems.slice(0, 2),
      rest,
      line("quiet", integrity.limits),
    ),
    ...notes.map((note) => make("p", "notice sentence", note)),
  );
  views.push(draftedDenials(recordDialog, new Map(Object.entries(drafts))), ...commonViews(recordDialog));
  load(await unpack(byId("records").textContent ?? ""));
}

async function showConsole() {
  recordDialog.actions = grantForm;
  /** @param {Entry[]} denials */
  const offer = (denials) =>
    denials
      .slice(-1)
      .filter(isGrantable)
      .map((entry) => recordDialog.link(entry, "Grant...", "action"));
  views.push(liveDenials(recordDialog, { title: "", kind: "number", value: () => 0, cell: offer }));
  const live = new Live();
  views.push(...commonViews(recordDialog));
  for (;;) {
    try {
      load(await live.poll());
      await live.requireAllAnswered();
      byId("notices").replaceChildren();
    } catch (error) {
      reconcile(byId("notices"), [make("p", "notice deny", `Not live: ${messageOf(error)}.`)]);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLIS));
  }
}

filterBox.oninput = draw;
document.onkeydown = (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    filterBox.focus();
  }
};

/** @type {Facts | null} */
const reportFacts = JSON.parse(byId("facts").textContent ?? "");
await (reportFacts ? showReport(reportFacts) : showConsole());
