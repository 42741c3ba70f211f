// Shortcuts. Everything also works with Tab and Enter alone.

/** @param {string} selector */
const all = (selector) =>
  [...document.querySelectorAll(selector)].filter((one) => one instanceof HTMLElement);

/** @param {number} step */
function moveAmongRows(step) {
  const rows = all("main tbody tr").filter((row) => row.querySelector("a"));
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  rows[current < 0 ? 0 : current + step]?.querySelector("a")?.focus();
}

/** @type {Record<string, () => void>} */
const ACTIONS = {
  "/": () => document.querySelector("input")?.focus(),
  j: () => moveAmongRows(1),
  k: () => moveAmongRows(-1),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) {
    if (event.key === "Enter" && event.target.type === "search") all("main")[0]?.focus();
    return;
  }
  const link = /^[1-9]$/.test(event.key) && all("header nav a")[Number(event.key) - 1];
  const action = link instanceof HTMLElement ? () => link.click() : ACTIONS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}
