// Filters and pages. They live in the address, so a list can be shared and survives a reload.
import { get } from './api.js';
import { h } from './dom.js';
import { number } from './format.js';
import { address, empty, link, rows } from './parts.js';

const pageSize = 25;
const typingPause = 150;

let typingTimer = 0;

/**
 * @template T
 * @param {Route} route
 * @param {{path: string, states: string[], row: (item: T) => Child, none: Child, filters?: Child}} options
 */
export async function listCard(route, { path, states, row, none, filters }) {
  const query = new URLSearchParams(route.params);
  query.set('limit', String(pageSize));
  /** @type {List<T>} */
  const list = await get(path, query);
  if (!list.items.length && Number(route.params.get('offset')) > 0 && route.hash === location.hash) {
    // The page has been emptied, so the one that is now the last takes its place.
    location.replace(pageAt(route, (Math.ceil(list.total / pageSize) - 1) * pageSize));
  }
  const nothing = route.params.size ? empty('Nothing matches. ', link(address(route.section), 'Clear the filters')) : none;
  return h('section.card', null,
    h('div.filters', null, choices(route, 'state', states), filters, search(route)),
    rows(list.items, row, nothing),
    pager(route, list));
}

/** The route's address with one parameter changed, from the first page. @param {Route} route @param {string} name @param {string} value */
export function changed(route, name, value) {
  const params = new URLSearchParams(route.params);
  params.delete('offset');
  if (value) params.set(name, value);
  else params.delete(name);
  return address(route.section, '', params);
}

/** @param {Route} route @param {number} offset */
const pageAt = (route, offset) => changed(route, 'offset', offset > 0 ? String(offset) : '');

/** @param {Route} route @param {string} name @param {string[]} values */
export function choices(route, name, values) {
  const chosen = route.params.get(name) ?? '';
  return values.length > 1 && h('div.choices', { role: 'group', 'aria-label': `Filter by ${name}` }, ['', ...values].map((value) =>
    h('a', { href: changed(route, name, value), 'aria-current': value === chosen && 'true' }, value || `any ${name}`)));
}

/** @param {Route} route */
const search = (route) => h('input', {
  type: 'search', placeholder: 'Search', 'aria-label': 'Search', 'aria-keyshortcuts': '/',
  oninput: (event) => {
    const [from, to] = [location.hash, changed(route, 'q', /** @type {HTMLInputElement} */ (event.target).value)];
    clearTimeout(typingTimer);
    typingTimer = window.setTimeout(() => {
      typingTimer = 0;
      if (location.hash === from) location.replace(to);
    }, typingPause);
  },
});

/** Makes the search box agree with the list, unless the list has yet to follow the typing. @param {Route} route */
export function syncSearch(route) {
  const box = document.querySelector('input[type=search]');
  if (box instanceof HTMLInputElement && !typingTimer) box.value = route.params.get('q') ?? '';
}

/** @param {Route} route @param {List<unknown>} list */
function pager(route, list) {
  const offset = Number(route.params.get('offset'));
  const end = offset + list.items.length;
  /** @param {string} label @param {number} to */
  const turn = (label, to) => h('a.button', { href: pageAt(route, to), 'data-key': label }, label);
  return list.items.length > 0 && h('div.pager', null,
    h('span.quiet', null, `${number(offset + 1)}–${number(end)} of ${number(list.total)}`),
    offset > 0 && turn('Previous', offset - pageSize),
    end < list.total && turn('Next', end));
}
