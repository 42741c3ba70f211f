// One job's page.

import { h } from "./dom.js";
import { number, sentence } from "./format.js";
import { get, messageOf, pathOf, statusOf } from "./hub.js";
import { LogPane } from "./log.js";
import { timeline } from "./timeline.js";
import { whyItWaits } from "./waiting.js";
import {
  ageOf,
  badge,
  facts,
  jobsLink,
  muted,
  queueLink,
  section,
  table,
  toneOf,
  workerLink,
} from "./widgets.js";

const PODS_LISTED_MAX = 20;
// Each look at the pods is a call to the worker's API server.
const PODS_EVERY_MS = 3000;

/** @param {Explanation} job @param {string} namespace */
function summary(job, namespace) {
  const { position, priority, priorityClass, localQueue } = job;
  const tone = job.state === "Running" ? "warn" : toneOf(job.state);
  return [
    facts({
      State: badge(job.state),
      Namespace: jobsLink({ namespace }, namespace),
      LocalQueue: localQueue && jobsLink({ namespace, queue: localQueue }, localQueue),
      [job.queue?.kind ?? "Queue"]: job.queue && queueLink(job.queue),
      Place: position && `${number(position.inClusterQueue + 1)} of ${number(job.pending ?? 0)}`,
      Priority: priority !== undefined && [
        number(priority),
        priorityClass && muted(` ${priorityClass}`),
      ],
      Worker: workerLink(job.worker ?? ""),
      Age: ageOf(job.creationTimestamp),
    }),
    job.reason && h("p", { class: `notice ${tone}` }, sentence(job.reason)),
  ];
}

/** @param {Pods} pods */
function podTable({ items, truncated }) {
  /** @param {Pod} pod */
  const isWell = (pod) => ["Running", "Succeeded"].includes(pod.status);
  const shown = [...items.filter((pod) => !isWell(pod)), ...items.filter(isWell)].slice(
    0,
    PODS_LISTED_MAX,
  );
  /** @param {Pod} pod */
  const readiness = (pod) => {
    const main = pod.containers.filter((one) => !one.init);
    return `${main.filter((one) => one.ready).length}/${main.length}`;
  };
  const more = items.length - shown.length;
  return [
    table(
      shown,
      [
        ["Pod", (pod) => pod.name],
        ["Status", (pod) => badge(pod.status.replace(/^Init:\d.*/, "Pending"), pod.status)],
        ["Ready", readiness, "number"],
        ["Restarts", (pod) => pod.containers.reduce((sum, one) => sum + one.restarts, 0), "number"],
        ["Age", (pod) => ageOf(pod.creationTimestamp), "number"],
        ["Node", (pod) => pod.node],
      ],
      (pod) => pod.name,
    ),
    more > 0 && h("p", { class: "muted" }, `And ${truncated ? "over " : ""}${number(more)} more.`),
  ];
}

/** @param {Pods["warnings"]} warnings */
function warningTable(warnings) {
  return table(warnings, [
    ["Reason", (warning) => badge("Failed", warning.reason)],
    ["Object", (warning) => warning.object, "word"],
    [
      "Message",
      ({ message, count }) => [message, count > 1 && muted(` ×${number(count)}`)],
      "rest",
    ],
  ]);
}

/** @param {import("./visit.js").Visit} visit @param {JobName} job */
export function showJob(visit, { namespace, resource, name }) {
  const path = pathOf(resource, name);
  const log = new LogPane(visit, path, namespace);
  const drawJob = async () => {
    /** @type {[Explanation, JobHistory]} */
    const [job, history] = await Promise.all([
      get(`${path}/explanation`, { namespace }),
      get(`${path}/history`, { namespace }),
    ]);
    return [summary(job, namespace), whyItWaits(job), section("Timeline", timeline(job, history))];
  };
  const drawPods = async () => {
    try {
      /** @type {Pods} */
      const pods = await get(`${path}/pods`, { namespace });
      log.offer(pods.items);
      return [
        pods.warnings.length > 0 &&
          section("Warnings from the worker", warningTable(pods.warnings)),
        section(
          "Pods",
          pods.items.length > 0
            ? podTable(pods)
            : muted(sentence(`there are none${pods.message ? `: ${pods.message}` : ""}`)),
        ),
      ];
    } catch (error) {
      // A worker out of reach is no outage of the page.
      if ([403, 503].includes(statusOf(error)))
        return section("Pods", muted(sentence(`they cannot be shown: ${messageOf(error)}`)));
      if (statusOf(error) === 404) return null;
      throw error;
    }
  };
  const hasPods = resource !== "workloads";
  visit.begin(
    name,
    h("h1", {}, name, " ", muted(resource.replace(/s$/, ""))),
    visit.live(drawJob),
    hasPods && visit.live(drawPods, PODS_EVERY_MS),
    log.element,
  );
}
