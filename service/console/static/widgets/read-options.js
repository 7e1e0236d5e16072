// The read options as form fields, and in words. A blank field is left out, so the server detects it.

import { Problem } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { listed, plain, shorten } from "../core/format.js";
import { field, select, textInput } from "./fields.js";
import { standsFor } from "./option-names.js";
import { row } from "./parts.js";

export const DELIMITERS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Pipe", " ": "Spaces" };
const FORMATS = { csv: "CSV", excel: "Workbook", parquet: "Parquet", arrow: "Arrow", json: "JSON", jsonl: "JSON Lines" };
const TYPES = { text: "Text", number: "Number", date: "Date", boolean: "True or false", list: "List of labels", vector: "List of numbers" };
// By the names that the server gives back.
const ENCODINGS = {
  cp1252: "Western European (Windows-1252)",
  "iso8859-1": "Western European (Latin-1)",
  "mac-roman": "Western European (Mac)",
  cp850: "Western European (DOS)",
  "utf-16": "UTF-16",
  "utf-16-le": "UTF-16 LE, with no mark",
  "utf-16-be": "UTF-16 BE, with no mark",
  cp1250: "Central European (Windows-1250)",
  "iso8859-2": "Central European (Latin-2)",
  cp1257: "Baltic (Windows-1257)",
  cp1251: "Cyrillic (Windows-1251)",
  "koi8-r": "Cyrillic (KOI8-R)",
  cp1253: "Greek (Windows-1253)",
  cp1254: "Turkish (Windows-1254)",
  cp1255: "Hebrew (Windows-1255)",
  cp1256: "Arabic (Windows-1256)",
  cp874: "Thai (Windows-874)",
  cp1258: "Vietnamese (Windows-1258)",
  gb18030: "Chinese, simplified (GBK, GB18030)",
  cp950: "Chinese, traditional (Big5)",
  cp932: "Japanese (Shift JIS)",
  euc_jp: "Japanese (EUC-JP)",
  cp949: "Korean (EUC-KR)",
};

// Each maker takes (the option's value, the columns) and gives {element, read, spell}.

/** A value that is not among `names`, as the API may have been given, is added to them. */
const choice = (label, names, blank = "Detect") => (given) => {
  const value = given == null ? "" : String(given);
  const spell = (own) => (Object.hasOwn(names, own) ? names[own] : own);
  const values = new Set([...Object.keys(names), value].filter(Boolean));
  const control = select([["", blank], ...[...values].map((own) => [own, spell(own)])], value);
  return { element: field(label, control), control, spell, read: () => control.value || undefined };
};

const encoding = (given) => choice("Encoding", ENCODINGS, "UTF-8")(given === "utf-8" ? null : given);

function delimiter(given) {
  const control = textInput(DELIMITERS[given]?.toLowerCase().replace(/s$/, "") ?? given, { placeholder: "Detect", suggestions: ["comma", "semicolon", "tab", "pipe", "space"] });
  return { element: field("Delimiter", control), read: () => control.value || undefined };
}

function header(given) {
  const spell = (value) => (String(value) === "false" ? "none" : value);
  const control = textInput(spell(given), { placeholder: "Detect", suggestions: ["1", "none"], pattern: "[1-9]\\d*|[Nn]one", title: "A line number, or none." });
  return { element: field("Header line", control, "A line number, or none."), spell, read: () => (/^none$/i.test(control.value) ? false : control.value || undefined) };
}

const MARKER = /\s*(?:"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+))/g;
const quotedIfNeeded = (marker) => (/^[^,"]+$/.test(marker) ? marker : `"${marker.replaceAll('"', '""')}"`);

function missingValues(given) {
  const control = textInput(given && (given.length ? given : [""]).map(quotedIfNeeded).join(", "), { placeholder: "NA, N/A, null, ? and the like" });
  function read() {
    const text = control.value.trim().replace(/^\[(\s*["\d-].*)\]$/, "$1");
    const [unclear] = /[^\s,]*\d,\d[^\s,]*/.exec(text.replace(/"[^"]*"/g, '""')) ?? [];
    if (unclear) {
      throw new Problem({ detail: `In \`missing_values\`, ${unclear} could be one number or two. Write ${unclear.replace(",", ", ")} for two, or "${unclear}" in quotes for one.` });
    }
    return text ? [...text.matchAll(MARKER)].map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? bare.trim()) : undefined;
  }
  return { element: field("Missing values", control, "Such as -999, -1, NA. They replace the usual ones."), read };
}

function types(given, columns) {
  const pairs = new Set();
  const list = h("div", { class: "stack tight" });

  function add(name, type) {
    const label = { "aria-label": "Column" };
    const column = columns ? select([["", "Choose a column"], ...new Set([...columns, name].filter(Boolean))], name, label) : textInput(name, { ...label, placeholder: "A column’s name" });
    const pair = [column, select(Object.entries(TYPES), type, { "aria-label": "Read as" })];
    const remove = () => {
      pairs.delete(pair);
      line.remove();
      more.focus();
    };
    const line = h("div", { class: "pair" }, pair, h("button", { type: "button", class: "small quiet", onclick: remove }, "Remove"));
    pairs.add(pair);
    list.append(line);
    return column;
  }

  const more = h("button", { type: "button", class: "small", onclick: () => add().focus() }, "Set a column’s type");
  for (const pair of Object.entries(given ?? {})) add(...pair);
  function read() {
    const set = [...pairs].map((pair) => pair.map(({ value }) => value)).filter(([name]) => name);
    return set.length ? Object.fromEntries(set) : undefined;
  }
  return { element: h("div", { class: "field full", role: "group", "aria-label": "Column types" }, h("span", { class: "label" }, "Column types"), list, row(more)), read };
}

const MAKERS = {
  sheet: choice("Sheet", {}),
  format: choice("Format", FORMATS),
  encoding,
  delimiter,
  header,
  decimal: choice("Decimal mark", { ".": "Point: 1.5", ",": "Comma: 1,5" }),
  day_first: choice("Order of dates", { true: "Day first: 31/01/2024", false: "Month first: 01/31/2024" }),
  missing_values: missingValues,
  types,
};

/** `given` may hold other options too. Without `columns`, a column's name is typed. */
export function readOptionFields(given, columns) {
  const controls = Object.entries(MAKERS).map(([option, make]) => [option, make(given?.[option], columns)]);
  const sheet = Object.fromEntries(controls).sheet;
  return {
    element: h("div", { class: "fields" }, controls.map(([option, { element, spell }]) => standsFor(option, element, spell))),
    read: () => Object.fromEntries(controls.map(([option, { read }]) => [option, read()]).filter(([, value]) => value !== undefined)),
    offerSheets(names) {
      const { value } = sheet.control;
      fill(sheet.control, ...select([["", "Detect"], ...new Set([...names, value].filter(Boolean))]).options).value = value;
      sheet.element.hidden = !names.length && !value;
    },
  };
}

const WORDS = {
  sheet: (name) => `sheet ${name}`,
  delimiter: (mark) => `delimiter ${DELIMITERS[mark]?.toLowerCase() ?? mark}`,
  decimal: (mark) => `decimal ${mark === "," ? "comma" : "point"}`,
  header: (line) => (line ? `header on line ${line}` : "no header"),
  day_first: (isSo) => (isSo ? "day first" : "month first"),
  missing_values: (markers) => `missing ${listed(markers)}`,
  types: (given) => Object.entries(given).map((pair) => pair.join(" as ")).join(", "),
};

/** What sets a dataset apart from another reading of its file. */
export function readingOf({ sheet, read_as_given: given }) {
  const set = Object.entries({ sheet, ...given, ...(sheet && { sheet }) }).filter(([, value]) => value != null);
  return set.map(([option, value]) => shorten((WORDS[option] ?? plain)(value), 120)).join("; ");
}
