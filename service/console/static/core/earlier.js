// An earlier training to start from. An address names it as `like=model/version` or as `job=id`.

import { find, get } from "./api.js";

/** How a version was filed or promoted was that occasion's alone. */
const FILING = { alias: null, promote_if_better: null, description: null, note: null, tags: null };

/** The form on the same dataset or, if that is gone, the page that asks for a file. */
export async function trainAgainAddress(dataset, query, signal) {
  const isStored = dataset && (await find(`datasets/${dataset}`, { signal }));
  return `${isStored ? `#/datasets/${dataset}` : "#/"}?${new URLSearchParams(query)}`;
}

/** Resolves to {title, model, request, isResolved, error}, or to null if the query names none. */
export async function earlierTraining(query, signal) {
  const [, model, number] = /^([\w-]+)\/(\d+)$/.exec(query.get("like")) ?? [];
  if (model) {
    const { request, options, target, type } = await get(`models/${model}/versions/${number}`, { signal });
    return { title: `${model} version ${number}`, model, request: { ...(request ?? { ...options, target, type }), ...FILING }, isResolved: !request };
  }
  if (!/^[\w-]+$/.test(query.get("job") ?? "")) return null;
  const job = await get(`jobs/${query.get("job")}`, { signal });
  return job.request ? { title: `the ${job.status} job`, model: job.model, request: job.request, error: job.error } : null;
}
