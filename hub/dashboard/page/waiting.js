// Why a job waits: what `berthctl explain` prints.

import { h } from "./dom.js";
import { count, number, quotaName, usageText, workerName } from "./format.js";
import { ageOf, badge, jobLink, muted, queueLink, section, table } from "./widgets.js";

const WORKERS_LISTED_MAX = 12;
/** @type {Record<string, string>} */
const FITS = {
  Now: "Has room",
  ByGrowing: "Can grow",
  Soon: "Soon",
  Later: "Not now",
  Never: "Never",
};

/** @param {Explanation["remedies"]} remedies */
function remedyList(remedies) {
  const items = remedies.map(({ text, command }) =>
    h("li", {}, text, command && [": ", h("code", {}, command)]),
  );
  return h("ul", { class: "card remedies" }, items);
}

/** @param {Explanation["quota"]} needs */
function needTable(needs) {
  /** @param {Explanation["quota"][0]} need */
  const verdict = (need) => {
    if (need.unsuitable) return muted(need.unsuitable);
    return need.short === "0" ? badge("Now", "Enough") : badge("Pending", `${need.short} short`);
  };
  return table(needs, [
    ["Resource", quotaName],
    ["Needs", (need) => need.needed, "number"],
    ["Free", (need) => need.free, "number"],
    ["Limit", (need) => need.limit, "number"],
    ["Verdict", verdict],
  ]);
}

/** @param {Explanation} why */
function holderTables(why) {
  const byQueue = table(why.heldByQueues, [
    ["Queue", (share) => queueLink(share.queue)],
    ["Jobs", (share) => number(share.jobs), "number"],
    ["Holds", (share) => usageText(share.usage)],
    ["Borrowed", (share) => usageText(share.borrowed)],
  ]);
  const byJob = table(why.heldByJobs, [
    ["Job", (holder) => jobLink(holder.job)],
    ["Priority", (holder) => number(holder.priority), "number"],
    ["For", (holder) => ageOf(holder.since), "number"],
    ["Holds", (holder) => usageText(holder.usage)],
  ]);
  return [why.heldByQueues.length > 1 && byQueue, byJob];
}

/** @param {Explanation} why */
function aheadTable(why) {
  const more = (why.position?.inClusterQueue ?? 0) - why.ahead.length;
  const named = table(why.ahead, [
    ["Job", (one) => jobLink(one.job)],
    ["Priority", (one) => number(one.priority), "number"],
  ]);
  return [named, more > 0 && h("p", { class: "muted" }, `And ${count(more, "other")}.`)];
}

/** @param {Explanation["workers"]} workers */
function workerTable(workers) {
  const nearestFirst = Object.keys(FITS).flatMap((fit) => workers.filter((one) => one.fit === fit));
  const more = workers.length - WORKERS_LISTED_MAX;
  const listed = table(nearestFirst.slice(0, WORKERS_LISTED_MAX), [
    ["Worker", (worker) => workerName(worker.name), "word"],
    ["Fit", (worker) => badge(worker.fit, FITS[worker.fit])],
    ["Why", (worker) => worker.message],
  ]);
  return [listed, more > 0 && h("p", { class: "muted" }, `And ${count(more, "other")}.`)];
}

/** @param {Explanation} why */
export function whyItWaits(why) {
  return [
    why.remedies.length > 0 && section("What would let it start", remedyList(why.remedies)),
    h(
      "div",
      { class: "columns" },
      why.quota.length > 0 && section("Quota", needTable(why.quota)),
      why.workers.length > 0 && section("Workers", workerTable(why.workers)),
      why.heldByJobs.length > 0 && section("Who holds that quota", holderTables(why)),
      why.ahead.length > 0 && section("Ahead of it", aheadTable(why)),
    ),
  ];
}
