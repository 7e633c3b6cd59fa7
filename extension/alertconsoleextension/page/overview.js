// The first screen, which answers "is anything wrong?".
import { act } from './api.js';
import { testButton } from './deliveries.js';
import { h } from './dom.js';
import { fullTime, number, plural, secondsSince, span, when } from './format.js';
import { incidentRow, titleOf } from './incidents.js';
import { jobRow, noJobs } from './jobs.js';
import { address, badge, button, card, code, empty, facts, link, meta, more, rows, strip } from './parts.js';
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
      status.unfinished?.map(warningLine),
      status.unrouted > 0 && h('p', null, link(address('deliveries', '', { state: 'unrouted' }), 'See what no destination takes'), ', and mend the routes.'));
  }
  const untried = destinations.length > 0 && destinations.every(({ ended }) => ended === 0);
  return h('section.verdict.good', null, h('h1', null, 'Nothing is wrong'),
    h('p', null, `Watching ${plural(gameJobs(status), 'job')}${tails.length ? `, ${plural(tails.length, 'log pattern')}` : ''} and ${plural(pollers.length, 'poller')}.`,
      untried && ' No alert has been sent yet, so check now that one would reach you.'),
    untried && h('p', null, testButton('')));
}

/** @param {string} name @param {string} state @param {Child} action @param {...Child} content */
const componentRow = (name, state, action, ...content) =>
  h('li.component', { 'data-key': name }, h('div.head', null, h('h3', null, name), badge(state), action), content);

/** @param {Destination} destination */
function destinationRow({ name, format, pending, failed, oldestPending, pausedUntil, failingSince, reason, onTime, ended, deadlineSeconds }) {
  const paused = pausedUntil && secondsSince(pausedUntil) < 0;
  /** @param {string} state */
  const listOf = (state) => address('deliveries', '', { destination: name, state });
  // Rounded down, so that one late alert never reads as 100%.
  const objective = `${Math.floor((1000 * onTime) / ended) / 10}% of ${number(ended)} within ${span(deadlineSeconds)}`;
  return componentRow(name, failingSince ? 'failing' : paused ? 'paused' : 'ok', testButton(name), facts([
    ['Reason', reason && h('span.bad', null, reason)],
    ['Failing', failingSince && ['began ', when(failingSince)]],
    ['Next try', paused && when(pausedUntil)],
    ['Backlog', pending ? [link(listOf('pending'), plural(pending, 'alert')), oldestPending && [', oldest from ', when(oldestPending)]] : 'none'],
    ['Failed', failed > 0 && h('a.bad', { href: listOf('failed') }, `${plural(failed, 'alert')} to replay or discard`)],
    ['Format', format !== 'json' && format],
    ['On time', ended ? objective : 'nothing sent yet'],
  ]));
}

/** @param {Poller} poller */
function pollerRow({ name, cursor, nextPoll, late, polls = [], incidents = [] }) {
  const [last, good] = [polls.at(-1), polls.findLast((poll) => !poll.error)];
  return componentRow(name, !last ? 'new' : last.error ? 'failing' : 'ok',
    button('Poll now', () => act('pollers/poll', { name }, () => `Polling ${name}.`), name),
    facts([
      ['Reason', last?.error && h('span.bad', null, last.error)],
      ['Cursor', cursor ? `${span(Math.max(0, Math.round(secondsSince(cursor))))} behind` : 'not set yet'],
      ['Good poll', good && [when(good.at), `: ${resultOf(good)}`]],
      ['Late rows', late && [`${plural(late.rows, 'row')} came at least ${span(late.seconds)} late, which `, code(`overlap: ${late.overlapMinutes}m`), ' would cover']],
      ['Next poll', nextPoll && when(nextPoll)],
      ['Polls', last && strip(polls.map((poll) => ({ outcome: poll.error ? 'failure' : 'success', title: `${fullTime(poll.at)}: ${resultOf(poll)}` })))],
      ['Raised', incidents.length > 0 && incidents.map(incidentLink)],
    ]),
    last && h('details', null, h('summary', null, 'Recent polls'), h('ol', null, polls.toReversed().map((poll) =>
      h('li', { 'data-key': poll.runId },
        meta(when(poll.at), span(poll.seconds), h(poll.error ? 'span.bad' : 'span', null, resultOf(poll))),
        poll.answer && code(poll.answer),
        incidents.filter(({ runId }) => runId === poll.runId).map(incidentLink))))));
}

/** @param {Poll} poll */
const resultOf = (poll) => poll.error ?? `${plural(poll.rowsRead, 'row')}, ${number(poll.rowsNew)} new`;

/** @param {Alert} incident */
const incidentLink = (incident) => h('a.clipped', { href: address('incidents', incident.incidentKey) }, titleOf(incident));

/** @param {Status['watchdog']} watchdog */
function watchdogCard(watchdog) {
  if (!watchdog) {
    return card('Watchdog', badge('off'), empty('If this collector stopped, no one would be told. Set ', code('watchdog.url'), ' to ping an outside monitor.'));
  }
  const { lastPing, problem } = watchdog;
  return card('Watchdog', badge(problem ? 'failing' : lastPing ? 'ok' : 'new'),
    facts([['Reason', problem && h('span.bad', null, problem)], ['Last ping', lastPing ? when(lastPing) : 'none since the start']]));
}
