// Two versions' metrics side by side.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { metricsIn } from "../core/metrics.js";
import { table } from "./table.js";

/** `sides` are two of [title, metrics]. If they are `comparable`, the better of each pair is marked. */
export function metricsSideBySide(label, sides, comparable) {
  const columns = sides.map(([title, metrics], side) => ({
    title,
    numeric: true,
    cell({ key, better }) {
      const [own, other] = [metrics?.[key], sides[1 - side][1]?.[key]];
      const differs = comparable && own != null && other != null && number(own, 5) !== number(other, 5);
      const wins = differs && (better === "higher" ? own > other : own < other);
      return wins ? h("strong", { class: "better" }, number(own, 5), h("span", { class: "unseen" }, " (better)")) : number(own, 5);
    },
  }));
  const name = { title: "Metric", cell: (metric) => [metric.name, h("span", { class: "hint" }, ` ${metric.better} is better`)] };
  return table(label, [name, ...columns], metricsIn(...sides.map(([, metrics]) => metrics)));
}
