// The list of jobs, newest first. The hub filters and pages it.

import { h } from "./dom.js";
import { number } from "./format.js";
import { get } from "./hub.js";
import {
  ageOf,
  badge,
  filters,
  jobAddress,
  muted,
  nothing,
  pager,
  table,
  workerLink,
} from "./widgets.js";

const PAGE_SIZE = 50;
const ALWAYS_OFFERED = ["Pending", "Running", "Complete", "Failed"];
const LABELS = {
  search: "Name",
  namespace: "Namespace",
  queue: "Queue",
  worker: "Worker",
  kind: "Kind",
};

/** The hub searches names a stretch at a time, so a page may take several calls.
 * @param {import("./visit.js").Visit} visit */
async function loadPage(visit) {
  const { search, namespace, queue, worker, kind, state, page } = visit.query;
  const filter = { search, namespace, queue, worker, kind, state };
  const address = visit.link({});
  const isWanted = () => !visit.signal.aborted && visit.link({}) === address;
  /** @type {Roster} */
  let roster = { items: [], continue: page };
  do {
    const limit = PAGE_SIZE - roster.items.length;
    /** @type {Roster} */
    const more = await get("roster", { ...filter, limit, continue: roster.continue });
    roster = { ...more, items: [...roster.items, ...more.items] };
  } while (roster.continue && roster.items.length < PAGE_SIZE && isWanted());
  return roster;
}

/** @param {import("./visit.js").Visit} visit @param {Roster["counts"]} counts */
function stateChoices(visit, counts) {
  const chosen = (visit.query.state ?? "").split(",");
  /** @param {string} state @param {number | undefined} jobs */
  const choice = (state, jobs) =>
    h(
      "a",
      {
        href: visit.link({ state, page: "" }),
        "aria-current": chosen.includes(state) && "true",
        "data-key": state,
      },
      state || "All",
      jobs !== undefined && [" ", h("b", {}, number(jobs))],
    );
  const states = [
    ...new Set([...Object.keys(counts ?? {}).filter((one) => counts?.[one]), ...chosen]),
  ];
  const offered = [...new Set([...ALWAYS_OFFERED, ...states])].filter(Boolean);
  return h(
    "nav",
    { class: "choices", "aria-label": "State" },
    choice("", counts && Object.values(counts).reduce((sum, jobs) => sum + jobs, 0)),
    offered.map((state) => choice(state, counts?.[state])),
  );
}

/** @param {RosterRow[]} jobs */
function jobTable(jobs) {
  return table(
    jobs,
    [
      [
        "Name",
        (job) => [
          h("a", { href: jobAddress(job) }, job.name),
          job.kind !== "Job" && muted(` ${job.kind}`),
        ],
        "name",
      ],
      ["Namespace", (job) => job.namespace, "word"],
      ["Queue", (job) => job.queue, "word"],
      ["State", (job) => badge(job.state)],
      ["Worker", (job) => workerLink(job.worker), "word"],
      ["Pods", (job) => number(job.pods), "number"],
      ["Priority", (job) => number(job.priority), "number"],
      ["Age", (job) => ageOf(job.creationTimestamp), "number"],
      ["Reason", (job) => h("span", { title: job.reason }, job.reason), "clipped"],
    ],
    jobAddress,
  );
}

/** @param {import("./visit.js").Visit} visit */
export function showJobs(visit) {
  const list = visit.live(async () => {
    const roster = await loadPage(visit);
    const none = Object.values(visit.query).some(Boolean)
      ? nothing("No job matches.")
      : nothing(
          "There are no jobs yet. To run one:",
          "berthctl run hello --image busybox -- echo hello",
        );
    return [
      stateChoices(visit, roster.counts),
      roster.items.length > 0 ? jobTable(roster.items) : none,
      pager(visit, roster.continue),
    ];
  });
  visit.begin("Jobs", h("h1", {}, "Jobs"), filters(visit, LABELS), list);
}
