import { button, byId, count, keyed, make, reconcile } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number} value what the column sorts by
 * @property {(row: Row) => Child[]} cell
 * @property {string} [kind] a class of the style sheet
 */

/**
 * @template Row
 * @typedef {object} Layout
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {Column<Row>[]} columns it is sorted by the first until the reader chooses another
 * @property {(row: Row) => string} key
 * @property {boolean} [ascending]
 */

const FIRST_ROWS = 6;
const MORE_ROWS = 100;

/**
 * The first rows in an order, without the cost of sorting them all at each keystroke.
 * @template Row
 * @param {Row[]} rows
 * @param {number} limit
 * @param {(row: Row) => string | number} sortKey
 * @param {number} sign
 */
function firstOf(rows, limit, sortKey, sign) {
  /** @type {{row: Row, value: string | number}[]} */
  let best = [];
  const trimmed = () =>
    best.sort((a, b) => (a.value === b.value ? 0 : a.value > b.value ? sign : -sign)).slice(0, limit);
  /** @type {string | number | undefined} */
  let bar;
  // Rows come in order of time, so for the newest first the best are at the end.
  for (const row of sign < 0 ? rows.toReversed() : rows) {
    const value = sortKey(row);
    if (bar !== undefined && (sign < 0 ? value <= bar : value >= bar)) continue;
    if (best.push({ row, value }) < 2 * limit) continue;
    best = trimmed();
    bar = best.at(-1)?.value;
  }
  return trimmed().map(({ row }) => row);
}

/**
 * A section of the page, with a table that sorts and that grows on demand.
 * @template Row
 */
export class Table {
  /** @param {Layout<Row>} layout */
  constructor(layout) {
    this.layout = layout;
    /** @type {Row[]} */
    this.rows = [];
    this.order = { column: layout.columns[0], sign: layout.ascending ? 1 : -1 };
    this.limit = FIRST_ROWS;
    this.headers = layout.columns.map((column) => this.#header(column));
    this.body = make("tbody", "");
    this.grid = make("table", "", make("thead", "", make("tr", "", ...this.headers)), this.body);
    this.empty = make("p", "quiet", "None.");
    this.more = button("more", "", () => {
      this.limit = this.limit < this.rows.length ? this.limit + MORE_ROWS : FIRST_ROWS;
      this.show(this.rows);
    });
    this.link = Object.assign(make("a", ""), { href: `#${layout.id}` });
    this.total = make("span", "quiet");
    this.link.append(layout.title, this.total);
    document.querySelector("nav")?.append(this.link);
    const heading = make("div", "heading", make("h2", "", layout.title), make("p", "", layout.about), this.empty);
    byId("tables").append(Object.assign(make("section", "", heading, this.grid, this.more), { id: layout.id }));
  }

  /** @param {Row[]} rows */
  show(rows) {
    const { column: sortedBy, sign } = this.order;
    const { columns, key } = this.layout;
    this.rows = rows;
    const shown = firstOf(rows, this.limit, (row) => sortedBy?.value(row) ?? 0, sign);
    /** @type {(column: Column<Row>, row: Row) => HTMLElement} */
    const cell = (column, row) => {
      const element = make("td", column.kind ?? "", ...column.cell(row));
      element.dataset.title = column.title;
      return element;
    };
    reconcile(
      this.body,
      shown.map((row) => keyed(key(row), make("tr", "", ...columns.map((column) => cell(column, row))))),
    );
    this.headers.forEach((header, index) => {
      header.ariaSort = columns[index] !== sortedBy ? null : sign < 0 ? "descending" : "ascending";
    });
    this.grid.hidden = this.link.hidden = !rows.length;
    this.empty.hidden = rows.length > 0;
    this.more.hidden = rows.length <= FIRST_ROWS;
    this.more.textContent =
      shown.length < rows.length ? `${count(shown.length)} of ${count(rows.length)} rows. Show more` : "Show fewer";
    this.total.textContent = ` ${count(rows.length)}`;
  }

  /** @param {Column<Row>} column */
  #header(column) {
    const sort = () => {
      const first = column.kind === "number" || column.kind === "time" ? -1 : 1;
      this.order = { column, sign: column === this.order.column ? -this.order.sign : first };
      this.show(this.rows);
    };
    return Object.assign(make("th", column.kind ?? "", column.title && button("", column.title, sort)), {
      scope: "col",
    });
  }
}
