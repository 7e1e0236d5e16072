// A version: the heading and tabs that its pages share.

import { Problem, download, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { trainAgainAddress } from "../core/earlier.js";
import { count, listed, quoted, shorten, titled, when } from "../core/format.js";
import { isAdmin } from "../core/role.js";
import { versionLink } from "../core/versions.js";
import { actionButton, outlet } from "../widgets/actions.js";
import { promoteButton } from "../widgets/aliases.js";
import { deleteButton } from "../widgets/deleting.js";
import { aliasBadges, link, needsAdmin, pageHead } from "../widgets/parts.js";
import { evaluateTab } from "./evaluate.js";
import { exportTab } from "./export.js";
import { predictTab } from "./predict.js";
import { resultTab } from "./result.js";
import { retrainTab } from "./retrain.js";
import { scoreTab } from "./score.js";

// [path, title, content, whether it is of use only to an admin key]
const TABS = [
  ["", "Result", resultTab],
  ["predict", "Predict", predictTab],
  ["score", "Score a file", scoreTab, true],
  ["evaluate", "Evaluate", evaluateTab],
  ["retrain", "Retrain", retrainTab, true],
  ["export", "Export", exportTab],
];

/** Asked afresh, since the page may have been open for long. */
async function afterDeleting(name, number) {
  const [model, newest] = await Promise.all([get(`models/${name}`), get(`models/${name}/versions`, { query: { limit: 2 } })]);
  const naming = Object.keys(model.aliases).filter((alias) => model.aliases[alias] === number);
  if (naming.length) throw new Problem({ code: "in_use", detail: `Version ${number} has the alias ${listed(naming)}. Move or delete that first.` });
  if (model.default_version !== number) return "Requests that name it will fail.";
  const next = newest.items[1];
  if (!next) return `It is the only version, so every request to ${name} will fail.`;
  return `It is serving now. Requests that name no version will go to version ${next.version}, which predicts ${quoted(listed(next.target))}.`;
}

export async function versionPage({ signal, refresh }, name, ref, tab = "") {
  const [version, model] = await Promise.all([get(`models/${name}/versions/${ref}`, { signal }), get(`models/${name}`, { signal })]);
  const number = version.version;
  const output = outlet();
  const about = [
    aliasBadges(model, number),
    ` ${titled(version.type)} model of ${shorten(listed(version.target), 120)} · ${count(version.rows_used, "row")} · ${when(version.created_at)}`,
  ];
  const removal = {
    what: `version ${number}`,
    path: `models/${name}/versions/${number}`,
    consequence: () => afterDeleting(name, number),
    then: model.version_count > 1 ? `#/models/${name}` : "#/models",
  };
  const offered = TABS.filter(([, , , forAdmins]) => isAdmin() || !forAdmins);
  const tabs = offered.map(([path, title]) =>
    h("a", { href: versionLink(name, number) + (path && `/${path}`), "aria-current": path === tab && "page" }, title),
  );
  return [
    pageHead(
      [link(`#/models/${name}`, name), ` version ${number}`],
      about,
      model.aliases.production !== number && promoteButton(model, number, output, refresh, "primary"),
      isAdmin() && h("a", { class: "button", href: await trainAgainAddress(version.dataset, { like: `${name}/${number}` }, signal) }, "Train another"),
      actionButton("Download report", output, () => download(`models/${name}/versions/${number}/export`, { format: "html" }, `${name}-${number}.html`)),
      deleteButton(removal, output),
    ),
    output,
    h("nav", { class: "tabs", "aria-label": "Version" }, tabs),
    (offered.find(([path]) => path === tab)?.[2] ?? needsAdmin)(version, signal),
  ];
}
