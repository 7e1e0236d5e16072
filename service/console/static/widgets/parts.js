// Small pieces of layout.

import { h } from "../core/dom.js";

export const link = (href, ...text) => h("a", { href }, text);
export const hint = (...text) => h("p", { class: "hint" }, text);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const needsAdmin = () => h("p", { class: "message" }, "This needs an admin key. If you have one, change the key at the top of the page.");
export const spinner = (text) => h("p", { class: "busy", role: "status" }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const disclosure = (title, ...body) => h("details", {}, h("summary", {}, title), h("div", { class: "stack" }, body));

export function pageHead(title, about, ...actions) {
  const words = h("div", {}, h("h1", { tabindex: -1 }, title), about && h("p", { class: "about" }, about));
  return h("div", { class: "page-head" }, words, actions.length > 0 && row(actions));
}

export function card(title, ...body) {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), body);
}

/** `pairs` are [name, value]; those with no value are left out. */
export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h("dl", { class: "facts" }, shown.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

export function aliasBadges(model, version) {
  const aliases = Object.keys(model.aliases).filter((alias) => model.aliases[alias] === version);
  return [model.default_version === version && badge("serving", "good"), aliases.map((alias) => badge(alias, "accent"))];
}

const STATUS_KINDS = { succeeded: "good", failed: "bad", running: "accent" };
export const statusBadge = (status) => badge(status, STATUS_KINDS[status]);
