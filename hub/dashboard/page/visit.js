// One stay on one page: its address, and the loops that keep it up to date.

import { h, part, patch } from "./dom.js";
import { sentence } from "./format.js";
import { messageOf, statusOf, withQuery } from "./hub.js";

const REFRESH_MS = 1500;

function readAddress() {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

export class Visit {
  #ended = new AbortController();
  /** @type {Map<Element, string>} */
  #outages = new Map();
  #onSignedOut;

  /** @param {(why: string) => void} onSignedOut */
  constructor(onSignedOut) {
    const { path, query } = readAddress();
    this.path = path;
    this.query = query;
    this.root = part("main");
    this.signal = this.#ended.signal;
    this.#onSignedOut = onSignedOut;
    this.#showOutages();
  }

  end() {
    this.#ended.abort();
  }

  /** Takes up a new address in place, if only its query differs, so that the focus stays. */
  stays() {
    const { path, query } = readAddress();
    if (path !== this.path || query.code || !this.root.querySelector(".slot")) return false;
    if (query.page !== this.query.page) scrollTo(0, 0);
    this.query = query;
    for (const box of this.root.querySelectorAll("input")) box.value = query[box.name] ?? "";
    this.refresh();
    return true;
  }

  refresh() {
    for (const slot of this.root.querySelectorAll(".slot"))
      slot.dispatchEvent(new Event("refresh"));
  }

  /** This page's address with some of its query changed. @param {Record<string, string>} changes */
  link(changes) {
    return `#${withQuery(this.path, { ...this.query, ...changes })}`;
  }

  /** Changes the address, and stays. @param {Record<string, string>} changes */
  note(changes) {
    history.replaceState(null, "", this.link(changes));
    Object.assign(this.query, changes);
  }

  /** @param {string} title @param {Content[]} content */
  begin(title, ...content) {
    document.title = `${title} · Berth`;
    this.root.replaceChildren();
    patch(this.root, ...content);
  }

  /** Lasts while the tab is hidden, so that such a tab costs the hub nothing. @param {number} ms */
  async rest(ms) {
    await new Promise((resolve) => setTimeout(resolve, ms));
    while (document.hidden && !this.signal.aborted) {
      await new Promise((resolve) => {
        document.addEventListener("visibilitychange", resolve, { once: true });
      });
    }
  }

  /**
   * A part of the page that shows what `draw` gives, again and again. While the hub is away it
   * keeps what it has, and the page says so.
   * @param {() => Promise<Content>} draw @param {number} everyMs
   */
  live(draw, everyMs = REFRESH_MS) {
    const slot = h("div", { class: "slot", "aria-busy": "true" });
    let latest = 0;
    const keepDrawing = async () => {
      const turn = ++latest;
      const isCurrent = () => turn === latest && !this.signal.aborted;
      while (isCurrent()) {
        const began = performance.now();
        const outcome = await draw().then(
          (content) => ({ content }),
          (error) => ({ error }),
        );
        if (isCurrent()) this.#show(slot, outcome);
        // A hub that is slow to answer is asked less often.
        await this.rest(Math.min(everyMs + 4 * (performance.now() - began), 10_000));
      }
    };
    slot.addEventListener("refresh", keepDrawing);
    queueMicrotask(keepDrawing);
    return slot;
  }

  /**
   * @param {Element} slot
   * @param {{content: Content} | {error: unknown}} outcome
   */
  #show(slot, outcome) {
    slot.removeAttribute("aria-busy");
    this.#outages.delete(slot);
    if ("content" in outcome) {
      patch(slot, outcome.content);
    } else if (statusOf(outcome.error) === 401) {
      this.#onSignedOut(messageOf(outcome.error));
    } else if ([0, 429, 502, 503, 504].includes(statusOf(outcome.error))) {
      this.#outages.set(slot, messageOf(outcome.error));
    } else {
      const canNarrow = this.root.querySelector("[name=namespace]") && !this.query.namespace;
      const hint = canNarrow && statusOf(outcome.error) === 403 && " Name your namespace above.";
      patch(slot, h("p", { class: "notice bad" }, sentence(messageOf(outcome.error)), hint));
    }
    this.#showOutages();
  }

  #showOutages() {
    const [why] = this.#outages.values();
    part("#outage").hidden = why === undefined;
    patch(part("#outage"), why && `${sentence(why)} This page may be out of date. Trying again.`);
  }
}
