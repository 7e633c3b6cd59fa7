import { actionsView } from './actions.js';
import { explain, get } from './api.js';
import { deliveriesView } from './deliveries.js';
import { byId, h, patch } from './dom.js';
import { fullTime, number, setClock } from './format.js';
import { incidentsView } from './incidents.js';
import { jobsView } from './jobs.js';
import { syncSearch } from './list.js';
import { overviewView } from './overview.js';
import { address, button, empty, link } from './parts.js';
import { restorePlace } from './place.js';
import { silencesView } from './silences.js';
import { patchSteadily } from './steady.js';

const refreshTime = 3000;
// A hidden tab refreshes too, since its title says whether anything is wrong.
const hiddenRefreshTime = 30_000;

/** @type {{path: string, title: string, view: View, count?: (status: Status) => number, tone?: string}[]} */
const sections = [
  { path: '', title: 'Overview', view: overviewView },
  { path: 'incidents', title: 'Incidents', view: incidentsView, count: (status) => status.incidents.total },
  { path: 'jobs', title: 'Jobs', view: jobsView, count: (status) => status.failingJobs },
  { path: 'deliveries', title: 'Deliveries', view: deliveriesView, count: (status) => status.destinations.reduce((sum, d) => sum + d.failed, 0) },
  { path: 'silences', title: 'Silences', view: silencesView, count: (status) => status.silences.total, tone: 'note' },
  { path: 'actions', title: 'Actions', view: actionsView },
];

/** @returns {Route} */
function readRoute() {
  const [path, query] = location.hash.split('?');
  const [, section = '', key = ''] = path.split('/');
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  return { hash: location.hash, section, key: new URLSearchParams(`key=${key}`).get('key') ?? '', params: new URLSearchParams(query) };
}

/** @param {Route} route @param {Status} status */
async function render(route, status) {
  const back = link(address(''), 'Back to the overview');
  try {
    return await sections.find(({ path }) => path === route.section)?.view(route, status) ?? empty('There is no such page. ', back);
  } catch (error) {
    console.warn(error);
    return empty(`This cannot be shown: ${explain(error)}. `, button('Try again', refresh), ' ', back);
  }
}

/** @type {Route | undefined} */
let shown;

/** What a change of filters keeps. A job's page is told from another's by its game too. @param {Route} route */
const pageOf = ({ section, key, params }) => address(section, key, key ? params : {});

/** @param {Route} route @param {Status} status @param {Child} content */
function show(route, status, content) {
  patch(byId('nav'), sections.map(({ path, title, count, tone = 'bad' }) => {
    const n = count?.(status) ?? 0;
    return h('a', { href: address(path), 'aria-current': path === route.section && 'page' }, title, n > 0 && h(`span.count.${tone}`, null, number(n)));
  }));
  const page = h('div', { 'data-key': pageOf(route) }, content);
  if (route.hash === shown?.hash) patchSteadily(byId('view'), page);
  else patch(byId('view'), page);
  syncSearch(route);
  if (shown && hasLeft(shown, route)) restorePlace();
  shown = route;
  byId('updated').textContent = `Updated ${fullTime(status.now)}`;
  document.title = `${status.problems[0] ?? 'Nothing is wrong'} · jobwatch`;
}

/** A change of filters leaves the reader where they are, and a turn of the page does not. @param {Route} from @param {Route} to */
function hasLeft(from, to) {
  const isTyping = document.activeElement?.matches('input[type=search]');
  return pageOf(from) !== pageOf(to) || (from.params.get('offset') !== to.params.get('offset') && !isTyping);
}

/** Marks the page as out of date, so that old data is not read as good news. @param {string} reason empty once the data is fresh */
function markStale(reason) {
  const text = reason && `This page is out of date: ${reason}. Trying again…`;
  patch(byId('offline'), text);
  byId('offline').hidden = !reason;
  byId('view').classList.toggle('stale', !!reason);
  if (reason) document.title = 'No answer · jobwatch';
}

let latest = 0;
let timer = 0;

async function refresh() {
  const turn = ++latest;
  clearTimeout(timer);
  try {
    const route = readRoute();
    /** @type {Status} */
    const status = await get('status');
    if (turn !== latest) return;
    setClock(status.now);
    const content = await render(route, status);
    // A new address starts a refresh of its own.
    if (turn !== latest || route.hash !== location.hash) return;
    show(route, status, content);
    markStale('');
  } catch (error) {
    if (turn !== latest) return;
    console.warn(error);
    markStale(explain(error));
  }
  timer = window.setTimeout(refresh, document.hidden ? hiddenRefreshTime : refreshTime);
}

addEventListener('hashchange', refresh);
addEventListener('refresh', refresh);
document.addEventListener('visibilitychange', refresh);
document.addEventListener('keydown', (event) => {
  const search = document.querySelector('input[type=search]');
  if (event.key === '/' && search instanceof HTMLElement && !document.activeElement?.matches('input, textarea, dialog *')) {
    event.preventDefault();
    search.focus();
  }
});
refresh();
