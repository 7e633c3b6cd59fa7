// Whether a fault is news, what it has done before, and what a release broke.
import { explain, get } from './api.js';
import { h } from './dom.js';
import { number, when } from './format.js';
import { changed, choices } from './list.js';
import { address, card, empty, link, meta, rows } from './parts.js';

/** @param {Incident} incident */
export const noveltyOf = ({ novelty, noveltyText }) => noveltyText && h(novelty === 'recurring' ? 'span' : 'b', null, noveltyText);

/** @param {string} [deployment] */
export const deploymentLink = (deployment) => deployment &&
  h('a', { href: address('incidents', '', { deployment }), title: 'The incidents of this deployment' }, deployment);

/** @param {Route} route */
export function noveltyFilters(route) {
  const deployment = route.params.get('deployment');
  return [
    choices(route, 'novelty', ['new', 'regressed', 'recurring']),
    deployment && h('div.choices', { role: 'group', 'aria-label': 'Filter by deployment' },
      link(changed(route, 'deployment', ''), 'any deployment'),
      h('a', { href: route.hash, 'aria-current': 'true' }, deployment)),
  ];
}

/** @param {Episode} episode */
const episodeRow = ({ incidentKey, firstSeen, deployment, count, told, fixed }) => h('li', { 'data-key': incidentKey },
  h('div.what', null,
    h('a.title', { href: address('incidents', incidentKey) }, firstSeen ? ['Began ', when(firstSeen)] : incidentKey),
    meta(deploymentLink(deployment), !told && 'held back', fixed && 'marked fixed')),
  h('b', null, number(count)));

/** Lists the fault's other incidents. The page is of use without them. @param {Incident} incident */
export async function episodesCard({ incidentKey, novelty }) {
  if (!novelty) return null;
  try {
    /** @type {List<Episode>} */
    const episodes = await get(`incidents/${encodeURIComponent(incidentKey)}/episodes`);
    return card('Other episodes', null, rows(episodes.items, episodeRow, empty('No other incident in 90 days has had this fault.')));
  } catch (error) {
    return card('Other episodes', null, empty(`They cannot be shown: ${explain(error)}.`));
  }
}
