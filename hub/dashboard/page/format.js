// Numbers, times and amounts as text.

let hubIsAheadByMs = 0;

/** Ages are by the hub's clock, as the browser's may be wrong. @param {string} time */
export function setHubTime(time) {
  hubIsAheadByMs = Date.parse(time) - Date.now();
}

export const now = () => Date.now() + hubIsAheadByMs;

/** @param {number} value */
export const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 2 });

/** @param {number} value @param {string} noun */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {string} text */
export const sentence = (text) =>
  text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 120) return `${seconds}s`;
  if (minutes < 120) return `${minutes}m`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** @param {string} time */
export const age = (time) => duration(now() - Date.parse(time));

/** In the browser's time zone, with the date unless that is today. @param {number} time */
export function clock(time) {
  const when = new Date(time);
  const text = when.toLocaleTimeString("en-GB");
  if (when.toDateString() === new Date(now()).toDateString()) return text;
  return `${when.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${text}`;
}

/** @param {string} resource */
export const isBytes = (resource) => /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);

/** Rounded, for sums and charts. @param {string} resource @param {number} value */
export function amount(resource, value) {
  if (!isBytes(resource) || value < 1024) return number(value);
  const power = Math.min(Math.floor(Math.log2(value) / 10), 6);
  return `${number(value / 1024 ** power)}${"KMGTPE"[power - 1]}i`;
}

/** @param {{flavor: string, resource: string}} quota */
export const quotaName = ({ flavor, resource }) => (flavor ? `${resource} · ${flavor}` : resource);

/** @param {Usage} usage */
export function usageText(usage) {
  const flavors = Object.entries(usage);
  return flavors
    .flatMap(([flavor, amounts]) =>
      Object.entries(amounts).map(
        ([resource, value]) => `${value} ${resource}${flavors.length > 1 ? ` (${flavor})` : ""}`,
      ),
    )
    .join(", ");
}

/** @param {string} worker */
export const workerName = (worker) => worker.replace("management_cluster", "management cluster");
