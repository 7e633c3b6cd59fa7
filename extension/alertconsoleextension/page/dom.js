// Builds elements without ever parsing markup, so that text from logs stays text.

const svgTags = new Set(['svg', 'path']);
const handlers = /** @type {const} */ (['onclick', 'oninput']);
// These are set by what the reader does, so a refresh leaves them.
const liveAttributes = new Set(['open', 'aria-busy']);
const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const directionControls = /[\u202a-\u202e\u2066-\u2069]/g;

/** @typedef {Record<string, string | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @param {string} selector a tag and its classes, such as "span.quiet"
 * @param {Attributes | null} [attributes]
 * @param {...Child} children
 * @returns {Element}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  if (classes.length) element.setAttribute('class', classes.join(' '));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === 'function') Object.assign(element, { [name]: value });
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (!child) return [];
  return typeof child === 'string' ? textNodes(child) : [child];
}

/** Spells out the characters that would turn the text after them around. @param {string} text */
export const withVisibleControls = (text) =>
  text.replace(directionControls, (control) => `<U+${control.charCodeAt(0).toString(16).toUpperCase()}>`);

/**
 * Isolates right-to-left text, so that it keeps its own order and leaves that of its neighbours. What
 * follows a first colon, as the error does in a headline, has a direction of its own.
 * @param {string} text
 */
function textNodes(text) {
  /** @param {string} part */
  const plain = (part) => document.createTextNode(withVisibleControls(part));
  if (!rightToLeft.test(text)) return [plain(text)];
  return text.split(/(?<=^[^:\n]*)(: )/).map((part) => (rightToLeft.test(part) ? h('bdi', null, plain(part)) : plain(part)));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Gives parent the wanted content by changing only what differs, so that a refresh keeps focus,
 * selection and typing. An element is only ever reused for the same data-key, so a focused button
 * never comes to act on another row.
 * @param {Node} parent
 * @param {Child} content
 * @param {Set<Node>} [pinned] first children that keep their places; one that is no longer wanted is marked as gone
 */
export function patch(parent, content, pinned = new Set()) {
  const kept = [...parent.childNodes].filter((node) => pinned.has(node));
  const spare = [...parent.childNodes];
  const wanted = nodes(content).map((node) => {
    const index = spare.findIndex((old) => identity(old) === identity(node));
    return index < 0 ? node : update(spare.splice(index, 1)[0], node, pinned);
  });
  for (const old of spare) {
    if (pinned.has(old) && old instanceof Element) old.classList.add('gone');
    else old.remove();
  }
  [...kept, ...wanted.filter((node) => !pinned.has(node))].forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

/** @param {Node} node */
const identity = (node) => node.nodeName + (node instanceof Element ? `:${node.getAttribute('data-key')}` : '');

/** @param {Node} old @param {Node} fresh @param {Set<Node>} pinned */
function update(old, fresh, pinned) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!liveAttributes.has(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of handlers) Reflect.set(old, name, Reflect.get(fresh, name));
  patch(old, [...fresh.childNodes], pinned);
  return old;
}
