// The name to train under. A name in use gets a new version, which may serve at once, so that is never an accident.

import { find, get, getAll } from "../core/api.js";
import { confirmed } from "../core/dialog.js";
import { listed, quoted } from "../core/format.js";
import { AS_NAME, field, textInput } from "./fields.js";

const MOST_STEM = 56;

/** From the file's name. One with no Latin letter gives way to the dataset's id. */
function stemOf({ id, name }) {
  const bare = (name ?? "").replace(/(\.[a-z][a-z0-9]{1,6})?(\.gz)?$/i, "").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const stem = bare.replace(/[^a-z0-9_]+/g, "-").replace(/^[^a-z]+/, "").slice(0, MOST_STEM).replace(/-+$/, "");
  return stem || `model-${id.slice(-6)}`;
}

/** A model's first job holds its name before the model exists. */
async function activeJobs(query, signal) {
  const ask = async (status) => (await get("jobs", { query: { ...query, status, kind: "train", limit: 1000 }, signal })).items;
  return [...(await ask("queued")), ...(await ask("running"))];
}

async function freeName(stem, signal) {
  const jobs = await activeJobs({ search: stem }, signal);
  const models = await getAll("models", { query: { search: stem }, signal });
  const taken = new Set([...jobs.map(({ model }) => model), ...models.map(({ name }) => name)]);
  let name = stem;
  for (let k = 2; taken.has(name); k++) name = `${stem}-${k}`;
  return name;
}

/** What training under the name does to a model that has it, or null if none has. */
async function consequence(name, signal) {
  const isStarting = (await activeJobs({ model: name }, signal)).length > 0;
  const model = await find(`models/${name}`, { signal });
  if (!model) return isStarting ? `A job is already training ${name}. This will be its next version, and take over its requests.` : null;
  const serving = Object.hasOwn(model.aliases, "production") ? `Version ${model.default_version} serves until production moves.` : "It will take over the requests at once.";
  return `${name} exists, and predicts ${quoted(listed(model.target))}. This will be its next version. ${serving}`;
}

/** `meant` is a name that the person is known to want, in use or not. */
export async function modelNameField(dataset, { name, meant }, signal) {
  const input = textInput(name ?? (await freeName(stemOf(dataset), signal)), {
    required: true,
    ...AS_NAME,
    oninput: describe,
  });
  const element = field("Model name", input, "A new model.");

  async function describe() {
    const asked = input.value;
    const text = input.validity.valid ? await consequence(asked, signal).catch(() => "") : input.title;
    if (asked === input.value) element.querySelector(".hint").textContent = text ?? "A new model.";
  }

  if (name) describe();
  return {
    element,
    get value() {
      return input.value;
    },
    get meant() {
      return meant;
    },
    /** Asked afresh, since the name may have been taken while the form was open. */
    async confirm() {
      const text = input.value !== meant && (await consequence(input.value, signal));
      if (text && !(await confirmed(`Add a version to ${input.value}?`, text, "Add a version"))) return false;
      meant = input.value;
      return true;
    },
  };
}
