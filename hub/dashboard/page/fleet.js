// The first page: is the fleet well, and how full is it?

import { charts, rangeChoices } from "./chart.js";
import { h } from "./dom.js";
import { age, amount, count, number, sentence } from "./format.js";
import { get, getIfAllowed, withQuery } from "./hub.js";
import {
  badge,
  jobsLink,
  meter,
  muted,
  nothing,
  paged,
  section,
  table,
  toneOf,
  workerLink,
} from "./widgets.js";

/** @param {FleetWorker} worker */
const isReady = (worker) => worker.status === "Ready";
/** Pods and disk are seldom what runs out. @param {Capacity} capacity */
const isOfInterest = ({ resource }) => !["pods", "ephemeral-storage"].includes(resource);

/** @param {FleetWorker} worker */
function trouble(worker) {
  const held = worker.jobs > 0 && [
    " It holds ",
    jobsLink({ worker: worker.name }, count(worker.jobs, "job")),
    ".",
  ];
  return h(
    "p",
    { class: `notice ${toneOf(worker.status)}`, "data-key": worker.name },
    h("b", {}, `Worker ${worker.name} is ${worker.status}, after ${age(worker.since)} away. `),
    sentence(worker.message),
    held,
  );
}

/** @param {FleetWorker[] | undefined} workers @param {Record<string, number> | undefined} counts */
function tiles(workers, counts) {
  /** @param {string} name @param {string} value @param {string} [href] */
  const tile = (name, value, href) =>
    h(href ? "a" : "div", { class: "tile card", href }, muted(name), h("b", {}, value));
  const jobs = Object.entries({
    "Jobs running": "Reserved,Dispatched,Running",
    "Jobs waiting": "Pending,Checking",
    Complete: "Complete",
    Failed: "Failed",
  }).map(([name, state]) => {
    const sum = state.split(",").reduce((total, one) => total + (counts?.[one] ?? 0), 0);
    return counts && tile(name, number(sum), withQuery("#/jobs", { state }));
  });
  const ready = workers && `${workers.filter(isReady).length} of ${workers.length}`;
  return h("div", { class: "tiles" }, ready && tile("Workers ready", ready), jobs);
}

/** @param {FleetWorker[]} workers */
function capacity(workers) {
  /** @type {Map<string, {used: number, total: number}>} */
  const sums = new Map();
  for (const { resource, used, total } of workers
    .filter(isReady)
    .flatMap((w) => w.capacity)
    .filter(isOfInterest)) {
    const sum = sums.get(resource) ?? { used: 0, total: 0 };
    sums.set(resource, { used: sum.used + used.value, total: sum.total + total.value });
  }
  const meters = [...sums].map(([resource, sum]) => {
    /** @param {number} value */
    const of = (value) => ({ value, text: amount(resource, value) });
    return meter(resource, of(sum.used), of(sum.total));
  });
  return (
    meters.length > 0 &&
    section("Capacity of the ready workers", h("div", { class: "card wide-meters" }, meters))
  );
}

/** @param {FleetWorker} worker */
function statusOf(worker) {
  const setting = worker.draining ? "Draining" : worker.cordoned && "Cordoned";
  return [badge(worker.status), " ", setting && badge(setting)];
}

/** @param {FleetWorker} worker */
function useOf(worker) {
  if (!isReady(worker)) return muted(worker.message);
  if (worker.nodes === undefined) return muted("It does not report its nodes.");
  return worker.capacity
    .filter(isOfInterest)
    .map((one) => meter(one.resource, one.used, one.total));
}

/** @param {import("./visit.js").Visit} visit @param {FleetWorker[]} workers @param {Self} self */
function workerList(visit, workers, self) {
  if (workers.length === 0) {
    const text = self.hasManagementCluster ? "jobs run in the management cluster" : "jobs wait";
    return nothing(`There are no workers, so ${text}. To add one:`, "berthctl worker add NAME");
  }
  const troubledFirst = [...workers.filter((one) => !isReady(one)), ...workers.filter(isReady)];
  return paged(visit, troubledFirst, 20, workerTable);
}

/** @param {FleetWorker[]} workers */
function workerTable(workers) {
  /** @param {FleetWorker} worker */
  const labels = (worker) => Object.entries(worker.labels).map((pair) => pair.join("="));
  return table(
    workers,
    [
      ["Worker", (worker) => [workerLink(worker.name), h("small", {}, labels(worker).join(", "))]],
      ["Status", statusOf],
      ["For", (worker) => age(worker.since), "number"],
      ["Nodes", (worker) => worker.nodes ?? "", "number"],
      ["Jobs", (worker) => number(worker.jobs), "number"],
      ["Pods", (worker) => number(worker.pods), "number"],
      ["Use", useOf, "meters"],
    ],
    (worker) => worker.name,
  );
}

/** @param {import("./visit.js").Visit} visit @param {Self} self */
export function showFleet(visit, self) {
  const draw = async () => {
    /** @type {[Overview, Roster | null, Trend | null]} */
    const [{ workers }, roster, trend] = await Promise.all([
      get("overview", { part: "workers" }),
      getIfAllowed("roster", { limit: 0 }),
      getIfAllowed("trends"),
    ]);
    const away = (workers ?? []).filter((one) => !isReady(one) && one.status !== "NotJoined");
    return [
      away.slice(0, 3).map(trouble),
      tiles(workers, roster?.counts),
      workers && capacity(workers),
      section(
        "Workers",
        workers ? workerList(visit, workers, self) : nothing("You may not see the workers."),
      ),
      trend && section("Recent load", rangeChoices(visit), charts(trend, visit.query.range)),
    ];
  };
  visit.begin("Fleet", h("h1", {}, "Fleet"), visit.live(draw));
}
