// A sample of a version's training table, with what the version predicts for them.

import { get } from "../core/api.js";
import { count, number } from "../core/format.js";
import { offsetsOf, predict } from "../core/versions.js";
import { problemBox } from "../widgets/messages.js";
import { hint } from "../widgets/parts.js";

const MOST_ROWS = 2000;
const MOST_CELLS = 400_000;

/** Resolves to {rows, actual, predicted, caption}. For a regression only. */
export async function trainingSample(version, signal) {
  if (!version.dataset) throw Object.assign(new Error("No dataset"), { status: 404 });
  const dataset = await get(`datasets/${version.dataset}`, { signal });
  const width = dataset.columns.reduce((sum, column) => sum + (column.size ?? 1), 0);
  const sample = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / width));
  const content = await get(`datasets/${dataset.id}/content`, { query: { format: "json", sample }, signal });
  const { weights, frequency, exposure, missing } = version.options;
  const columns = version.features.map(({ name }) => name);
  const needed = missing === "impute" ? [version.target, ...offsetsOf(version)] : [version.target, ...columns];
  const sizes = [weights, frequency, exposure].filter((name) => name != null);
  const rows = content.rows.filter((row) => needed.every((name) => row[name] !== null) && sizes.every((name) => row[name] > 0));
  const json = { columns, rows: rows.map((row) => columns.map((name) => row[name])) };
  const predictions = rows.length ? (await predict(version, json, {}, signal)).predictions : [];
  const read = content.rows.length;
  const which = read < dataset.rows ? `A random ${number(read)} of the ${number(dataset.rows)} rows` : `All ${count(read, "row")}`;
  const less = read > rows.length ? `, less ${number(read - rows.length)} that training dropped` : "";
  return {
    rows,
    actual: rows.map((row) => Number(row[version.target])),
    predicted: predictions.map(({ value }) => value),
    caption: `${which} of the training table${less}. The model has seen them, so expect larger errors on new rows.`,
  };
}

export function whyNoRows(error) {
  if (error.status === 404) return hint("This plot needs the training table, which is not on this server: it was deleted, or the version was imported.");
  if (error.status === 403) return hint("This plot needs the training table, which only an admin key can read.");
  return problemBox(error);
}
