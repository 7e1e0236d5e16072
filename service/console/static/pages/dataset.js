// A stored table: how it was read, its columns, and the form that trains on it.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { earlierTraining } from "../core/earlier.js";
import { count, listed, number, shorten, when } from "../core/format.js";
import { outlet } from "../widgets/actions.js";
import { deleteButton } from "../widgets/deleting.js";
import { intakeForm } from "../widgets/intake.js";
import { warningList } from "../widgets/messages.js";
import { pointAtFields } from "../widgets/option-names.js";
import { badge, card, disclosure, facts, hint, pageHead } from "../widgets/parts.js";
import { DELIMITERS, readingOf } from "../widgets/read-options.js";
import { downloadButtons, firstRows } from "../widgets/rows.js";
import { numberColumn, table, textColumn } from "../widgets/table.js";
import { trainForm } from "../widgets/train-form.js";

function values({ type, min, max, mean, commonest, size }) {
  if (commonest) return commonest.map(({ value, count: amount }) => [h("span", { class: "chip" }, shorten(value, 40), h("span", { class: "hint" }, ` ${number(amount)}`)), " "]);
  if (min === null) return "No values";
  if (type === "date") return `${min} to ${max}`;
  const range = `${number(min, 6)} to ${number(max, 6)}`;
  return type === "vector" ? `${count(size, "number")}, ${range}` : [range, h("span", { class: "hint" }, ` mean ${number(mean)}`)];
}

const COLUMNS = [
  textColumn("Name", (column) => column.name),
  { title: "Type", cell: (column) => badge(column.type), sortBy: (column) => column.type },
  numberColumn("Missing", (column) => column.missing),
  numberColumn("Distinct", (column) => column.distinct),
  { title: "Values", class: "wide", cell: values },
];

function howRead({ format, delimiter, decimal, encoding, header, sheet, day_first: dayFirst, missing_values: markers, types }) {
  return facts([
    ["Format", format],
    ["Sheet", sheet],
    ["Delimiter", DELIMITERS[delimiter] ?? delimiter],
    ["Decimal mark", { ".": "Point", ",": "Comma" }[decimal]],
    ["Encoding", ["csv", "json", "jsonl"].includes(format) && encoding],
    ["Header", header === false ? "None" : header && `Line ${header}`],
    ["Dates", dayFirst !== null && (dayFirst ? "Day first" : "Month first")],
    ["Types given", Object.entries(types).map((pair) => pair.join(": ")).join(", ")],
    ["Read as missing", markers && listed(markers)],
  ]);
}

export async function datasetPage({ query, signal }, id) {
  const dataset = await get(`datasets/${id}`, { signal });
  const output = outlet();
  const reading = readingOf({ ...dataset, sheet: dataset.read.sheet });
  const about = [reading, count(dataset.rows, "row"), count(dataset.columns.length, "column"), when(dataset.created_at)].filter(Boolean).join(" · ");
  const warnings = warningList(dataset.warnings);
  const again = intakeForm(signal, { dataset });
  const training = await trainForm(dataset, await earlierTraining(query, signal), signal);
  const anotherWay = disclosure("Read it another way", hint("This stores the file again as a new dataset."), again);
  anotherWay.addEventListener("toggle", () => (again.querySelector("details").open = true));
  if (warnings) pointAtFields(warnings, again);
  const removal = { what: "this dataset", path: `datasets/${id}`, consequence: "Its models go on working, without the plots that need rows.", then: "#/datasets" };
  return [
    pageHead(dataset.name ?? id, about, downloadButtons(dataset, output), deleteButton(removal, output)),
    output,
    warnings,
    card("Columns", table("Columns", COLUMNS, dataset.columns, { pageSize: 12, textOf: (column) => column.name })),
    card("Train a model", training),
    card(
      "How it was read",
      howRead(dataset.read),
      firstRows(dataset, signal),
      anotherWay,
    ),
  ];
}
