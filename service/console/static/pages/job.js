// A job: its progress while it runs, and then its outcome.

import { Problem, get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { trainAgainAddress } from "../core/earlier.js";
import { count, titled, when } from "../core/format.js";
import { isAdmin } from "../core/role.js";
import { versionLink } from "../core/versions.js";
import { actionButton, outlet } from "../widgets/actions.js";
import { problemBox, warningList } from "../widgets/messages.js";
import { card, hint, link, pageHead, row, statusBadge } from "../widgets/parts.js";
import { downloadButtons, firstRows } from "../widgets/rows.js";
import { jobTitle } from "./lists.js";

const POLL_SECONDS = 0.5;

const isActive = (job) => job.status === "queued" || job.status === "running";

function scored(dataset, signal) {
  if (!dataset?.columns) return hint("The scored table has been deleted.");
  if (!isAdmin()) return [warningList(dataset.warnings), card(`Scored ${count(dataset.rows, "row")}`, hint("Only an admin key can read the rows."))];
  const output = outlet();
  return [
    warningList(dataset.warnings),
    card(`Scored ${count(dataset.rows, "row")}`, row(downloadButtons(dataset, output)), output, firstRows(dataset, signal)),
  ];
}

async function wayBack(job, signal) {
  if (job.kind !== "train") return link(`${versionLink(job.model, job.version)}/score`, "Score another file");
  if (job.request.recalibrate) return link(`${versionLink(job.model, job.version)}/retrain`, "Back to retraining");
  return link(await trainAgainAddress(job.dataset, { job: job.id }, signal), "Change the options and train again");
}

async function outcome(job, signal) {
  const back = isAdmin() && (await wayBack(job, signal));
  signal.throwIfAborted();
  if (job.status === "failed") return [problemBox(new Problem(job.error)), row(back)];
  if (job.status === "cancelled") return [h("p", { class: "message" }, "The job was cancelled, and stored nothing."), row(back)];
  if (job.kind !== "train") return [scored(job.result, signal), row(back)];
  if (!job.result?.coefficients) return hint("The version that it trained has been deleted.");
  // In place of this page, so that Back leads to the form and not to a finished job.
  location.replace(versionLink(job.model, job.result.version));
}

export async function jobPage({ signal, refresh }, id) {
  let job = await get(`jobs/${id}`, { signal });
  const status = h("span", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const stage = h("p");
  const output = outlet();
  const cancel = actionButton("Cancel the job", output, async () => void (await post(`jobs/${id}/cancel`)));
  const place = h("div", { class: "stack loose" }, card("Progress", stage, bar, hint("The job goes on if you leave this page."), isAdmin() && row(cancel), output));

  async function follow() {
    for (;;) {
      if (status.textContent !== job.status) fill(status, statusBadge(job.status));
      if (!isActive(job)) return fill(place, await outcome(job, signal));
      const { stage: name, fraction } = job.progress;
      bar.value = fraction;
      fill(stage, job.status === "queued" ? "Waiting for a worker…" : `${titled(name)}: ${Math.floor(fraction * 100)}%`);
      job = await get(`jobs/${id}`, { query: { wait: POLL_SECONDS }, signal });
    }
  }

  follow().catch((error) => fill(place, problemBox(error), row(h("button", { type: "button", onclick: refresh }, "Follow it again"))));
  return [pageHead(jobTitle(job), [status, ` ${when(job.created_at)}`]), place];
}
