// A destination: its row, its test, and what it waits for.
import { h } from './dom.js';
import { fullTime, number, plural, secondsSince, span, when } from './format.js';
import { address, button, componentRow, facts, link } from './parts.js';
import { act } from './toast.js';

/** @param {Destination} destination */
const isPaused = ({ pausedUntil }) => !!pausedUntil && secondsSince(pausedUntil) < 0;

/** Says what holds up the destination's alerts, or what will end its failure. @param {Destination} destination */
export function waitOf(destination) {
  const { name, pausedUntil = '', failingSince, pending } = destination;
  if (isPaused(destination)) return `${name} has asked for a pause, so every alert and test waits until ${fullTime(pausedUntil)}.`;
  if (!failingSince) return '';
  return `${name} counts as failing until it accepts an alert. ${pending ? 'Its backlog is being retried.' : 'Once it is mended, send a test.'}`;
}

/** @param {string} destination empty for all */
export const testButton = (destination) => button('Send a test', () =>
  act('test', { destination }, (/** @type {{key: string, destinations: string[]}} */ test) => {
    location.hash = address('deliveries', test.key);
    return { text: `Queued a test alert for ${test.destinations.join(', ')}.`, tone: 'note' };
  }), destination);

/** @param {Destination} destination */
export function destinationRow(destination) {
  const { name, format, pending, waiting, failed, oldestPending, failingSince, reason, onTime, ended, deadlineSeconds } = destination;
  /** @param {string} state */
  const listOf = (state) => address('deliveries', '', { destination: name, state });
  // Rounded down, so that one late alert never reads as 100%.
  const objective = `${Math.floor((1000 * onTime) / ended) / 10}% of ${number(ended)} within ${span(deadlineSeconds)}`;
  return componentRow(name, failingSince ? 'failing' : isPaused(destination) ? 'paused' : 'ok', testButton(name), facts([
    ['Reason', reason && h('span.bad', null, reason)],
    ['Failing', failingSince && ['began ', when(failingSince)]],
    ['Next', waitOf(destination)],
    ['Backlog', pending ? [link(listOf('pending'), plural(pending, 'alert')), oldestPending && [', oldest from ', when(oldestPending)]] : 'none'],
    ['Escalating', !!waiting && link(listOf('waiting'), `${plural(waiting, 'alert')} not yet due`)],
    ['Failed', failed > 0 && h('a.bad', { href: listOf('failed') }, `${plural(failed, 'alert')} to replay or discard`)],
    ['Format', format !== 'json' && format],
    ['On time', ended ? objective : 'nothing sent yet'],
  ]));
}
