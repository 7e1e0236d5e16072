// The lists of models, datasets and jobs.

import { h } from "../core/dom.js";
import { listed, shorten, when } from "../core/format.js";
import { isAdmin } from "../core/role.js";
import { versionLink } from "../core/versions.js";
import { listing } from "../widgets/listing.js";
import { link, pageHead, statusBadge } from "../widgets/parts.js";
import { readingOf } from "../widgets/read-options.js";
import { numberColumn, textColumn } from "../widgets/table.js";

export const timeColumn = (title, key) => ({ title, class: "nowrap", cell: (row) => when(row[key]), sortBy: (row) => Date.parse(row[key]) });

export const MODEL_COLUMNS = [
  { ...textColumn("Name", (model) => model.name), cell: (model) => link(`#/models/${model.name}`, model.name) },
  textColumn("Type", (model) => model.type),
  textColumn("Target", (model) => shorten(listed(model.target), 80)),
  { title: "Serving", class: "nowrap", cell: (model) => link(versionLink(model.name, model.default_version), `Version ${model.default_version}`) },
  numberColumn("Versions", (model) => model.version_count),
  timeColumn("Updated", "updated_at"),
];

const nameOf = (dataset) => dataset.name ?? dataset.id;

const datasetColumns = (datasets) => [
  { ...textColumn("Name", nameOf), cell: (dataset) => link(`#/datasets/${dataset.id}`, nameOf(dataset)) },
  datasets.some(readingOf) && textColumn("Read with", readingOf),
  numberColumn("Rows", (dataset) => dataset.rows),
  numberColumn("Columns", (dataset) => dataset.column_count),
  timeColumn("Stored", "created_at"),
].filter(Boolean);

export const jobTitle = (job) => (job.kind === "train" ? `Training ${job.model}` : `Scoring with ${job.model}`);

const JOB_COLUMNS = [
  { ...textColumn("Job", jobTitle), cell: (job) => link(`#/jobs/${job.id}`, jobTitle(job)) },
  { title: "Status", cell: (job) => statusBadge(job.status), sortBy: (job) => job.status },
  timeColumn("Created", "created_at"),
];

const listPage = (title, about, columns, options) => async ({ signal }) => {
  const path = title.toLowerCase();
  const empty = h("p", { class: "empty" }, `No ${path} yet. `, isAdmin() && link("#/", "Start with a table or an example."));
  return [pageHead(title, about), h("div", { class: "card" }, await listing(path, { label: title, columns, empty, signal, ...options }))];
};

export const modelsPage = listPage("Models", "Each name has numbered versions, one of which serves.", MODEL_COLUMNS, { searches: "Name, type or target" });
export const datasetsPage = listPage("Datasets", "Tables that were uploaded or scored.", datasetColumns, { searches: "Name or sheet" });
export const jobsPage = listPage("Jobs", "Training and scoring, newest first.", JOB_COLUMNS, { searches: "Model or status", live: true });
