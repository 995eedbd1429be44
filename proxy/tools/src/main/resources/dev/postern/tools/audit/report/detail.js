import { brief, explanation, outcome } from "./cells.js";
import { button, byId, clock, line, make, nodes } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Entry } from "./records.js" */

const NEIGHBOURS = 10;

/** The dialog that shows one record whole, among its client's other records. */
export class Detail {
  #dialog = /** @type {HTMLDialogElement} */ (byId("detail"));

  /**
   * Every record in order of time, whatever the filter says.
   * @type {Entry[]}
   */
  all = [];

  /**
   * What can be done about a request.
   * @type {(entry: Entry) => Child}
   */
  actions = () => null;

  /**
   * A button that opens the record.
   * @param {Entry} entry
   */
  link(entry, label = entry.target || entry.get("action") || entry.id, className = "path") {
    const opener = button(className, brief(label), () => this.#open(entry));
    opener.dataset.id = entry.id;
    return make("div", "", opener);
  }

  /** @param {Entry} entry */
  #open(entry) {
    const title = make("h2", "", brief(entry.isRequest ? `${entry.site} ${entry.target}` : entry.get("action")));
    const fields = Object.keys(entry.fields)
      .filter((field) => entry.get(field))
      .map((field) => make("div", "", make("dt", "", field), make("dd", "", entry.get(field))));
    const close = button("action", "Close", () => this.#dialog.close());
    this.#dialog.replaceChildren(
      ...nodes([
        make("div", "heading", Object.assign(title, { id: "detail-title" }), close),
        entry.isDenial && line("quiet", explanation(entry)),
        this.actions(entry),
        make("dl", "", ...fields),
        make("h3", "", `Before and after, by ${brief(entry.client) || "no known client"}`),
        make("table", "timeline", make("tbody", "", ...this.#timeline(entry))),
      ]),
    );
    if (!this.#dialog.open) this.#dialog.showModal();
    close.focus();
  }

  /** @param {Entry} entry */
  #timeline(entry) {
    const own = this.all.filter((other) => other.client === entry.client);
    const exact = own.indexOf(entry);
    // In the console, the record of a request's end may have replaced that of its start.
    const at = exact >= 0 ? exact : own.findIndex((other) => other.id === entry.id);
    return own.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS + 1).map((other) => {
      const row = make(
        "tr",
        "",
        make("td", "time", clock(other.time)),
        make("td", "wide", line("", brief(other.site)), this.link(other)),
        make("td", "", ...(other.isRequest ? outcome(other) : [`by ${brief(other.get("by"))}`])),
      );
      row.ariaCurrent = other === own[at] ? "true" : null;
      return row;
    });
  }
}
