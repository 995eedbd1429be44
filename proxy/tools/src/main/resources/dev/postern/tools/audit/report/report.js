"use strict";
// Every value from the log is hostile. It enters the page only as a text node, through `make`.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const filter = byId("filter");
const DECISIONS = { allow: "Allowed", deny: "Denied", would_deny: "Would deny", error: "Errors" };
const FIRST_ROWS = 6;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child));
  return element;
}

function button(className, text, action) {
  return Object.assign(make("button", className, text), { type: "button", onclick: action });
}

const count = (n) => n.toLocaleString("en-US");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${unit ? n.toFixed(1) : n} ${units[unit]}`;
}

/** Such as "2 open", for the requests whose outcome and bytes the log does not hold. */
const unended = (totals) => ["open", "interrupted"].filter((state) => totals[state])
  .map((state) => `${count(totals[state])} ${state}`);

// Headline figures

function drawFigures() {
  const { totals, tables } = report;
  const decided = (decision) => totals.decisions[decision] ?? 0;
  const figure = (target, label, value, detail, tone = "") => {
    const link = make("a", `figure ${value ? tone : ""}`, make("span", "", label),
      make("strong", "", typeof value === "number" ? count(value) : value), make("span", "quiet", detail));
    link.href = `#${target}`;
    return link;
  };
  byId("period").textContent = totals.requests ? `${totals.first} to ${totals.last} UTC` : "No requests";
  byId("scope").textContent = report.notes.join(" ");
  byId("scope").hidden = !report.notes.length;
  byId("figures").append(
    figure("traffic", "Requests", totals.requests,
      [`${count(decided("error"))} ended in an error`, ...unended(totals)].join(", ")),
    figure("denials", "Denied", decided("deny"), "refused by Postern", "deny"),
    figure("denials", "Would deny", decided("would_deny"), "passed in audit mode", "would_deny"),
    figure("credentials", "With a credential", tables.credentials.requests, "requests"),
    figure("uploads", "Uploaded", bytes(totals.up), `${bytes(totals.down)} downloaded`),
    figure("echoes", "Scrubbed echoes", tables.echoes.requests, "responses with a secret", "deny"),
    figure("foreign", "Foreign credentials", tables.foreign.requests, "requests with their own", "would_deny"));
}

// Traffic over time

function drawTraffic() {
  const { seconds, bars } = report.traffic;
  const chart = byId("chart");
  const drawn = new Set(Object.keys(DECISIONS));
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]].find(([s]) => seconds >= s);
  const caption = `Requests in each ${seconds === size ? unit : plural(seconds / size, unit)}`;
  let current = -1;

  function read(index) {
    current = index;
    [...chart.children].forEach((bar, i) => bar.classList.toggle("current", i === index));
    const bar = bars[index];
    const parts = Object.entries(DECISIONS).map(([key, label]) => `${label} ${count(bar?.decisions[key] ?? 0)}`);
    byId("reading").textContent = bar ? `${bar.from}: ${parts.join(" · ")}` : caption;
  }

  function draw() {
    const present = (bar) => Object.keys(DECISIONS).filter((key) => drawn.has(key) && bar.decisions[key]);
    const top = Math.max(1, ...bars.map((bar) => sum(present(bar).map((key) => bar.decisions[key]))));
    chart.dataset.top = count(top);
    chart.replaceChildren(...bars.map((bar, index) => {
      const column = make("div", "bar");
      for (const key of present(bar)) {
        column.appendChild(make("div", key)).style.height = `${(100 * bar.decisions[key]) / top}%`;
      }
      column.onpointerenter = () => read(index);
      return column;
    }));
  }

  for (const [key, label] of Object.entries(DECISIONS)) {
    const toggle = button(key, label, () => {
      if (!drawn.delete(key)) drawn.add(key);
      toggle.setAttribute("aria-pressed", drawn.has(key));
      draw();
    });
    toggle.setAttribute("aria-pressed", true);
    byId("legend").append(toggle);
  }
  const stride = Math.ceil(bars.length / 6);
  for (let i = 0; i < bars.length; i += stride) {
    const label = bars[i].from.slice(0, seconds >= 86400 ? -9 : seconds >= 60 ? -3 : undefined);
    byId("axis").appendChild(make("span", "", label)).style.flex = Math.min(stride, bars.length - i);
  }
  chart.onpointerleave = chart.onblur = () => read(-1);
  chart.onkeydown = (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    read(Math.max(0, Math.min(bars.length - 1, next)));
  };
  byId("traffic").hidden = !bars.length;
  draw();
  read(-1);
}

// Cells

const line = (className, text) => text && make("div", className, text);
const pick = (text) => text && make("div", "", button("pick", text, () => {
  filter.value = text;
  filter.focus({ preventScroll: true });
  drawTables();
}));
const some = (sample, draw) => [...sample.values.map(draw), sample.more && line("quiet", "and others")];
const paths = (row) => some(row.paths, (path) => line("path", path));
const decision = (key) => line(`decision ${Object.hasOwn(DECISIONS, key) ? key : ""}`, key);

function remedy({ remedy: { rules, explanation } }) {
  const code = make("code", "", rules.join("\n"));
  const copy = button("", "Copy", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(`${code.textContent}\n`);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected";
    }
  });
  return [rules.length && make("div", "rule", code, copy), line("quiet", explanation)];
}

// A column has a title, the value that it sorts by, and the nodes of a row's cell.

const column = (title, value, cell, kind = "") => ({ title, value, cell, kind });
const named = (title, key) => column(title, (row) => row.key[key], (row) => [pick(row.key[key])]);
const number = (title, key, format = count) => column(title, (row) => row[key], (row) => [format(row[key])], "number");
const time = (title, key) => column(title, (row) => row[key], (row) => [row[key]], "time");
const requests = column("Requests", (row) => row.requests,
  (row) => [count(row.requests), ...unended(row).map((text) => line("quiet", text))], "number");
const sent = number("Sent", "up", bytes);
const last = time("Last", "last");
const client = named("Client", "client");
const clients = column("Clients", (row) => row.clients.values.join(), (row) => some(row.clients, pick));
const where = column("Where", (row) => row.key.site,
  (row) => [pick(row.key.site), ...paths(row)], "wide");

const COLUMNS = {
  denials: [
    requests,
    column("Why", (row) => row.key.reason,
      (row) => [decision(row.key.decision), pick(row.key.reason), line("quiet", row.key.policy && `policy ${row.key.policy}`)], "time"),
    column("What", (row) => row.key.site, (row) => [pick(row.key.site), ...paths(row)]),
    column("Clients, last seen", (row) => row.last, (row) => [...clients.cell(row), line("quiet", row.last)], "time"),
    column("Rule that would allow it", (row) => row.remedy.rules.join(), remedy, "wide"),
  ],
  credentials: [requests, named("Credential", "credential"), client, where, sent, last],
  hosts: [requests, where, clients, sent, number("Received", "down", bytes), time("First", "first")],
  uploads: [
    sent, where, clients,
    column("Outcome", (row) => row.key.decision, (row) => [decision(row.key.decision), line("quiet", row.key.status)]),
    column("Request id", (row) => row.key.id, (row) => [line("path", row.key.id)], "time"), time("Time", "last"),
  ],
  echoes: [requests, named("Credential", "credential"), client, where, number("Masked", "scrubbed"), last],
  foreign: [requests, named("Carried in", "places"), client, where, named("Action", "action"), last],
};

// Tables

function textOf(value) {
  if (typeof value === "string") return value.toLowerCase();
  return value && typeof value === "object" ? Object.values(value).map(textOf).join("\n") : "";
}

class Table {
  constructor(id, columns) {
    Object.assign(this, { columns, data: report.tables[id], expanded: false });
    this.rows = this.data.rows.map((row) => ({ row, text: textOf([row, unended(row)]) }));
    this.body = make("tbody");
    this.head = make("tr", "", ...columns.map((each) => this.header(each)));
    this.grid = make("div", "scroll", make("table", "", make("thead", "", this.head), this.body));
    this.empty = make("p", "empty quiet", this.rows.length ? "No row matches the filter." : "None.");
    this.more = button("more", "", () => {
      this.expanded = !this.expanded;
      this.draw();
    });
    this.title = byId(id).querySelector("h2").textContent;
    this.link = Object.assign(make("a"), { href: `#${id}` });
    document.querySelector("nav").append(this.link);
    byId(id).append(this.grid, this.empty, this.more, ...this.data.notes.map((note) => make("p", "notice", note)));
  }

  header({ title, value, kind }) {
    const cell = make("th", kind, button("", title, () => {
      const was = cell.getAttribute("aria-sort");
      const sign = (was ? was === "ascending" : kind === "number") ? -1 : 1;
      for (const other of this.head.children) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
      this.rows.sort((a, b) => sign * ((value(a.row) > value(b.row)) - (value(a.row) < value(b.row))));
      this.draw();
    }));
    cell.scope = "col";
    return cell;
  }

  /** Gives the number of rows that match the filter. */
  draw() {
    const words = filter.value.toLowerCase().split(/\s+/).filter((word) => word);
    const matching = this.rows.filter(({ text }) =>
      words.every((word) => (/^-./.test(word) ? !text.includes(word.slice(1)) : text.includes(word))));
    const shown = this.expanded ? matching : matching.slice(0, FIRST_ROWS);
    this.body.replaceChildren(...shown.map(({ row }) =>
      make("tr", "", ...this.columns.map(({ kind, cell }) => make("td", kind, ...cell(row))))));
    this.grid.hidden = !matching.length;
    this.empty.hidden = !this.grid.hidden;
    this.more.hidden = matching.length <= FIRST_ROWS;
    this.more.textContent = this.expanded ? "Show fewer" : `Show all ${count(matching.length)} rows`;
    this.link.replaceChildren(this.title, make("span", "quiet", ` ${count(matching.length)}`));
    return matching.length;
  }
}

const tables = Object.entries(COLUMNS).map(([id, columns]) => new Table(id, columns));

function drawTables() {
  const matching = sum(tables.map((table) => table.draw()));
  byId("matches").textContent = filter.value ? plural(matching, "row") : "";
}

filter.oninput = drawTables;
document.onkeydown = (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
};
drawFigures();
drawTraffic();
drawTables();
