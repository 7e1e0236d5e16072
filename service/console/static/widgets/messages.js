// Errors and warnings.

import { Problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, titled } from "../core/format.js";
import { askForKey } from "../core/key.js";
import { disclosure } from "./parts.js";

const WARNINGS_IN_VIEW = 6;
const PLACES_IN_VIEW = 10;

/** The server writes an option's name between backticks. */
export const prose = (text) => text.split(/`([a-z_][a-z0-9_]*)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

function place({ line, row, column, message }) {
  const where = [line != null ? `Line ${line}` : row != null && `Row ${row + 1}`, column].filter(Boolean);
  return h("li", {}, where.length > 0 && `${where.join(", ")}: `, prose(message));
}

export function problemBox(error) {
  if (error.name === "AbortError") return null;
  if (!(error instanceof Problem)) {
    console.error(error);
    error = new Problem({ detail: `The console failed: ${error.message}. Reload the page, and report it if it recurs.` });
  }
  const places = error.errors.filter(({ message }) => !error.message.includes(message));
  const changeKey = async () => (await askForKey()) && dispatchEvent(new Event("keyreplaced"));
  return h(
    "div",
    { class: "message bad", role: "alert" },
    h("strong", {}, error.code ? titled(error.code) : "Error"),
    h("p", {}, prose(error.message)),
    places.length > 0 && h("ul", {}, places.slice(0, PLACES_IN_VIEW).map(place)),
    places.length > PLACES_IN_VIEW && h("p", {}, `And ${count(places.length - PLACES_IN_VIEW, "more place")}.`),
    [401, 403].includes(error.status) && h("button", { type: "button", onclick: changeKey }, "Enter a key"),
  );
}

function warningBox({ code, message, count: amount }) {
  const tally = amount > 1 && h("span", { class: "hint" }, ` × ${amount.toLocaleString("en-US")}`);
  return h("div", { class: "message warn" }, h("strong", {}, titled(code), tally), h("p", {}, prose(message)));
}

export function warningList(warnings) {
  if (!warnings.length) return null;
  // One of each kind comes first, so that a hundred of one kind can't bury another.
  const seen = new Set();
  const firsts = new Set(warnings.filter(({ code }) => !seen.has(code) && seen.add(code)));
  const ordered = [...firsts, ...warnings.filter((warning) => !firsts.has(warning))];
  const rest = ordered.splice(Math.max(WARNINGS_IN_VIEW, firsts.size));
  return h(
    "section",
    { class: "stack tight", "aria-label": "Warnings" },
    ordered.map(warningBox),
    rest.length > 0 && disclosure(count(rest.length, "more warning"), rest.map(warningBox)),
  );
}

let carried = [];

/** For an action that ends by leaving or redrawing its page. */
export const warnOnNextPage = (warnings) => (carried = [...warnings]);

export const takeCarriedWarnings = () => warningList(carried.splice(0));
