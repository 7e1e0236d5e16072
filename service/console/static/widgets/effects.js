// A smooth model's effects, the most important first, a few at a time.

import { fill, h, styled } from "../core/dom.js";
import { count, number, plain, quoted, shorten } from "../core/format.js";
import { hasLabels, hasOrder, hasPositive, hasQuantiles, hasRatios, isRegression } from "../core/versions.js";
import { MOST_LEVELS, axisName, effectChart } from "../plots/effect.js";
import { plot } from "../plots/plot.js";
import { field, select } from "./fields.js";
import { card, hint, row } from "./parts.js";

const AT_A_TIME = 6;
/** Of the greatest importance. Drawn to its own scale, a lesser effect would pass for a finding. */
const NEGLIGIBLE = 0.002;

const nameOf = ({ axes, features }) => (axes.length ? axes.map(axisName) : features).join(" × ");

function scaleOf(version) {
  const { options, target, link } = version;
  const multiplies = (title, ratio, what) => ({ title, ratio, meaning: `Each adds to ${what}: 0.1 multiplies the ${ratio.toLowerCase()} by 1.11, and 0.69 by 2.` });
  if (!isRegression(version)) {
    if (hasOrder(version)) return multiplies("Log-odds", "Odds", "the log-odds of a higher class");
    if (hasPositive(version)) return multiplies("Log-odds", "Odds", `the log-odds of ${quoted(options.positive)}`);
    if (hasLabels(version)) return multiplies("Log-odds", "Odds", "the label’s log-odds");
    return { title: "Score", meaning: "Each adds to the class’s score. The difference between two classes’ scores is the log-odds of one against the other." };
  }
  if (options.log.includes(target)) return multiplies(`log(${target})`, "Prediction", `log(${target})`);
  if (link || hasRatios(version)) {
    const mean = options.exposure ? `${target} per ${options.exposure}` : `mean ${target}`;
    return multiplies(`log of ${mean}`, "Mean", `the logarithm of ${mean}${link ? ", a scale that validation chose" : ""}`);
  }
  return { title: target, meaning: `Each adds to ${hasQuantiles(version) ? "the quantile of " : ""}${target}, in its own units.` };
}

function panel(effect, greatest, scale, signal) {
  const { axes, importance, degrees_of_freedom: freedom, missing } = effect;
  const name = nameOf(effect);
  const notes = [
    `Importance ${number(importance, 3)}`,
    count(Number(freedom.toFixed(1)), "degree of freedom", "degrees of freedom"),
    missing != null && `a missing value adds ${number(missing, 3)}`,
    axes.length === 1 && axes[0].kind === "levels" && axes[0].places.length > MOST_LEVELS && `the ${MOST_LEVELS} ${scale.worded.includes(name) ? "weightiest words" : "commonest levels"}`,
  ];
  return h(
    "div",
    { class: "effect" },
    h("h3", {}, shorten(name, 90)),
    styled(h("span", { class: "bar" }), { "--from": "0%", "--to": `${(100 * importance) / greatest}%` }),
    hint(notes.filter(Boolean).join(" · ")),
    axes.length ? plot(`Effect of ${name}`, (colours) => effectChart(effect, scale, colours), signal).element : hint("It has no one axis to draw it along."),
  );
}

export function effectsCard(version, signal) {
  if (!version.effects?.length) return null;
  const scale = { ...scaleOf(version), logged: version.options.log, worded: version.options.text ?? [] };
  const byClass = Map.groupBy(version.effects, (effect) => effect.quantile ?? effect.class);
  const classes = byClass.size > 1 ? (version.options.quantiles ?? version.classes).filter((own) => byClass.has(own)) : [...byClass.keys()];
  const choice = select(classes.map(plain), plain([...byClass.keys()][0]), { onchange: restart });
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter: Effects", oninput: restart });
  const [grid, flat] = [h("div", { class: "effects" }), hint()];
  const more = h("button", { type: "button", onclick: showMore });
  const greatest = version.effects[0].importance;
  let [waiting, shown] = [[], new AbortController()];
  signal.addEventListener("abort", () => shown.abort());

  function showMore() {
    grid.append(...waiting.splice(0, AT_A_TIME).map((effect) => panel(effect, greatest, scale, shown.signal)));
    fill(more, `Show more (${number(waiting.length)} left)`).hidden = !waiting.length;
  }

  function restart() {
    shown.abort();
    shown = new AbortController();
    const found = byClass.get(classes[choice.selectedIndex]).filter((effect) => nameOf(effect).toLowerCase().includes(filter.value.toLowerCase()));
    waiting = found.filter(({ importance }) => importance > NEGLIGIBLE * greatest);
    const rest = found.slice(waiting.length).map(nameOf);
    fill(flat, !found.length && "No match.", rest.length > 0 && `Shrunk to next to nothing: ${shorten(rest.join(", "), 400)}.`);
    fill(grid);
    showMore();
  }

  restart();
  const subject = hasLabels(version) ? "Label" : hasQuantiles(version) ? "Quantile" : "Class";
  const hasSurfaces = version.effects.some(({ axes }) => axes.length > 1);
  return card(
    "Effects",
    hint(
      scale.meaning,
      " Bands are 95%, and grey shows where the rows lie. Importance is an effect’s standard deviation over the rows.",
      hasSurfaces && " A map shows what a pair adds beyond its own two effects.",
    ),
    h("div", { class: "row inline table-tools" }, version.effects.length > AT_A_TIME * classes.length && filter, classes.length > 1 && field(subject, choice)),
    grid,
    row(more),
    flat,
  );
}
