import { get } from './api.js';
import { testButton, waitOf } from './destination.js';
import { h } from './dom.js';
import { allFailedButtons, failedButtons } from './failed.js';
import { fullTime, plural, span, timeAndAge, when, words } from './format.js';
import { choices, listCard } from './list.js';
import { address, badge, block, card, code, empty, facts, heading, link, meta, table, titleOf } from './parts.js';

/** @type {View} */
export async function deliveriesView(route, status) {
  const destination = route.params.get('destination') ?? '';
  if (route.key) return deliveryPage(route.key, destination, status);
  const failed = status.destinations.filter(({ name }) => !destination || name === destination).reduce((sum, d) => sum + d.failed, 0);
  return [
    heading('Deliveries', failed > 0 && allFailedButtons(route.params), testButton(destination)),
    await listCard(route, {
      path: 'deliveries', states: ['failed', 'pending', 'waiting', 'delivered', 'silenced', 'folded', 'skipped', 'discarded', 'unrouted'], row: deliveryRow,
      filters: choices(route, 'destination', status.destinations.map(({ name }) => name)),
      none: empty('Nothing has been sent yet. Send a test alert to see that it arrives.'),
    }),
  ];
}

/** @param {Alert} alert */
const messageTitle = (alert) => [
  alert.status === 'resolved' ? h('span.good', null, 'Resolved: ') : alert.acknowledgedUntil && h('span.note', null, 'Acknowledged: '),
  titleOf(alert),
];

/** @param {Delivery} delivery */
export function deliveryRow(delivery) {
  const { key, destination, state, alert } = delivery;
  const attempts = delivery.attempts ?? [];
  const last = attempts.at(-1);
  return h('li', { 'data-key': `${destination} ${key}` },
    badge(state),
    h('div.what', null,
      h('a.title', { href: address('deliveries', key, { destination }) }, messageTitle(alert)),
      meta(`message ${alert.version} to ${destination || 'no destination'}`, when(delivery.queuedAt),
        attempts.length > 1 && plural(attempts.length, 'attempt'),
        delivery.refused && h('span.bad', null, `refused for ${delivery.refused.join(', ')}`),
        last && state !== 'delivered' && h('span.bad', null, `${last.status ?? ''} ${words(last.class)}`))),
    failedButtons(delivery));
}

/** @param {string} key @param {string} destination empty for all @param {Status} status */
async function deliveryPage(key, destination, status) {
  /** @type {List<Delivery>} */
  const { items } = await get('deliveries', { key, destination });
  if (!items.length) return empty('No delivery that is still kept has the key ', code(key), '.');
  const { alert } = items[0];
  return [
    heading(messageTitle(alert), h('a.button', { href: address('incidents', alert.incidentKey) }, 'Incident')),
    items.map((delivery) => card(`To ${delivery.destination || 'no destination'}`, failedButtons(delivery),
      facts([
        ['State', badge(delivery.state)],
        ['Held', delivery.hold?.detail],
        ['Refused for', delivery.refused?.join(', ')],
        ['Waits', delivery.state === 'pending' && status.destinations.filter(({ name }) => name === delivery.destination).map(waitOf).join('')],
        ['Key', code(delivery.key)],
        ['Queued', timeAndAge(delivery.queuedAt)],
        ['Ended', timeAndAge(delivery.endedAt)],
        ['Folded into', delivery.into && link(address('deliveries', '', { incident: delivery.into }), delivery.into)],
      ]),
      attemptsTable(delivery.attempts ?? []))),
    card('Alert', null, block(JSON.stringify(alert, null, 2))),
  ];
}

/** @param {Attempt[]} attempts */
const attemptsTable = (attempts) => (attempts.length
  ? table(['Attempt', 'Class', 'Status', 'Then waited', 'Answer'], attempts.map((attempt) =>
    [fullTime(attempt.at), badge(attempt.class), String(attempt.status ?? ''), !!attempt.waitSeconds && span(attempt.waitSeconds), attempt.answer && code(attempt.answer)]))
  : empty('No attempt has been made.'));
