// A table that can be searched, sorted and walked with the arrows. Its search, order and row are in the address.

import { addressed, followAddress, remember } from "../address.js";
import { button, fill, html } from "../dom.js";
import { counted, formatNumber } from "../format.js";
import { searchBox } from "./choice.js";

/** More are added on request, since a browser lays out thousands of rows slowly. */
const ROWS_AT_ONCE = 200;
/** @type {Record<string, number>} */
const MOVES = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
const STATE = ["search", "in", "sort", "row"];
const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * The changes to the address that give a table its first state, with that row chosen.
 * @param {string} key
 * @param {string | null} row
 */
export const tableAt = (key, row = null) =>
  Object.fromEntries(STATE.map((part) => [`${key}-${part}`, part === "row" ? row : null]));

/** @template Row */
export class Table {
  /**
   * @param {string} key Of the address, and of its element.
   * @param {string} label
   * @param {TableActions<Row>} actions
   */
  constructor(key, label, actions = {}) {
    this.key = key;
    this.actions = actions;
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Row[]} */
    this.all = [];
    /** Those that pass the search, in their order. */
    this.rows = this.all;
    /** @type {Map<Row, string>} */
    this.ids = new Map();
    this.shownState = "";
    this.scope = html("select", { "aria-label": `Column to search in ${label}` });
    this.count = html("span", { class: "quiet count", role: "status" });
    this.head = html("tr");
    this.body = html("tbody");
    this.more = button("Show more", () => this.focus(this.body.rows.length));
    const grid = html("table", { role: "grid", "aria-label": label }, [html("thead", {}, [this.head]), this.body]);
    this.element = html("div", { id: key, class: actions.chose ? "grid with-details" : "grid" }, [grid, this.more]);
    const search = searchBox(`${key}-search`, `Search ${label}`, () => this.update());
    this.controls = html("span", { class: "table-search" }, [this.count, search, this.scope]);
    this.scope.addEventListener("change", () => this.change("in", this.scope.value || null));
    this.body.addEventListener("keydown", (event) => this.press(event));
    followAddress(() => this.columns.length > 0 && this.state !== this.shownState && this.update());
  }

  /** @param {string} part */
  addressed(part) {
    return addressed(`${this.key}-${part}`) ?? "";
  }

  get state() {
    return JSON.stringify(STATE.map((part) => this.addressed(part)));
  }

  /**
   * @param {string} part
   * @param {string | null} value
   */
  change(part, value) {
    remember({ [`${this.key}-${part}`]: value });
    this.update();
  }

  /**
   * @param {Column<Row>[]} columns Those that are empty in every row are left out.
   * @param {Row[]} rows
   */
  show(columns, rows) {
    const hadFocus = this.element.contains(document.activeElement);
    this.columns = columns.filter((column) => rows.some((row) => column.draw?.(row) || column.cell(row)[0]));
    this.all = rows;
    this.ids = new Map(rows.map((row, at) => [row, this.actions.idOf?.(row) ?? String(at)]));
    const searched = this.columns.filter((column) => !column.draw);
    const options = searched.map(({ label }) => html("option", { value: label }, [`in ${label}`]));
    fill(this.scope, [html("option", { value: "" }, ["in any column"]), ...options]);
    const headers = this.columns.map((column) => this.header(column));
    fill(this.head, headers);
    this.update(hadFocus);
  }

  /** @param {Column<Row>} column */
  header({ label, holdsNames, draw }) {
    const [first, second] = holdsNames ? [label, `-${label}`] : [`-${label}`, label];
    const sort = () => this.change("sort", this.addressed("sort") === first ? second : first);
    return html("th", { class: holdsNames ? "names" : "", scope: "col" }, [draw ? label : button(label, sort)]);
  }

  found() {
    const words = this.addressed("search").toLowerCase().split(/\s+/);
    const columns = this.columns.filter(({ label }) => [label, ""].includes(this.scope.value));
    return this.all.filter((row) => {
      const texts = columns.flatMap((column) => column.cell(row)).filter((own) => typeof own === "string");
      const text = texts.join("\n").toLowerCase();
      return words.every((word) => text.includes(word) || text.replaceAll(",", "").includes(word));
    });
  }

  /** @param {Row[]} rows */
  sorted(rows) {
    const order = this.addressed("sort");
    const [label, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
    const column = this.columns.find((own) => own.label === label);
    for (const [at, own] of this.columns.entries()) {
      this.head.cells[at].ariaSort = own !== column ? null : sign > 0 ? "ascending" : "descending";
    }
    if (!column) return rows;
    return rows.sort((one, other) => {
      const [[text, value], [otherText, otherValue]] = [column.cell(one), column.cell(other)];
      const [isNumber, isOtherNumber] = [typeof value === "number", typeof otherValue === "number"];
      const rise = isNumber ? Number(value) - Number(otherValue) : COLLATOR.compare(text, otherText);
      // A missing figure comes last either way.
      return Number(isOtherNumber) - Number(isNumber) || sign * rise;
    });
  }

  update(hadFocus = this.body.contains(document.activeElement)) {
    this.shownState = this.state;
    this.scope.value = this.columns.find(({ label }) => label === this.addressed("in"))?.label ?? "";
    this.rows = this.sorted(this.found());
    const [found, all] = [this.rows.length, counted(this.all.length, "row")];
    this.count.textContent = found < this.all.length ? `${formatNumber(found)} of ${all}` : all;
    fill(this.body, []);
    const named = this.rows.findIndex((row) => this.ids.get(row) === this.addressed("row"));
    this.select(Math.max(0, named));
    const line = this.body.rows[named];
    requestAnimationFrame(() =>
      this.element.scrollTo({ top: line ? line.offsetTop - this.element.clientHeight / 2 : 0 }),
    );
    if (hadFocus) (this.body.rows[Math.max(0, named)] ?? this.head.querySelector("button"))?.focus();
  }

  /** @param {number} index Rows are added until it is among them. */
  select(index) {
    const wanted = Math.min(this.rows.length, (Math.floor(index / ROWS_AT_ONCE) + 1) * ROWS_AT_ONCE);
    for (let at = this.body.rows.length; at < wanted; at++) this.body.append(this.line(this.rows[at], at));
    this.more.hidden = this.body.rows.length === this.rows.length;
    for (const line of [this.body.querySelector("[aria-selected=true]"), this.body.rows[index]]) {
      const isChosen = line === this.body.rows[index];
      if (line) Object.assign(line, { ariaSelected: String(isChosen), tabIndex: isChosen ? 0 : -1 });
    }
    this.actions.chose?.(this.rows[index]);
  }

  /** @param {number} index */
  focus(index) {
    const at = Math.max(0, Math.min(this.rows.length - 1, index));
    this.select(at);
    this.body.rows[at].focus();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const at = /** @type {HTMLTableRowElement} */ (event.target).sectionRowIndex;
    if (event.altKey || !(event.key in MOVES || event.key === "Enter")) return;
    event.preventDefault();
    if (event.key === "Enter") this.actions.open?.(this.rows[at]);
    else this.focus(at + MOVES[event.key]);
  }

  /**
   * @param {Row} row
   * @param {number} at
   */
  line(row, at) {
    const cells = this.columns.map(({ cell, holdsNames, style, share, swatch, draw }) => {
      const [text, value] = cell(row);
      const classes = [holdsNames && "names", share && "share", style?.(row)].filter(Boolean).join(" ");
      const colour = swatch?.(row);
      const lead = !!colour && html("span", { class: `swatch ${colour}` });
      const made = html("td", { class: classes }, [lead, text, draw?.(row) ?? null]);
      if (holdsNames) made.title = typeof value === "string" ? value : text;
      if (share) made.style.setProperty("--share", `${100 * share(row)}%`);
      return made;
    });
    const line = html("tr", { tabindex: -1, "aria-selected": "false" }, cells);
    line.addEventListener("focus", () => {
      remember({ [`${this.key}-row`]: this.ids.get(row) });
      this.shownState = this.state;
      this.select(at);
    });
    line.addEventListener("dblclick", () => this.actions.open?.(row));
    return line;
  }
}
