// A flow's steps as boxes, each to the right of all that it waits for.

import { h, svg } from "./dom.js";
import { workerName } from "./format.js";
import { jobAddress, toneOf } from "./widgets.js";

const BOX = { width: 190, height: 56 };
const GAP = { x: 64, y: 22 };
const LETTERS_MAX = 22;

/** @param {FlowStep} step */
export const needsOf = (step) => step.dependsOn?.targets ?? [];

/** Undefined until the step has a job. @param {Flow} flow @param {FlowStep} step */
export function recordOf(flow, step) {
  return flow.status?.jobStatusList?.find(
    ({ name }) => name === `${flow.metadata.name}-${step.name}`,
  );
}

/** @param {Flow} flow @param {string} name */
export const addressOfJob = (flow, name) =>
  jobAddress({ namespace: flow.metadata.namespace, resource: "vcjobs", name });

/**
 * Each step's top left corner. A step takes the first row, from that of what it needs, in which no
 * arrow passes, so that no arrow runs behind a box.
 * @param {FlowStep[]} steps
 */
function layOut(steps) {
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @param {string} name @returns {number} */
  const columnOf = (name) => {
    if (!columns.has(name)) {
      columns.set(name, 0);
      const needs = steps.filter((step) => step.name === name).flatMap(needsOf);
      columns.set(name, Math.max(-1, ...needs.map(columnOf)) + 1);
    }
    return columns.get(name) ?? 0;
  };
  /** The first column that is free, by row. @type {number[]} */
  const freeFrom = [];
  /** @type {Map<string, {x: number, y: number, row: number}>} */
  const places = new Map();
  for (const step of [...steps].sort((a, b) => columnOf(a.name) - columnOf(b.name))) {
    const column = columnOf(step.name);
    const rows = needsOf(step).map((need) => places.get(need)?.row ?? 0);
    let row = rows.length > 0 ? Math.min(...rows) : 0;
    while ((freeFrom[row] ?? 0) > column) row++;
    const followers = steps.filter((other) => needsOf(other).includes(step.name));
    freeFrom[row] = Math.max(column + 1, ...followers.map((other) => columnOf(other.name)));
    places.set(step.name, { x: column * (BOX.width + GAP.x), y: row * (BOX.height + GAP.y), row });
  }
  return places;
}

/** @param {{x: number, y: number}} from @param {{x: number, y: number}} to */
function arrow(from, to) {
  const [start, end] = [from.y + BOX.height / 2, to.y + BOX.height / 2];
  const bend = to.x - GAP.x / 2;
  const line = `M${from.x + BOX.width} ${start}H${to.x - GAP.x}C${bend} ${start} ${bend} ${end} ${to.x - 8} ${end}`;
  return svg("path", { class: "arrow", d: `${line}h6m-6 -4l6 4l-6 4` });
}

/** @param {string} text */
const clipped = (text) => (text.length > LETTERS_MAX ? `${text.slice(0, LETTERS_MAX - 1)}…` : text);

/** @param {Flow} flow @param {FlowStep} step @param {{x: number, y: number}} place */
function box(flow, step, { x, y }) {
  const record = recordOf(flow, step);
  const words = record
    ? `${record.state}${record.worker ? ` on ${workerName(record.worker)}` : ""}`
    : "Not started";
  return svg(
    record ? "a" : "g",
    {
      class: `step ${toneOf(record?.state ?? "NotStarted")}`,
      href: record && addressOfJob(flow, record.name),
      "data-key": step.name,
    },
    svg("title", {}, `${step.name}: ${words}`),
    svg("rect", { x, y, ...BOX, rx: 8 }),
    svg("text", { x: x + 14, y: y + 24, class: "name" }, clipped(step.name)),
    svg("text", { x: x + 14, y: y + 43 }, clipped(words)),
  );
}

/** @param {Flow} flow */
export function graph(flow) {
  const steps = flow.spec.flows;
  const places = layOut(steps);
  /** @param {string} name */
  const at = (name) => places.get(name) ?? { x: 0, y: 0 };
  const width = Math.max(0, ...steps.map((step) => at(step.name).x)) + BOX.width + 8;
  const height = Math.max(0, ...steps.map((step) => at(step.name).y)) + BOX.height + 8;
  return h(
    "div",
    { class: "graph card" },
    svg(
      "svg",
      { width, height, viewBox: `-4 -4 ${width} ${height}` },
      steps.flatMap((step) => needsOf(step).map((need) => arrow(at(need), at(step.name)))),
      steps.map((step) => box(flow, step, at(step.name))),
    ),
  );
}
