// Charts of a queue's recent past. The hub keeps a point for each change, so lines go in steps.

import { h, svg } from "./dom.js";
import { amount, clock, isBytes, number, quotaName } from "./format.js";

/** @typedef {{name: string, style: string, of: (point: TrendPoint) => number}} Line */

/** @type {Record<string, number>} */
const MINUTES = { "15m": 15, "1h": 60, "6h": 360, "24h": 1440 };
const WIDTH = 1000;
const HEIGHT = 100;

/** A round value whose half is round too. @param {number} most @param {boolean} inBytes */
function topFor(most, inBytes) {
  if (inBytes) return 2 ** Math.ceil(Math.log2(Math.max(most, 2)));
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return power * ([2, 4, 6, 8].find((step) => step * power >= most) ?? 10);
}

/**
 * @param {string} title @param {Trend} trend @param {string | undefined} range
 * @param {Line[]} lines @param {string} resource
 */
function chart(title, trend, range, lines, resource = "") {
  // A hub that started lately fills the chart with what it has.
  const known = Math.max(trend.now - (trend.points[0]?.at ?? trend.now), 60_000);
  const span = Math.min(known, 60_000 * (MINUTES[range ?? ""] ?? 60));
  const from = trend.now - span;
  const points = trend.points.filter((_, i) => (trend.points[i + 1]?.at ?? trend.now) >= from);
  const values = lines.flatMap((line) => points.map(line.of));
  const top = topFor(Math.max(0, ...values), isBytes(resource));
  /** @param {number} value */
  const say = (value) => (resource ? amount(resource, value) : number(value));
  /** @param {number} index */
  const x = (index) => Math.max(0, (WIDTH * ((points[index]?.at ?? trend.now) - from)) / span);

  const paths = lines.flatMap((line) => {
    const steps = points.map((p, i) => `${HEIGHT * (1 - line.of(p) / top)}H${x(i + 1)}`).join("V");
    if (!steps) return [];
    return [
      svg("path", { class: `area ${line.style}`, d: `M${x(0)} ${steps}V${HEIGHT}H${x(0)}Z` }),
      svg("path", { class: `line ${line.style}`, d: `M${x(0)} ${steps}` }),
    ];
  });
  const tips = points.map((point, i) => {
    const words = lines.map((line) => `${line.name} ${say(line.of(point))}`).join(", ");
    const box = { class: "tip", x: x(i), width: Math.max(0, x(i + 1) - x(i)), height: HEIGHT };
    return svg("rect", box, svg("title", {}, `From ${clock(point.at)}: ${words}`));
  });
  const last = points.at(-1);
  const legend = lines.map((line) =>
    h(
      "span",
      { class: `key ${line.style}` },
      `${line.name} `,
      h("b", {}, say(last ? line.of(last) : 0)),
    ),
  );
  const peaks = lines.map(
    (line) => `${line.name} up to ${say(Math.max(0, ...points.map(line.of)))}`,
  );
  return h(
    "figure",
    { class: "chart card", "data-key": title },
    h("figcaption", {}, h("b", {}, title), legend),
    h(
      "div",
      { class: "y-axis" },
      [top, top / 2, 0].map((value) => h("span", {}, say(value))),
    ),
    svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": peaks.join(", "),
      },
      svg("path", {
        class: "grid",
        d: `M0 0H${WIDTH}M0 ${HEIGHT / 2}H${WIDTH}M0 ${HEIGHT}H${WIDTH}`,
      }),
      paths,
      tips,
    ),
    h(
      "div",
      { class: "x-axis" },
      [from, from + span / 2, trend.now].map((at) => h("span", {}, clock(at))),
    ),
  );
}

/** Running and waiting have a chart each, as a backlog can be thousands of times what runs.
 * @param {Trend} trend @param {string | undefined} range */
export function charts(trend, range) {
  const ofQuota = trend.quota.map((quota, i) => {
    if (!trend.points.some((point) => point.used[i] || point.nominal[i])) return null;
    /** @param {TrendPoint} point */
    const borrowed = (point) => Math.max(0, (point.used[i] ?? 0) - (point.nominal[i] ?? 0));
    /** @type {Line[]} */
    const lines = [
      { name: "used", style: "used", of: (point) => point.used[i] ?? 0 },
      { name: "quota", style: "quota", of: (point) => point.nominal[i] ?? 0 },
    ];
    if (trend.points.some(borrowed))
      lines.push({ name: "borrowed", style: "borrowed", of: borrowed });
    return chart(quotaName(quota), trend, range, lines, quota.resource);
  });
  return h(
    "div",
    { class: "charts" },
    chart("Jobs that hold quota", trend, range, [
      { name: "now", style: "used", of: (p) => p.reserving },
    ]),
    chart("Jobs that wait", trend, range, [
      { name: "now", style: "waiting", of: (p) => p.pending },
    ]),
    ofQuota,
  );
}

/** @param {import("./visit.js").Visit} visit */
export function rangeChoices(visit) {
  const chosen = visit.query.range ?? "1h";
  return h(
    "nav",
    { class: "choices", "aria-label": "Period" },
    Object.keys(MINUTES).map((range) =>
      h("a", { href: visit.link({ range }), "aria-current": range === chosen && "true" }, range),
    ),
  );
}
