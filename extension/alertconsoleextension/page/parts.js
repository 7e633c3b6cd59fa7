// The small pieces that every view is made of.
import { h } from './dom.js';
import { number, words } from './format.js';

/** @type {Record<string, string[]>} */
const statesByTone = {
  bad: ['critical', 'error', 'firing', 'failing', 'failed', 'rejected', 'unauthorized', 'server_error', 'network', 'timeout', 'unrouted', 'failure', 'missed'],
  warn: ['warning', 'pending', 'paused', 'rate_limited', 'unknown', 'late', 'retrying', 'stale'],
  good: ['ok', 'resolved', 'delivered', 'success'],
  note: ['info', 'running', 'active', 'scheduled', 'silenced', 'held', 'acknowledged', 'inhibited', 'tolerated', 'flapping', 'waiting'],
};

/** @param {string} state */
export const toneOf = (state) => Object.keys(statesByTone).find((tone) => statesByTone[tone].includes(state)) ?? 'quiet';

/** @param {string} state */
export const badge = (state) => h(`span.badge.${toneOf(state)}`, null, words(state));

/** @param {string} section @param {string} [key] @param {URLSearchParams | Record<string, string>} [params] */
export function address(section, key = '', params = {}) {
  const query = String(new URLSearchParams(params));
  return `#/${section}${key && `/${encodeURIComponent(key)}`}${query && `?${query}`}`;
}

/** @param {string} name @param {string} [game] */
export const jobAddress = (name, game) => address('jobs', name, game ? { game } : {});

/** @param {Alert} alert */
export const titleOf = (alert) => alert.summary || alert.type;

/** @param {string} href @param {...Child} content */
export const link = (href, ...content) => h('a', { href }, content);

/**
 * A button that takes no click while its last action is under way.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string} [subject] names its row for a screen reader
 * @param {string} [key] is shared by buttons that take each other's place
 */
export const button = (label, action, subject, key = label) => h('button', {
  type: 'button', 'data-key': key, 'aria-label': subject && `${label}: ${subject}`,
  onclick: async (event) => {
    const element = /** @type {Element} */ (event.currentTarget);
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    await action();
    element.ariaBusy = null;
  },
}, label);

/** @param {...Child} content */
export const buttons = (...content) => h('div.buttons', null, content);

/** @param {string} title @param {Child} aside @param {...Child} content */
export const card = (title, aside, ...content) =>
  h('section.card', { 'data-key': title }, h('div.head', null, h('h2', null, title), aside), content);

/** @param {Child} title @param {...Child} aside */
export const heading = (title, ...aside) => h('div.heading', null, h('h1', null, title), buttons(aside));

/** @param {...Child} content */
export const empty = (...content) => h('p.empty', null, content);

/** @param {string} text */
export const code = (text) => h('code', null, text);

/** Shows text of any length in a box that the keyboard can scroll. @param {string | undefined} text */
export const block = (text) => text && h('pre', { tabindex: '0' }, text);

/** A line of small facts. @param {...Child} items */
export const meta = (...items) => h('div.meta', null, items.map((item) => item && h('span', null, item)));

/** Lists the facts that have a value. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h('dl', null, pairs.map(([name, value]) => value && h('div', { 'data-key': name }, h('dt', null, name), h('dd', null, value))));

/** @template T @param {T[]} items @param {(item: T) => Child} row @param {Child} otherwise */
export const rows = (items, row, otherwise) => (items.length ? h('ul.rows', null, items.map(row)) : otherwise);

/** @param {string} name @param {string} state @param {Child} action @param {...Child} content */
export const componentRow = (name, state, action, ...content) =>
  h('li.component', { 'data-key': name }, h('div.head', null, h('h3', null, name), badge(state), action), content);

/** On a phone each row becomes a list, labelled by the titles. @param {string[]} titles @param {Child[][]} body */
export const table = (titles, body) => h('table', null,
  h('thead', null, h('tr', null, titles.map((title) => h('th', { scope: 'col' }, title)))),
  h('tbody', null, body.map((cells) => h('tr', null, cells.map((cell, i) => h('td', { 'data-title': titles[i] }, cell))))));

/** Recent runs or polls, oldest first. Outcomes differ in shape as well as colour. @param {{outcome: string, title: string}[]} marks */
export function strip(marks) {
  const outcomes = [...new Set(marks.map((mark) => mark.outcome))];
  const label = outcomes.map((outcome) => `${marks.filter((mark) => mark.outcome === outcome).length} ${outcome}`).join(', ');
  return h('div.strip', { role: 'img', 'aria-label': `Recent: ${label || 'none'}` },
    marks.slice(-20).map(({ outcome, title }) => h('i', { 'data-outcome': outcome, title })));
}

/** Links to the rest of a list of which only the start is shown. @param {List<unknown>} list @param {string} href */
export const more = (list, href) => list.total > list.items.length && h('p.more', null, link(href, `All ${number(list.total)}`));
