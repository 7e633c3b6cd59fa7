import { h } from './dom.js';
import { when } from './format.js';
import { listCard } from './list.js';
import { badge, button, buttons, code, empty, heading, meta } from './parts.js';
import { openSilenceForm } from './silence-form.js';
import { cancelSilence, windowOf } from './silence.js';

/** @type {View} */
export const silencesView = async (route, status) => [
  heading('Silences', button('New silence', () => openSilenceForm(status))),
  await listCard(route, {
    path: 'silences', states: ['active', 'scheduled', 'ended', 'cancelled'], row: silenceRow,
    none: empty('No silences. Add one before planned maintenance: it holds back matching alerts, and what is still broken at its end is told.'),
  }),
];

/** @param {Silence} silence */
export function silenceRow(silence) {
  const { id, matchers, start, end, comment, state, configured } = silence;
  const open = state === 'active' || state === 'scheduled';
  return h('li', { 'data-key': id },
    badge(state),
    h('div.what', null,
      h('div.title', null, comment),
      h('div.matchers', null, code(matchers)),
      meta(windowOf(silence), state === 'scheduled' && ['starts ', when(start)], state === 'active' && ['ends ', when(end)],
        configured && 'set in the configuration, and ended only there')),
    open && !configured && buttons(button('Cancel', () => cancelSilence(silence), comment)));
}
