// The small parts that several pages use.

import { h, svg } from "./dom.js";
import { age, workerName } from "./format.js";
import { pathOf, withQuery } from "./hub.js";

const TONES = {
  good: "Ready Active Complete Completed Succeeded Now",
  busy: "Running Dispatched Reserved Checking Completing ContainerCreating PodInitializing ByGrowing",
  warn: "Pending Stopping Terminating Restarting Aborting Cordoned Draining Disconnected Soon Later",
  idle: "Suspended Stopped Closed NotJoined NotStarted Deleted Normal",
};

/** A word that is not known is some failure's. @param {string} word */
export function toneOf(word) {
  return Object.entries(TONES).find(([, words]) => words.split(" ").includes(word))?.[0] ?? "bad";
}

/** @param {string} word @param {string} text */
export const badge = (word, text = word) => h("span", { class: `badge ${toneOf(word)}` }, text);

/** @param {Content[]} content */
export const muted = (...content) => h("span", { class: "muted" }, ...content);

/** @param {string} time */
export const ageOf = (time) => h("time", { datetime: time, title: time }, age(time));

/** @param {string} title @param {Content[]} content */
export function section(title, ...content) {
  return h("section", { "data-key": title }, h("h2", {}, title), ...content);
}

/** @param {string} text @param {string} [command] */
export function nothing(text, command) {
  return h("div", { class: "nothing" }, h("p", {}, text), command && h("code", {}, command));
}

/** Leaves out the facts that are empty. @param {Record<string, Content>} all */
export function facts(all) {
  const given = Object.entries(all).filter(([, value]) => value || value === 0);
  return h(
    "dl",
    { class: "facts" },
    given.map(([name, value]) =>
      h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value)),
    ),
  );
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[heading: string, cell: (row: Row) => Content, style?: string][]} columns
 * @param {(row: Row) => string} [keyOf]
 */
export function table(rows, columns, keyOf) {
  const head = columns.map(([heading, , style]) =>
    h("th", { scope: "col", class: style }, heading),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      { "data-key": keyOf?.(row) },
      columns.map(([, cell, style]) => h("td", { class: style }, cell(row))),
    ),
  );
  return h(
    "div",
    { class: "table" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/**
 * A bar of how much of `total` is used. What lies beyond that is drawn as borrowed.
 * @param {string} name @param {Amount} used @param {Amount} total @param {Content} [remark]
 */
export function meter(name, used, total, remark) {
  /** @param {number} value */
  const width = (value) => `${(100 * value) / (Math.max(used.value, total.value) || 1)}%`;
  return h(
    "div",
    { class: "meter", "data-key": name },
    h("span", { class: "muted", title: name }, name),
    svg(
      "svg",
      { "aria-hidden": "true" },
      svg("rect", {
        class: "borrowed",
        height: "100%",
        width: used.value > total.value ? "100%" : 0,
      }),
      svg("rect", {
        class: "used",
        height: "100%",
        width: width(Math.min(used.value, total.value)),
      }),
    ),
    h("span", {}, used.text, muted(` / ${total.text}`), remark),
  );
}

/** @param {import("./hub.js").Query} filter @param {Content} content */
export const jobsLink = (filter, content) => h("a", { href: withQuery("#/jobs", filter) }, content);

/** @param {string} worker */
export const workerLink = (worker) => worker && jobsLink({ worker }, workerName(worker));

/** @param {QueueName} queue */
export const queueLink = ({ kind, name }) =>
  h("a", { href: `#/queues/${pathOf(kind, name)}` }, name);

/** @param {JobName} job */
export const jobAddress = (job) => `#/jobs/${pathOf(job.namespace, job.resource, job.name)}`;

/** @param {JobName | undefined} job */
export function jobLink(job) {
  if (!job) return muted("not yours to see");
  return h("a", { href: jobAddress(job) }, `${job.namespace}/${job.name}`);
}

/**
 * Text boxes whose values are in the page's address.
 * @param {import("./visit.js").Visit} visit @param {Record<string, string>} labels By parameter.
 */
export function filters(visit, labels) {
  let timer = 0;
  const boxes = Object.entries(labels).map(([name, label]) => {
    const box = h("input", { type: "search", name, autocomplete: "off", spellcheck: "false" });
    box.value = visit.query[name] ?? "";
    box.addEventListener("input", () => {
      visit.note({ [name]: box.value.trim(), page: "" });
      clearTimeout(timer);
      timer = setTimeout(() => visit.refresh(), 200);
    });
    return h("label", {}, label, box);
  });
  return h("div", { class: "filters", role: "search" }, boxes);
}

/** @param {import("./visit.js").Visit} visit @param {string | undefined} next */
export function pager(visit, next) {
  const { page } = visit.query;
  if (!page && !next) return null;
  return h(
    "nav",
    { class: "choices", "aria-label": "Pages of the list" },
    page && h("a", { href: visit.link({ page: "" }), "data-key": "first" }, "← First page"),
    next && h("a", { href: visit.link({ page: next }), "data-key": "next" }, "Next page →"),
  );
}

/**
 * One page of a list that the hub sends whole.
 * @template Row
 * @param {import("./visit.js").Visit} visit @param {Row[]} rows @param {number} size
 * @param {(rows: Row[]) => Content} draw
 */
export function paged(visit, rows, size, draw) {
  const first = Number(visit.query.page) || 0;
  const end = first + size;
  return [draw(rows.slice(first, end)), pager(visit, end < rows.length ? String(end) : "")];
}
