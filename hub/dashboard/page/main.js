// Signs in, and shows the page that the address names.

import { h, part, patch } from "./dom.js";
import { showFleet } from "./fleet.js";
import { showFlow, showFlows } from "./flows.js";
import { sentence, setHubTime } from "./format.js";
import { get, hasSession, messageOf, signInByCode, signOut, statusOf } from "./hub.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { onKey } from "./keys.js";
import { showQueue, showQueues } from "./queues.js";
import { showSignIn } from "./sign-in.js";
import { Visit } from "./visit.js";
import { nothing } from "./widgets.js";

const THEME = "berth.theme";
const THEMES = ["auto", "light", "dark"];

/** @type {Visit | undefined} */
let current;

/** @param {Visit} visit @param {Self} self */
function route(visit, self) {
  const [page = "", ...names] = visit.path.split("/").filter(Boolean).map(decodeURIComponent);
  const [first = "", second = "", third = ""] = names;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${page}` ? "page" : null;
  }
  /** By the page, and the number of names after it. @type {Record<string, () => void>} */
  const pages = {
    "/0": () => showFleet(visit, self),
    "queues/0": () => showQueues(visit),
    "queues/2": () => showQueue(visit, first, second),
    "jobs/0": () => showJobs(visit),
    "jobs/3": () => showJob(visit, { namespace: first, resource: second, name: third }),
    "flows/0": () => showFlows(visit, self),
    "flows/2": () => showFlow(visit, first, second),
  };
  const lost = () => visit.begin("Not found", nothing("The dashboard has no such page."));
  (pages[`${page}/${names.length}`] ?? lost)();
}

/** @param {Self | null} self */
function showUser(self) {
  patch(part("#user"), self?.user);
  patch(part("#version"), self && `Berth ${self.version}`);
  part("#sign-out").hidden = !self;
}

/** @param {string} why */
function askToSignIn(why = "") {
  signOut();
  current?.end();
  current = new Visit(askToSignIn);
  showUser(null);
  showSignIn(current, why, show);
}

/** Takes the code out of the address, which can then be shared. Gives why it failed, if it did.
 * @param {Visit} visit */
async function useCode(visit) {
  const { code } = visit.query;
  if (!code) return "";
  visit.note({ code: "" });
  return signInByCode(code).then(() => "", messageOf);
}

async function show() {
  current?.end();
  const isFirst = !current;
  const visit = new Visit(askToSignIn);
  current = visit;
  const refusal = await useCode(visit);
  if (!hasSession()) return askToSignIn(refusal);
  try {
    /** @type {Self} */
    const self = await get("self");
    if (visit.signal.aborted) return;
    setHubTime(self.time);
    showUser(self);
    route(visit, self);
    const still = ` You are still signed in as ${self.user}.`;
    if (refusal) visit.root.prepend(h("p", { class: "notice warn" }, sentence(refusal), still));
    if (!isFirst) visit.root.focus({ preventScroll: true });
  } catch (error) {
    if (visit.signal.aborted) return;
    if (statusOf(error) === 401) return askToSignIn(messageOf(error));
    visit.begin("Error", h("p", { class: "notice bad" }, sentence(messageOf(error))));
    await visit.rest(2000);
    if (statusOf(error) >= 0 && !visit.signal.aborted) show();
  }
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem(THEME, theme);
  patch(part("#theme"), `Theme: ${theme}`);
}

setTheme(localStorage.getItem(THEME) ?? "auto");
part("#theme").addEventListener("click", () => {
  setTheme(THEMES[THEMES.indexOf(document.documentElement.dataset.theme ?? "") + 1] ?? "auto");
});
part("#skip").addEventListener("click", () => part("main").focus());
part("#sign-out").addEventListener("click", () => askToSignIn());
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", () => current?.stays() || show());
show();
