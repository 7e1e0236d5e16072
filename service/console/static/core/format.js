// Values as people read them. Numbers have a decimal point in every locale, as in the API.

const NONE = "–";
const formats = new Map();

function significant(value, digits) {
  if (!formats.has(digits)) {
    formats.set(digits, new Intl.NumberFormat("en-US", { maximumSignificantDigits: digits, useGrouping: "min2" }));
  }
  return formats.get(digits).format(value);
}

/** To `digits` significant digits, but never rounding the whole part, nor rounding a share up to 1. Four digits get no comma: they may be a year. */
export function number(value, digits = 4) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e15) return value.toExponential(digits - 1).replace(/\.?0*e/, "e");
  const needed = size < 1 ? Math.ceil(-Math.log10(1 - size)) : Math.floor(Math.log10(size)) + 1;
  return significant(value, Math.max(digits, needed));
}

export function percent(share) {
  if (share == null) return NONE;
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share < 1 && share >= 0.9995 ? ">99.9%" : `${(share * 100).toFixed(1)}%`;
}

export const pValue = (p) => (p != null && p < 1e-4 ? "<0.0001" : number(p, 2));

export const count = (amount, noun, plural = `${noun}s`) => `${number(amount)} ${amount === 1 ? noun : plural}`;

export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A cell, label or option, in full. */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Cuts the middle, since long names often differ only at their ends. */
export function shorten(text, most) {
  const reach = 2 * most + 2; // A letter is one or two code units.
  const letters = [...text.slice(0, reach)];
  if (letters.length <= most) return text;
  const tail = Math.ceil(most / 3);
  return `${letters.slice(0, most - 1 - tail).join("")}…${[...text.slice(-reach)].slice(-tail).join("")}`;
}

export const quoted = (value) => `“${shorten(plain(value), 80)}”`;

export const listed = (values) => [values].flat().map(plain).join(", ");

/** A stable code as a title: `column_left_out` is "Column left out". */
export const titled = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

/** What was typed, as a number if it is plainly one. Anything else is left for the server to judge. */
export function typedNumber(text) {
  const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
  return isNumber ? Number(text) : text;
}
