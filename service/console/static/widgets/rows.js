// A dataset's first rows, and its downloads.

import { download, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number, plain, shorten } from "../core/format.js";
import { actionButton, awaited } from "./actions.js";
import { hint } from "./parts.js";
import { table } from "./table.js";

const ROWS = 8;
const COLUMNS_AT_EACH_END = 15;

function cell(value) {
  if (value === null) return h("em", { class: "hint" }, "missing");
  return shorten(plain(value), 80);
}

export function firstRows(dataset, signal) {
  const all = dataset.columns;
  const isWide = all.length > 2 * COLUMNS_AT_EACH_END;
  const shown = isWide ? [...all.slice(0, COLUMNS_AT_EACH_END), ...all.slice(-COLUMNS_AT_EACH_END)] : all;
  const columns = shown.map(({ name, type }) => ({ title: name, numeric: type === "number", cell: (row) => cell(row[name]) }));
  const content = get(`datasets/${dataset.id}/content`, { query: { format: "json", limit: ROWS }, signal });
  return awaited(
    content.then(({ rows }) => [
      h("div", { class: "snug" }, table("First rows", columns, rows)),
      hint(
        `${number(rows.length)} of ${count(dataset.rows, "row")}`,
        isWide && `; the first and last ${COLUMNS_AT_EACH_END} of ${count(all.length, "column")}`,
        ".",
      ),
    ]),
  );
}

export function downloadButtons(dataset, output) {
  const stem = (dataset.name ?? dataset.id).replace(/\.(csv|tsv|txt|xlsx?|parquet|arrow|jsonl?|gz)\b/gi, "");
  return [["csv", "CSV"], ["parquet", "Parquet"]].map(([format, name]) =>
    actionButton(`Download ${name}`, output, () => download(`datasets/${dataset.id}/content`, { format }, `${stem}.${format}`)),
  );
}
