// A table of any length that can be searched, filtered and sorted. It draws only the first rows of those that
// match. The choices are kept in the page's address, so they outlast a reload and can be passed on.

import { fill, h, hasSelection } from "./dom.js";
import { count, plural } from "./words.js";

const firstRows = 50;
const moreRows = 200;
const orderKeptMs = 3000; // Rates change every second, and rows that followed them could not be read.

const collator = new Intl.Collator("en", { numeric: true });

// A value is a text, a number, or a list of numbers.
function compare(a, b) {
  if (typeof a === "string") return collator.compare(a, b);
  if (!Array.isArray(a)) return a - b;
  const first = a.findIndex((part, i) => part !== b[i]);
  return first < 0 ? 0 : a[first] - b[first];
}

// `of` gives a row's number, or null if that is not known.
export const numberColumn = (id, label, className, of, describe = count) => ({
  id,
  label,
  class: `number ${className}`,
  value: (row) => -(of(row) ?? -1),
  cell: (row) => h("span", { class: !of(row) && "muted" }, of(row) === null ? "–" : describe(of(row))),
});

export class Listing {
  #root;
  #options;
  #rows = new Map();
  #columns = [];
  #order = []; // The names of the rows that match.
  #orderedAt = 0;
  #limit = firstRows;
  #choices;

  // Options: `noun`; `filters`, by name, each with a `label` and a `test`; and `notes`, which gives what stands
  // under a row.
  constructor(root, options) {
    this.#root = root;
    this.#options = options;
    this.#choices = { search: "", show: "", sort: "", ...Object.fromEntries(new URLSearchParams(location.search)) };
    fill(root, this.#frame());
    this.#part("input").addEventListener("input", ({ target }) => this.choose({ search: target.value }));
    this.#part("select").addEventListener("change", ({ target }) => this.choose({ show: target.value }));
    this.#part("table").addEventListener("click", ({ target }) => this.#sortBy(target.closest("button")?.value));
    this.#part(".more").addEventListener("click", () => this.#showMore());
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
      event.preventDefault();
      this.#part("input").focus();
    });
    this.#showChoices();
  }

  // Each row has a unique `name`. A column has an `id`, a `label`, a `class`, a `cell`, and a `value` that is
  // least for the row that comes first. The second column gives the order until another is chosen.
  show(columns, rows) {
    const hasOtherRows = rows.length !== this.#rows.size || rows.some((row) => !this.#rows.has(row.name));
    this.#columns = columns;
    this.#rows = new Map(rows.map((row) => [row.name, row]));
    const isHeld = hasSelection(this.#part("table"));
    if (!isHeld && (hasOtherRows || Date.now() - this.#orderedAt > orderKeptMs)) this.#arrange();
    this.#draw(isHeld);
  }

  choose(choices) {
    Object.assign(this.#choices, choices);
    this.#limit = firstRows;
    this.#showChoices();
    if (this.#columns.length === 0) return;
    this.#arrange();
    this.#draw(false);
    fill(this.#part("[role=status]"), `${this.#tally()}, by ${this.#sorting().column.label.toLowerCase()}`);
    const query = String(new URLSearchParams(Object.entries(this.#choices).filter(([, value]) => value)));
    history.replaceState(null, "", query ? `?${query}` : location.pathname);
  }

  #part(selector) {
    return this.#root.querySelector(selector);
  }

  #frame() {
    const { noun, filters } = this.#options;
    const label = `Search ${noun}s`;
    return [
      h("div", { class: "controls", role: "search" },
        h("input", { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/",
                     autocomplete: "off", autocapitalize: "off", spellcheck: "false" }),
        h("select", { "aria-label": "Show" }, h("option", { value: "" }, `All ${noun}s`),
          Object.entries(filters).map(([value, filter]) => h("option", { value }, filter.label))),
        h("span", { class: "tally muted" }),
        h("span", { class: "unseen", role: "status" })),
      h("table", { "aria-label": `The ${noun}s` }),
      h("p", { class: "none muted" }),
      h("button", { class: "more", type: "button", hidden: "" }),
    ];
  }

  #showChoices() {
    const { search, show } = this.#choices;
    if (this.#part("input").value !== search) this.#part("input").value = search;
    this.#part("select").value = Object.hasOwn(this.#options.filters, show) ? show : "";
  }

  #sorting() {
    const { sort } = this.#choices;
    const column = this.#columns.find(({ id }) => id === sort.replace(/^-/, "")) ?? this.#columns[1];
    return { column, isReversed: sort.startsWith("-") };
  }

  #sortBy(id) {
    if (!id) return;
    const { column, isReversed } = this.#sorting();
    this.choose({ sort: column.id === id && !isReversed ? `-${id}` : id });
  }

  #showMore() {
    const first = this.#limit;
    this.#limit += moreRows;
    this.#draw(false);
    // The button has moved down or gone, so the keyboard goes on from the first new row.
    this.#part("table").tBodies[first]?.querySelector("th").focus();
  }

  #arrange() {
    const words = this.#choices.search.toLowerCase().split(/\s+/);
    const filter = this.#options.filters[this.#part("select").value];
    const { column, isReversed } = this.#sorting();
    this.#order = [...this.#rows.values()]
      .filter((row) => (!filter || filter.test(row)) && words.every((word) => row.name.toLowerCase().includes(word)))
      .map((row) => ({ name: row.name, value: column.value(row) }))
      .sort((a, b) => (isReversed ? -1 : 1) * compare(a.value, b.value) || compare(a.name, b.name))
      .map(({ name }) => name);
    this.#orderedAt = Date.now();
  }

  #tally() {
    const all = plural(this.#rows.size, this.#options.noun);
    return this.#order.length === this.#rows.size ? all : `${count(this.#order.length)} of ${all}`;
  }

  #head() {
    const { column: sorted, isReversed } = this.#sorting();
    return h("thead", {}, h("tr", {}, this.#columns.map((column, i) => {
      // Names run upwards, and everything else begins with the most.
      const direction = column === sorted && ((i === 0) === isReversed ? "descending" : "ascending");
      return h("th", { key: column.id, scope: "col", class: column.class, "aria-sort": direction },
               h("button", { type: "button", value: column.id }, column.label));
    })));
  }

  #body(row) {
    const notes = this.#options.notes(row).filter(Boolean);
    const cells = this.#columns.map((column, i) => i === 0
      ? h("th", { scope: "row", tabindex: "-1" }, column.cell(row))
      : h("td", { key: column.id, class: column.class }, column.cell(row)));
    return h("tbody", { key: row.name, class: row.class },
             h("tr", {}, cells),
             notes.length > 0 && h("tr", { class: "notes" }, h("td", { colspan: cells.length }, notes)));
  }

  #draw(isHeld) {
    const { noun } = this.#options;
    const shown = this.#order.slice(0, this.#limit).map((name) => this.#rows.get(name)).filter(Boolean);
    const rest = Math.max(this.#order.length - this.#limit, 0);
    fill(this.#part("table"), this.#head(), shown.map((row) => this.#body(row)));
    fill(this.#part(".tally"), this.#tally(), isHeld && ", held in place while text is selected");
    fill(this.#part(".none"), shown.length === 0 && (this.#rows.size > 0 ? `No ${noun} matches.` : `No ${noun}s yet.`));
    fill(this.#part(".more"), rest > moreRows ? `Show ${moreRows} more of ${count(rest)}` : `Show ${count(rest)} more`);
    this.#part(".more").toggleAttribute("hidden", rest === 0);
  }
}
