// Errors and warnings.

import { Problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, titled } from "../core/format.js";
import { askForKey } from "../core/key.js";
import { prose } from "./option-names.js";
import { badge, disclosure } from "./parts.js";

const WARNINGS_IN_VIEW = 3;
const PLACES_IN_VIEW = 10;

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

export const isNote = ({ severity }) => severity === "note";
const codesOf = (warnings) => [...new Set(warnings.map(({ code }) => code))];

/** A badge for each kind of real warning. */
export const warningBadges = (warnings) => codesOf(warnings.filter((own) => !isNote(own))).map((code) => badge(titled(code), "warn"));

function warningBox(warning) {
  const { code, message, count: amount } = warning;
  const tally = amount > 1 && h("span", { class: "hint" }, ` (${amount.toLocaleString("en-US")} affected)`);
  return h("div", { class: isNote(warning) ? "message" : "message warn" }, h("strong", {}, titled(code), tally), h("p", {}, prose(message)));
}

/** The real warnings, and then the notes, folded. */
export function warningList(warnings) {
  if (!warnings.length) return null;
  const [notes, real] = [warnings.filter(isNote), warnings.filter((own) => !isNote(own))];
  // One of each kind comes first, so that a hundred of one kind can't bury another.
  const firsts = codesOf(real).map((code) => real.find((own) => own.code === code));
  const ordered = [...firsts, ...real.filter((own) => !firsts.includes(own))];
  const rest = ordered.splice(Math.max(WARNINGS_IN_VIEW, firsts.length));
  const kinds = codesOf(notes).map((code) => code.replaceAll("_", " "));
  return h(
    "section",
    { class: "stack tight", "aria-label": "Warnings" },
    ordered.map(warningBox),
    rest.length > 0 && disclosure(count(rest.length, "more warning"), rest.map(warningBox)),
    notes.length > 0 && disclosure(`${count(notes.length, "note")}: ${kinds.join(", ")}`, notes.map(warningBox)),
  );
}

let carried = [];

/** For an action that ends by leaving or redrawing its page. */
export const warnOnNextPage = (warnings) => (carried = [...warnings]);

export const takeCarriedWarnings = () => warningList(carried.splice(0));
