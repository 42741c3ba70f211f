// The quota tree, and the page of one of its queues or cohorts.

import { charts, rangeChoices } from "./chart.js";
import { h } from "./dom.js";
import { number, quotaName, sentence, usageText } from "./format.js";
import { get, HubError } from "./hub.js";
import {
  badge,
  facts,
  filters,
  jobsLink,
  meter,
  muted,
  nothing,
  paged,
  queueLink,
  section,
  table,
} from "./widgets.js";

const PAGE_SIZE = 100;
const INDENTS_MAX = 8;

/** @param {import("./visit.js").Visit} visit @param {QueueName} [only] */
async function loadQueues(visit, only) {
  /** @type {Overview} */
  const { queues } = await get("overview", {
    part: "queues",
    namespace: visit.query.namespace,
    ...only,
  });
  if (!queues) throw new HubError(403, "you may not list ClusterQueues");
  return queues;
}

/** @param {QuotaNode} queue */
function metersOf(queue) {
  return queue.quota.map((quota) => {
    const { used, nominal, borrowed } = quota;
    const remark =
      borrowed.value > 0 && h("span", { class: "borrows" }, ` (${borrowed.text} borrowed)`);
    return meter(quotaName(quota), used, nominal, remark);
  });
}

/** @param {QuotaNode} queue @param {number} jobs @param {string} state */
function headcount(queue, jobs, state) {
  const isListable = jobs > 0 && !queue.hasChildren;
  return isListable ? jobsLink({ queue: queue.name, state }, number(jobs)) : number(jobs);
}

/** @param {QuotaNode} queue */
const waiting = (queue) => headcount(queue, queue.pending, "Pending");
/** @param {QuotaNode} queue */
const holding = (queue) =>
  headcount(queue, queue.reserving, "Checking,Reserved,Dispatched,Running,Stopping");

/** @param {QuotaNode[]} queues @param {number} topDepth */
function tree(queues, topDepth) {
  /** @param {QuotaNode} queue */
  const nameOf = (queue) => {
    const depth = Math.min(queue.depth - topDepth, INDENTS_MAX);
    const indents = Array.from({ length: depth }, () => h("span", { class: "indent" }));
    return h(
      "div",
      { class: "branch" },
      indents,
      h("div", {}, queueLink(queue), h("small", {}, queue.kind)),
    );
  };
  return table(
    queues,
    [
      ["Queue", nameOf],
      ["Status", (queue) => [badge(queue.status), queue.message && h("small", {}, queue.message)]],
      ["Waiting", waiting, "number"],
      ["Holding quota", holding, "number"],
      ["Use of its quota", metersOf, "meters"],
    ],
    (queue) => `${queue.kind}/${queue.name}`,
  );
}

/** Those that match, each with the cohorts above it. @param {QuotaNode[]} queues @param {string} search */
function matching(queues, search) {
  let wantedAbove = 0;
  const kept = [...queues].reverse().filter((queue) => {
    const isWanted = queue.name.includes(search.toLowerCase()) || queue.depth < wantedAbove;
    if (isWanted) wantedAbove = queue.depth;
    return isWanted;
  });
  return kept.reverse();
}

/** @param {import("./visit.js").Visit} visit @param {QuotaNode[]} queues @param {number} topDepth */
function pagedTree(visit, queues, topDepth) {
  return paged(visit, queues, PAGE_SIZE, (page) => tree(page, topDepth));
}

/** @param {import("./visit.js").Visit} visit */
export function showQueues(visit) {
  const list = visit.live(async () => {
    const queues = await loadQueues(visit);
    if (queues.length === 0)
      return nothing(
        "There are no queues yet. To make some:",
        "berthctl apply -f docs/examples/queue.yaml",
      );
    const found = matching(queues, visit.query.search ?? "");
    return found.length === 0
      ? nothing("No queue has that in its name.")
      : pagedTree(visit, found, 0);
  });
  visit.begin("Queues", h("h1", {}, "Queues"), filters(visit, { search: "Name" }), list);
}

/** @param {QuotaNode["localQueues"]} locals */
function localTable(locals) {
  return table(
    locals,
    [
      [
        "LocalQueue",
        ({ namespace, name }) => jobsLink({ namespace, queue: name }, `${namespace}/${name}`),
      ],
      ["Status", (local) => badge(local.stopped ? "Stopped" : "Active")],
      ["Waiting", (local) => number(local.pending), "number"],
      ["Holding quota", (local) => number(local.reserving), "number"],
      ["Use", (local) => usageText(local.usage)],
    ],
    (local) => `${local.namespace}/${local.name}`,
  );
}

/** @param {import("./visit.js").Visit} visit @param {string} kind @param {string} name */
export function showQueue(visit, kind, name) {
  const draw = async () => {
    /** @type {[QuotaNode[], Trend]} */
    const [[queue, ...below], trend] = await Promise.all([
      loadQueues(visit, { kind, name }),
      get("trends", { kind, name }),
    ]);
    if (!queue) throw new HubError(404, `there is no ${kind} "${name}"`);
    return [
      facts({
        Status: badge(queue.status),
        Within: queue.parent && queueLink(queue.parent),
        Waiting: waiting(queue),
        "Holding quota": holding(queue),
      }),
      queue.message && h("p", { class: "notice warn" }, sentence(queue.message)),
      queue.quota.length > 0 &&
        section("Use of its quota", h("div", { class: "card wide-meters" }, metersOf(queue))),
      section("Recent history", rangeChoices(visit), charts(trend, visit.query.range)),
      below.length > 0 && section("Queues within it", pagedTree(visit, below, queue.depth + 1)),
      queue.localQueues.length > 0 && section("LocalQueues", localTable(queue.localQueues)),
    ];
  };
  visit.begin(name, h("h1", {}, name, " ", muted(kind)), visit.live(draw));
}
