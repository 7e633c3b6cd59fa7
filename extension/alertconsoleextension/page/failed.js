// Replays and discards failed deliveries.
import { explain, post } from './api.js';
import { withVisibleControls } from './dom.js';
import { number, plural } from './format.js';
import { button, buttons, titleOf } from './parts.js';
import { act, toast } from './toast.js';

/** @typedef {{count: number, asOf?: string, states?: Record<string, number>}} Result */

/** @type {Record<string, string>} */
const replayOutcomes = { delivered: 'delivered', failed: 'failed again', pending: 'still waiting' };

/** @param {string} verb @param {Child} what @returns {Report} */
const nothingLeft = (verb, what) => ({ text: [`Nothing was ${verb}: what had failed of `, what, ' has changed since it was shown.'], tone: 'warn' });

/** @param {object} selection @param {Child} what */
const replay = (selection, what) => act('deliveries/replay', { ...selection, wait: true }, (/** @type {Result} */ { count, states = {} }) => {
  if (!count) return nothingLeft('replayed', what);
  const outcomes = Object.entries(states).map(([state, n]) => `${number(n)} ${replayOutcomes[state] ?? state}`);
  return {
    text: [`Replayed ${plural(count, 'alert')} of `, what, `: ${outcomes.join(', ')}.`],
    tone: states.failed ? 'bad' : states.delivered >= count ? 'good' : 'warn',
  };
});

/** @param {object} selection @param {Child} what */
const discard = (selection, what) => act('deliveries/discard', selection, (/** @type {Result} */ { count }) =>
  (count ? { text: [`Discarded ${plural(count, 'alert')} of `, what, '.'] } : nothingLeft('discarded', what)));

/** @param {Delivery} delivery */
export function failedButtons({ key, destination, state, alert }) {
  const what = ['“', titleOf(alert), '”'];
  return (state === 'failed' || state === 'unrouted') && buttons(
    state === 'failed' && button('Replay', () => replay({ keys: [key], destination }, what), titleOf(alert)),
    button('Discard', () => confirm(`Discard “${withVisibleControls(titleOf(alert))}” and the other failed alerts of its incident, so that they are never sent?`)
      && discard({ keys: [key], destination, unrouted: state === 'unrouted' }, what), titleOf(alert)));
}

/** Acts on the failed deliveries that the list's filters select. @param {URLSearchParams} filters */
export const allFailedButtons = (filters) => [
  button('Replay all failed', () => confirmAll('Replay', filters, replay)),
  button('Discard all failed', () => confirmAll('Discard', filters, discard)),
];

/** Counts them first, so that whatever fails while the question is open is spared. @param {string} verb @param {URLSearchParams} filters @param {typeof replay} action */
async function confirmAll(verb, filters, action) {
  const [destination, q, incident] = ['destination', 'q', 'incident'].map((name) => filters.get(name)?.trim() ?? '');
  const selection = { all: true, destination, q, incident };
  const scope = `${destination && ` to ${destination}`}${incident && ` of ${incident}`}${q && ` matching “${q}”`}`;
  try {
    /** @type {Result} */
    const { count, asOf } = await post(`deliveries/${verb.toLowerCase()}`, { ...selection, dryRun: true });
    if (!count) toast({ text: `There is no failed alert${scope}.`, tone: 'warn' });
    else if (confirm(`${verb} ${count > 1 ? 'all ' : ''}${plural(count, 'failed alert')}${scope}?`)) await action({ ...selection, asOf }, `the ${number(count)} counted`);
  } catch (error) {
    toast({ text: `Nothing was done: ${explain(error)}.`, tone: 'bad' });
  }
}
