// A model's log over time: a metric beside validation's, the features' drift, and the rows.

import { count, number, titled } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { field, select } from "../widgets/fields.js";
import { card, hint, row } from "../widgets/parts.js";
import { guide, label, plot } from "./plot.js";

const MOST_FEATURES = 6;
const MOST_TICKS = 8;
const LARGE_SHIFT = 0.25;
const LOSSES = ["deviance", "pinball_loss", "log_loss", "rmse"];

export const dayOf = (time) => time.slice(0, 10);
const starts = ({ periods }) => periods.map(({ start }) => dayOf(start));
const lengthOf = ({ periods: [first] }) => Date.parse(first.end) - Date.parse(first.start);

/** Half a period to spare at either end, so that a lone period has a width. */
function edges(report) {
  const [first, last] = [report.periods[0], report.periods.at(-1)].map(({ start }) => Date.parse(start));
  return [first - lengthOf(report) / 2, last + lengthOf(report) / 2].map((time) => new Date(time).toISOString());
}

/** Its ticks are evenly spaced in time, since periods with no rows are not listed. */
function timeAxis(report) {
  const [first, last] = [report.periods[0], report.periods.at(-1)].map(({ start }) => Date.parse(start));
  const spanned = (last - first) / lengthOf(report) + 1;
  const step = Math.ceil(spanned / MOST_TICKS);
  const tickvals = Array.from({ length: Math.ceil(spanned / step) }, (_, k) => dayOf(new Date(first + k * step * lengthOf(report)).toISOString()));
  return { title: report.by === "week" ? "Week from (UTC)" : "Day (UTC)", type: "date", range: edges(report), tickvals, tickformat: "%e %b" };
}

export function metricCard(report, signal) {
  const { periods } = report;
  const metrics = metricsIn(...periods.map((own) => own.metrics));
  if (!metrics.length) return null;
  const loss = LOSSES.find((key) => metrics.some((own) => own.key === key));
  const choice = select(metrics.map(({ key, name }) => [key, name]), loss, { onchange: () => chart.redraw() });
  const isWorse = (period) => period.warnings.some(({ code }) => code === "worse_than_validation");
  const describe = (colours) => {
    const { key, name, better } = metrics.find((own) => own.key === choice.value);
    const along = (some) => ({
      x: starts({ periods: some }),
      y: some.map((own) => own.metrics?.[key] ?? null),
      text: some.map((own) => `${dayOf(own.start)}, version ${own.version}<br>${name} ${number(own.metrics?.[key])}<br>${count(own.outcomes, "outcome")}`),
      hoverinfo: "text",
    });
    const promised = periods.map((own) => own.validation?.[key] ?? null);
    const [left, right] = edges(report);
    const validation = guide([left, ...starts(report), right], [promised[0], ...promised, promised.at(-1)], colours);
    return {
      traces: [
        { ...along(periods), name: "Logged rows", mode: "lines+markers", line: { color: colours.series[0], width: 2.5 } },
        { ...validation, name: "Validation", showlegend: true, line: { ...validation.line, shape: "hvh" } },
        { ...along(periods.filter(isWorse)), name: titled("worse_than_validation"), mode: "markers", marker: { color: colours.series[1], size: 11, symbol: "diamond" } },
      ],
      x: timeAxis(report),
      y: { title: `${name}, ${better} is better` },
      legend: true,
    };
  };
  const chart = plot("A metric over time", describe, signal);
  const note = "Rows count on the day of their prediction. A period is marked only if its loss is above validation’s by more than chance.";
  return card("Metrics over time", row(field("Metric", choice)), chart.element, hint(note));
}

export function driftCard(report, signal) {
  const greatest = new Map();
  for (const { feature, psi } of report.periods.flatMap(({ drift }) => drift)) {
    greatest.set(feature, Math.max(psi ?? 0, greatest.get(feature) ?? 0));
  }
  if (!greatest.size) return null;
  const features = [...greatest.keys()].sort((a, b) => greatest.get(b) - greatest.get(a)).slice(0, MOST_FEATURES);
  const trace = (feature) => {
    const y = report.periods.map(({ drift }) => drift.find((own) => own.feature === feature)?.psi ?? null);
    return { x: starts(report), y, name: label(feature, 20), mode: "lines+markers", text: y.map((psi) => `${label(feature)}: ${number(psi, 2)}`), hoverinfo: "text" };
  };
  const describe = (colours) => ({
    traces: [...features.map(trace), guide(edges(report), [LARGE_SHIFT, LARGE_SHIFT], colours)],
    x: timeAxis(report),
    y: { title: "Stability index", rangemode: "tozero" },
    legend: true,
  });
  const note = "The features that have shifted most since training. Above the line a shift is large, though a period of few rows gets there by chance.";
  return card("Drift over time", plot("Drift over time", describe, signal).element, hint(note));
}

export function rowsCard(report, signal) {
  const width = 0.4 * lengthOf(report);
  const bars = (key, offset) => ({ type: "bar", x: starts(report), y: report.periods.map((own) => own[key]), width, offset, name: titled(key), hoverinfo: "name+y" });
  const describe = () => ({ traces: [bars("predictions", -width), bars("outcomes", 0)], x: timeAxis(report), y: { title: "Rows" }, legend: true });
  return card("Rows over time", plot("Rows over time", describe, signal).element);
}
