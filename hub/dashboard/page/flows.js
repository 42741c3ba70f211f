// The list of JobFlows, and the page of one.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { addressOfJob, graph, needsOf, recordOf } from "./graph.js";
import { get, pathOf } from "./hub.js";
import {
  ageOf,
  badge,
  facts,
  filters,
  muted,
  nothing,
  pager,
  section,
  table,
  toneOf,
  workerLink,
} from "./widgets.js";

/** @param {Flow} flow */
const stateOf = (flow) => flow.metadata.annotations["berth.dev/state"] ?? "Pending";
/** @param {Flow} flow */
const reasonOf = (flow) => flow.metadata.annotations["berth.dev/reason"] ?? "";
/** @param {Flow} flow */
const addressOf = ({ metadata }) => `#/flows/${pathOf(metadata.namespace, metadata.name)}`;

/** @param {Flow} flow */
function progressOf(flow) {
  const completed = (flow.status?.jobStatusList ?? []).filter((one) => one.state === "Completed");
  return `${completed.length} of ${flow.spec.flows.length}`;
}

/** @param {import("./visit.js").Visit} visit @param {Self} self */
export function showFlows(visit, self) {
  visit.note({ namespace: visit.query.namespace ?? self.namespaces?.[0] ?? "" });
  const list = visit.live(async () => {
    const { namespace, page } = visit.query;
    /** @type {FlowList} */
    const flows = await get("jobflows", { namespace, limit: 50, continue: page });
    if (flows.items.length === 0 && !page) {
      return namespace
        ? nothing("That namespace has no flows.")
        : nothing(
            "There are no flows yet. To run one:",
            "berthctl apply -f docs/examples/volcano/",
          );
    }
    const rows = table(
      flows.items,
      [
        ["Name", (flow) => h("a", { href: addressOf(flow) }, flow.metadata.name), "name"],
        ["Namespace", (flow) => flow.metadata.namespace, "word"],
        ["State", (flow) => badge(stateOf(flow))],
        ["Steps done", progressOf, "number"],
        ["Age", (flow) => ageOf(flow.metadata.creationTimestamp), "number"],
        ["Reason", reasonOf, "clipped"],
      ],
      addressOf,
    );
    return [rows, pager(visit, flows.metadata.continue)];
  });
  visit.begin("Flows", h("h1", {}, "Flows"), filters(visit, { namespace: "Namespace" }), list);
}

/** @param {Flow} flow */
function stepTable(flow) {
  const steps = flow.spec.flows.map((step) => ({ step, job: recordOf(flow, step) }));
  return table(
    steps,
    [
      ["Step", ({ step }) => step.name],
      ["State", ({ job }) => (job ? badge(job.state) : badge("NotStarted", "Not started"))],
      ["Job", ({ job }) => job && h("a", { href: addressOfJob(flow, job.name) }, job.name)],
      ["Worker", ({ job }) => workerLink(job?.worker ?? "")],
      ["Waits for", ({ step }) => needsOf(step).join(", ")],
    ],
    ({ step }) => step.name,
  );
}

/** @param {import("./visit.js").Visit} visit @param {string} namespace @param {string} name */
export function showFlow(visit, namespace, name) {
  const draw = async () => {
    /** @type {Flow} */
    const flow = await get(pathOf("jobflows", name), { namespace });
    return [
      facts({
        State: badge(stateOf(flow)),
        Namespace: namespace,
        "Steps done": progressOf(flow),
        Age: ageOf(flow.metadata.creationTimestamp),
      }),
      reasonOf(flow) &&
        h("p", { class: `notice ${toneOf(stateOf(flow))}` }, sentence(reasonOf(flow))),
      section("Graph", graph(flow)),
      section("Steps", stepTable(flow)),
    ];
  };
  visit.begin(name, h("h1", {}, name, " ", muted("JobFlow")), visit.live(draw));
}
