// A job's life: a lane for its time in the queue, and one for each worker that it was sent to.

import { h, svg } from "./dom.js";
import { clock, duration, now, workerName } from "./format.js";
import { badge, table, toneOf } from "./widgets.js";

/** @typedef {{lane: string, from: number, to: number, tone: string, words: string}} Stretch */

const QUEUE = "in the queue";

/** @param {Explanation} job @param {JobHistory} history @returns {Stretch[]} */
function stretchesOf(job, { attempts, events }) {
  const hasEnded = ["Complete", "Failed"].includes(job.state);
  const times = [
    job.creationTimestamp,
    ...events.map((e) => e.time),
    ...attempts.map((a) => a.startTime),
  ];
  const end = Math.max(hasEnded ? 0 : now(), ...times.map(Date.parse));
  /** @type {Stretch[]} */
  const stretches = [];
  // The hub keeps the latest attempts only.
  let waitedFrom = (attempts[0]?.number ?? 1) === 1 ? Date.parse(job.creationTimestamp) : Infinity;
  /** @param {number} to */
  const wait = (to) =>
    stretches.push({ lane: QUEUE, from: waitedFrom, to, tone: "warn", words: "Waited" });
  for (const attempt of attempts) {
    const from = Date.parse(attempt.startTime);
    const to = Math.max(from, Math.min(attempt.endTime ? Date.parse(attempt.endTime) : end, end));
    const isLast = attempt === attempts.at(-1);
    const tone = isLast && hasEnded ? toneOf(job.state) : attempt.endTime ? "idle" : "busy";
    if (waitedFrom < from) wait(from);
    const words = `Attempt ${attempt.number}${attempt.note ? ` (${attempt.note})` : ""}`;
    stretches.push({ lane: workerName(attempt.worker) || "holding quota", from, to, tone, words });
    waitedFrom = isLast && hasEnded ? Infinity : to;
  }
  if (waitedFrom < end || attempts.length === 0) wait(end);
  return stretches;
}

/** @param {Stretch[]} stretches */
function lanes(stretches) {
  const from = Math.min(...stretches.map((one) => one.from));
  const span = Math.max(...stretches.map((one) => one.to - from), 1000);
  /** @param {Stretch} one */
  const bar = (one) => {
    const width = Math.max((100 * (one.to - one.from)) / span, 0.4);
    const x = Math.min((100 * (one.from - from)) / span, 100 - width);
    const tip = svg(
      "title",
      {},
      `${one.words}: ${duration(one.to - one.from)}, from ${clock(one.from)}`,
    );
    return svg(
      "rect",
      { class: one.tone, x: `${x}%`, width: `${width}%`, height: "100%", rx: 3 },
      tip,
    );
  };
  const rows = [...new Set([QUEUE, ...stretches.map((one) => one.lane)])].flatMap((lane) => {
    const own = stretches.filter((one) => one.lane === lane);
    const total = duration(own.reduce((sum, one) => sum + one.to - one.from, 0));
    return [
      h("span", { class: "lane" }, lane),
      svg("svg", { "aria-hidden": "true" }, own.map(bar)),
      h("span", { class: "muted" }, total),
    ];
  });
  const ticks = [from, from + span / 2, from + span].map((at) => h("span", {}, clock(at)));
  return h("div", { class: "timeline card" }, rows, h("div", { class: "x-axis" }, ticks));
}

/** @param {Explanation} job @param {JobHistory} history */
export function timeline(job, history) {
  const events = table(history.events, [
    ["Time", (event) => h("time", { datetime: event.time }, clock(Date.parse(event.time))), "word"],
    ["Event", (event) => badge(event.type === "Warning" ? "Pending" : "Normal", event.reason)],
    ["Message", (event) => event.message, "rest"],
  ]);
  return [lanes(stretchesOf(job, history)), history.events.length > 0 && events];
}
