// The first screen, which answers "is anything wrong?".
import { destinationRow, testButton } from './destination.js';
import { h } from './dom.js';
import { plural, when } from './format.js';
import { incidentRow } from './incidents.js';
import { jobRow, noJobs } from './jobs.js';
import { address, badge, card, code, empty, facts, link, more, rows } from './parts.js';
import { pollerRow } from './pollers.js';
import { silenceRow } from './silences.js';
import { tailsCard } from './tails.js';

/** @type {View} */
export const overviewView = (_, status) => [
  verdict(status),
  status.warnings && h('section.verdict.warn', { 'data-key': 'warnings' }, h('h2', null, 'The configuration can lose alerts'), status.warnings.map(warningLine)),
  h('div.columns', null,
    h('div', null,
      card('Open incidents', link(address('incidents', '', { state: 'resolved' }), 'Resolved'),
        rows(status.incidents.items, incidentRow, empty('None.')), more(status.incidents, address('incidents', '', { state: 'firing' }))),
      card('Jobs', null, rows(status.jobs.items, (job) => jobRow(job), null), gameJobs(status) === 0 && noJobs(), more(status.jobs, address('jobs')))),
    h('div', null,
      card('Destinations', null, rows(status.destinations, destinationRow,
        empty('No one would be told. Add a ', code('webhook'), ' exporter to the pipeline that has ', code('incident'), '.'))),
      tailsCard(status.tails),
      card('Pollers', null, rows(status.pollers, pollerRow, empty('None. A ', code('log_poll'), ' receiver reads errors from an API.'))),
      status.silences.total > 0 && card('Silences in force', null, rows(status.silences.items, silenceRow, null), more(status.silences, address('silences'))),
      watchdogCard(status.watchdog))),
];

/** The mend's backticks stand around what is typed. @param {Warning} warning */
const warningLine = ({ problem, mend }) => h('p', null, `${problem} ${mend}`.split('`').map((text, i) => (i % 2 ? code(text) : text)));

/** Counts the jobs, less the pollers, which are watched as jobs too. @param {Status} status */
const gameJobs = ({ jobs, pollers }) => jobs.total - jobs.items.filter((job) => pollers.some(({ name }) => name === job.name)).length;

/** @param {Status} status */
function verdict(status) {
  const { problems, troubles: failures, pollers, tails, destinations } = status;
  if (problems.length) {
    return h('section.verdict.bad', null, h('h1', null, problems.join('\u00a0· ')),
      failures.map(({ component, since, error }) => h('p', null, h('b', null, component), ' began to fail ', when(since), `: ${error}`)),
      pollers.map(({ name, retrying }) => retrying && h('p', null, h('b', null, name), ' is retrying: ', retrying.error)),
      status.unfinished?.map(warningLine),
      status.unrouted > 0 && h('p', null, link(address('deliveries', '', { state: 'unrouted' }), 'See what no destination takes'), ', and mend the routes.'));
  }
  const untried = destinations.length > 0 && destinations.every(({ ended }) => ended === 0);
  return h('section.verdict.good', null, h('h1', null, 'Nothing is wrong'),
    h('p', null, `Watching ${plural(gameJobs(status), 'job')}${tails.length ? `, ${plural(tails.length, 'log pattern')}` : ''} and ${plural(pollers.length, 'poller')}.`,
      untried && ' No alert has been sent yet, so check now that one would reach you.'),
    untried && h('p', null, testButton('')));
}

/** @param {Status['watchdog']} watchdog */
function watchdogCard(watchdog) {
  if (!watchdog) {
    return card('Watchdog', badge('off'), empty('If this collector stopped, no one would be told. Set ', code('watchdog.url'), ' to ping an outside monitor.'));
  }
  const { lastPing, problem } = watchdog;
  return card('Watchdog', badge(problem ? 'failing' : lastPing ? 'ok' : 'new'),
    facts([['Reason', problem && h('span.bad', null, problem)], ['Last ping', lastPing ? when(lastPing) : 'none since the start']]));
}
