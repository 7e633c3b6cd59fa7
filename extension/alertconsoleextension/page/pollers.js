// The APIs that log_poll reads.
import { h } from './dom.js';
import { fullTime, number, plural, secondsSince, span, when } from './format.js';
import { address, button, code, componentRow, facts, meta, strip, titleOf } from './parts.js';
import { act } from './toast.js';

/** @param {Poller} poller */
export function pollerRow(poller) {
  const { name, cursor, nextPoll, late, retrying, pausedUntil, polls = [], incidents = [] } = poller;
  const [last, good] = [polls.at(-1), polls.findLast((poll) => !poll.error)];
  return componentRow(name, last?.error ? 'failing' : retrying ? 'retrying' : last ? 'ok' : 'new',
    button('Poll now', () => pollNow(poller), name),
    facts([
      ['Reason', last?.error && h('span.bad', null, last.error)],
      ['Retrying', retrying && [h('span.warn', null, retrying.error), ` (${plural(retrying.failures, 'failure')}); next try `, when(retrying.nextTry)]],
      ['Paused', pausedUntil && ['the API allows the next request ', when(pausedUntil)]],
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

/** @param {Poller} poller */
const pollNow = ({ name, pausedUntil }) => act('pollers/poll', { name }, () => (pausedUntil
  ? { text: `The API has asked ${name} for no request before ${fullTime(pausedUntil)}.`, tone: 'warn' }
  : { text: `Polling ${name}.`, tone: 'note' }));

/** @param {Poll} poll */
const resultOf = (poll) => poll.error ?? `${plural(poll.rowsRead, 'row')}, ${number(poll.rowsNew)} new`;

/** @param {Alert} incident */
const incidentLink = (incident) => h('a.clipped', { href: address('incidents', incident.incidentKey) }, titleOf(incident));
