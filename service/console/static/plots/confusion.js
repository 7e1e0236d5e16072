// Which classes are taken for which. A table rather than a picture, so that it can be read aloud and copied.

import { h, styled } from "../core/dom.js";
import { number, percent, plain, shorten } from "../core/format.js";
import { judged, judgedRows } from "../core/versions.js";
import { card, hint } from "../widgets/parts.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";

const MOST_IN_A_GRID = 12;
const LONG_NAME = 12;

const sum = (values) => values.reduce((total, value) => total + value, 0);

function grid(names, confusion) {
  const heading = (name, scope) => h("th", { scope, title: name, class: name.length > LONG_NAME && "long" }, shorten(name, 120));
  const line = (amounts, actual) => {
    const total = sum(amounts) || 1;
    const cell = (amount) => styled(h("td", { title: percent(amount / total) }, number(amount)), { "--share": amount / total });
    return h("tr", {}, heading(names[actual], "row"), amounts.map(cell));
  };
  const head = h("tr", {}, h("td", { class: "hint" }, "Actual ↓ Predicted →"), names.map((name) => heading(name, "col")));
  const matrix = h("table", { class: "confusion", "aria-label": "Confusion matrix" }, h("thead", {}, head), h("tbody", {}, confusion.map(line)));
  return h("div", { class: "scroll grow" }, matrix);
}

function mistakes(names, confusion) {
  const rows = confusion.flatMap((amounts, actual) => {
    const total = sum(amounts);
    return amounts.flatMap((amount, predicted) =>
      amount && predicted !== actual ? [{ actual: names[actual], predicted: names[predicted], amount, share: amount / total }] : [],
    );
  });
  if (!rows.length) return h("p", {}, "No row was given the wrong class.");
  const columns = [
    textColumn("Actual", (row) => row.actual),
    textColumn("Predicted", (row) => row.predicted),
    numberColumn("Rows", (row) => row.amount),
    numberColumn("Of the class", (row) => row.share, percent),
  ];
  rows.sort((a, b) => b.amount - a.amount);
  return table("Mistakes", columns, rows, { pageSize: 8, textOf: (row) => `${row.actual} ${row.predicted}` });
}

export function confusionCard(version) {
  const { confusion } = judged(version);
  const names = version.classes.map(plain);
  const fits = names.length <= MOST_IN_A_GRID;
  const element = card(
    "Confusion matrix",
    (fits ? grid : mistakes)(names, confusion),
    hint(
      `On ${judgedRows(version)}${version.options.weights ? ", counted by weight" : ""}. `,
      fits ? "The shade is the share of the actual class." : `${names.length} classes are too many for a grid, so these are its mistakes, commonest first.`,
    ),
  );
  element.classList.toggle("full", fits && names.length > 6);
  return element;
}
