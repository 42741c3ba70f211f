// The live log of one container of a job.

import { h, patch } from "./dom.js";
import { number, sentence } from "./format.js";
import { messageOf, statusOf, stream } from "./hub.js";

const LINES_MAX = 2000;
const LINE_LENGTH_MAX = 4000;
const ESCAPE = String.fromCharCode(27);
const TERMINAL_CODES = new RegExp(`${ESCAPE}\\[[0-9;?]*[A-Za-z]`, "g");

/** As a terminal would leave it: a progress bar shows its last state. @param {string} line */
function readable(line) {
  const shown = line.replace(/\r+$/, "").split("\r").at(-1) ?? "";
  const plain = shown.replace(TERMINAL_CODES, "");
  return plain.length > LINE_LENGTH_MAX ? `${plain.slice(0, LINE_LENGTH_MAX)}…` : plain;
}

export class LogPane {
  #choice = h("select", { name: "log" });
  #state = h("span", { class: "muted", role: "status" });
  #text = h("pre", { class: "log", tabindex: 0, role: "region", "aria-label": "Log" });
  #unfinished = "";
  #reading = new AbortController();
  #source = "";
  #hasEnded = false;
  /** @type {Pod[]} */
  #pods = [];
  #visit;
  #path;
  #namespace;

  element = h(
    "section",
    { hidden: true },
    h("h2", {}, "Log"),
    h("div", { class: "filters" }, h("label", {}, "Container", this.#choice), this.#state),
    this.#text,
  );

  /** @param {import("./visit.js").Visit} visit @param {string} path The job's. @param {string} namespace */
  constructor(visit, path, namespace) {
    this.#visit = visit;
    this.#path = path;
    this.#namespace = namespace;
    this.#choice.addEventListener("change", () => {
      visit.note({ log: this.#choice.value });
      this.offer(this.#pods);
    });
    visit.signal.addEventListener("abort", () => this.#reading.abort());
    // A browser has six connections to the hub for all its tabs, so a hidden one gives its own up.
    const onVisibility = () => (document.hidden ? this.#stop() : this.offer(this.#pods));
    document.addEventListener("visibilitychange", onVisibility, { signal: visit.signal });
  }

  /** With no pods, what has been read stays. @param {Pod[]} pods */
  offer(pods) {
    this.#pods = pods;
    const all = pods.flatMap((pod) =>
      pod.containers.map((container) => ({
        pod,
        container,
        name: `${pod.name}/${container.name}`,
      })),
    );
    const usual = all.filter(({ pod, container }) => container.name === pod.defaultContainer);
    const running = usual.find(({ container }) => container.state === "Running");
    const shown = all.find(({ name }) => name === this.#choice.value);
    // A failed pod's last words stay until another pod has something to say.
    const isSpent = shown?.pod.phase === "Failed" || shown?.container.state === "Waiting";
    const chosen =
      all.find(({ name }) => name === this.#visit.query.log) ??
      (isSpent ? running : undefined) ??
      shown ??
      running ??
      usual.filter(({ container }) => container.state === "Ended").at(-1) ??
      usual.at(-1);
    if (!chosen || document.hidden || this.#visit.signal.aborted) return;
    patch(
      this.#choice,
      all.map(({ name }) => h("option", { "data-key": name }, name)),
    );
    this.#choice.value = chosen.name;
    this.element.hidden = false;
    const { pod, container } = chosen;
    const hasRun = container.state !== "Waiting" || container.restarts > 0;
    const source = `${chosen.name} ${hasRun} ${container.restarts}`;
    // A stream may end cleanly though its container runs on.
    const wasCutShort = this.#hasEnded && container.state === "Running";
    if (source === this.#source && !wasCutShort) return;
    if (source !== this.#source) this.#clear();
    this.#stop();
    this.#source = source;
    if (hasRun) this.#follow(pod.name, container.name, this.#reading.signal);
    else this.#say("The container has not started.");
  }

  #stop() {
    this.#reading.abort();
    this.#reading = new AbortController();
    this.#source = "";
    this.#hasEnded = false;
  }

  /** @param {string} words */
  #say(words) {
    patch(this.#state, words);
  }

  #clear() {
    this.#unfinished = "";
    this.#text.replaceChildren(h("span"));
  }

  /** After a break it starts afresh, so no line shows twice.
   * @param {string} pod @param {string} container @param {AbortSignal} signal */
  async #follow(pod, container, signal) {
    const query = {
      namespace: this.#namespace,
      pod,
      container,
      follow: "true",
      tailLines: LINES_MAX,
    };
    while (!signal.aborted) {
      try {
        const reply = await stream(`${this.#path}/log`, query, signal);
        this.#clear();
        this.#say(`Live. It shows the last ${number(LINES_MAX)} lines.`);
        await this.#read(reply, signal);
        if (signal.aborted) return;
        this.#hasEnded = true;
        return this.#say("The log has ended.");
      } catch (error) {
        const why = error instanceof TypeError ? "the log was cut short" : messageOf(error);
        if (signal.aborted) return;
        if ([401, 403, 404].includes(statusOf(error))) return this.#say(sentence(why));
        this.#say(`${sentence(why)} Trying again.`);
      }
      await this.#visit.rest(3000);
    }
  }

  /** @param {Response} reply @param {AbortSignal} signal */
  async #read(reply, signal) {
    const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (
      let part = await reader?.read();
      part?.value && !signal.aborted;
      part = await reader?.read()
    ) {
      this.#append(part.value);
      // A flood is read no faster than it is drawn, which slows its sender too.
      await new Promise(requestAnimationFrame);
    }
  }

  /** The last child is always the line that has not ended yet. @param {string} text */
  #append(text) {
    const pane = this.#text;
    const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 20;
    const lines = (this.#unfinished + text).split("\n").slice(-LINES_MAX - 1);
    this.#unfinished = (lines.at(-1) ?? "").slice(-4 * LINE_LENGTH_MAX);
    pane.lastChild?.remove();
    pane.append(
      ...lines.map((line, i) => h("span", {}, readable(line), i < lines.length - 1 && "\n")),
    );
    for (let over = pane.childElementCount - LINES_MAX - 1; over > 0; over--)
      pane.firstChild?.remove();
    if (isAtEnd) pane.scrollTop = pane.scrollHeight;
  }
}
