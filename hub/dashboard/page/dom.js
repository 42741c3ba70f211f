// Builds and updates the page. A string only ever becomes a text node or an attribute's value.

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {Content} content @returns {Node[]} */
function nodesOf(content) {
  if (Array.isArray(content)) return content.flatMap(nodesOf);
  if (content instanceof Node) return [content];
  return content || content === 0 ? [document.createTextNode(String(content))] : [];
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodesOf(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/** @param {string} tag @param {Attributes} attributes @param {Content[]} content */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** @param {string} selector */
export function part(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {Node} node */
function identityOf(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/** @param {Node} old @param {Node} fresh */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of [...fresh.attributes]) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, [...fresh.childNodes]);
}

/**
 * Makes the parent's children like `content`, and keeps the nodes that it can, so that focus and
 * selection outlast an update. Nodes pair up by their tag and `data-key`, in order.
 * @param {Element} parent @param {Content[]} content
 */
export function patch(parent, ...content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const alike = spare.get(identityOf(node)) ?? [];
    alike.push(node);
    spare.set(identityOf(node), alike);
  }
  const wanted = nodesOf(content).map((fresh) => {
    const old = spare.get(identityOf(fresh))?.pop();
    if (old) morph(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}
