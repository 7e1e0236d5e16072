// Tables that stay usable at any length: a page at a time, with a filter and sorting.

import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";

/** A column is {title, cell(row), numeric, sortBy(row), class}. */
export const numberColumn = (title, value, format = number) => ({
  title,
  numeric: true,
  sortBy: value,
  cell: (row) => h("span", { title: value(row) }, format(value(row))),
});

export const textColumn = (title, value) => ({ title, cell: value, sortBy: value, class: "name" });

const classOf = (column) => (column.numeric ? "numeric" : column.class);
const collator = new Intl.Collator(undefined, { numeric: true });

function sorted(rows, value, direction) {
  const keyed = rows.map((row) => [value(row), row]);
  keyed.sort(([a], [b]) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
  return keyed.map(([, row]) => row);
}

/** `textOf(row)` is what the filter searches. A table that is given another's `view` opens at its page and order. */
export function table(label, columns, rows, { pageSize = 20, textOf, view = {} } = {}) {
  let ordered = rows;
  let found = rows;
  let page = 0;
  const isLong = rows.length > pageSize;
  const body = h("tbody");
  const position = h("span", { class: "hint", role: "status" });
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": `Filter: ${label}`, oninput: refilter });
  const [previous, next] = [["Previous", -1], ["Next", 1]].map(([text, step]) =>
    h("button", { type: "button", class: "small", onclick: () => turnTo(page + step) }, text),
  );

  function turnTo(wanted) {
    const last = Math.max(0, Math.ceil(found.length / pageSize) - 1);
    view.page = page = Math.max(0, Math.min(wanted, last));
    const start = page * pageSize;
    const shown = found.slice(start, start + pageSize);
    fill(body, shown.map((row) => h("tr", {}, columns.map((column) => h("td", { class: classOf(column), "data-title": column.title }, column.cell(row))))));
    fill(position, shown.length ? `${number(start + 1)}–${number(start + shown.length)} of ${number(found.length)}` : "No match");
    previous.ariaDisabled = String(page === 0);
    next.ariaDisabled = String(page === last);
  }

  function refilter() {
    const wanted = filter.value.toLowerCase();
    found = wanted ? ordered.filter((row) => textOf(row).toLowerCase().includes(wanted)) : ordered;
    turnTo(0);
  }

  function sortBy(place, order) {
    Object.assign(view, { sortedBy: columns[place].title, order });
    headings.forEach((cell, own) => (cell.ariaSort = own === place ? order : null));
    ordered = sorted(rows, columns[place].sortBy, order === "ascending" ? 1 : -1);
    refilter();
  }

  function heading(column) {
    const cell = h("th", { scope: "col", class: classOf(column) });
    const sort = () => sortBy(columns.indexOf(column), cell.ariaSort === "ascending" ? "descending" : "ascending");
    const sorts = column.sortBy && rows.length > 8;
    return fill(cell, sorts ? h("button", { type: "button", class: "sort", onclick: sort }, column.title) : column.title);
  }

  const headings = columns.map(heading);
  const [firstPage, firstSort] = [view.page ?? 0, columns.findIndex(({ title, sortBy: value }) => value && title === view.sortedBy)];
  if (firstSort >= 0) sortBy(firstSort, view.order);
  turnTo(firstPage);
  return h(
    "div",
    { class: "stack tight" },
    isLong && h("div", { class: "row table-tools" }, textOf && filter, position, previous, next),
    h("div", { class: "scroll" }, h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, headings)), body)),
  );
}
