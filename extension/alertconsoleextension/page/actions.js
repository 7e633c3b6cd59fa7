import { h } from './dom.js';
import { timeAndAge, withLocalTimes } from './format.js';
import { listCard } from './list.js';
import { address, badge, empty, heading, jobAddress, meta } from './parts.js';

/** @type {View} */
export const actionsView = async (route) => [
  heading('Actions'),
  await listCard(route, {
    path: 'actions', states: [], row: actionRow,
    none: empty('Nothing has been done yet. Whatever is done through the console is recorded here.'),
  }),
];

/** @param {Action} action */
function addressOf({ incidentKey, silenceId, job, game }) {
  if (incidentKey) return address('incidents', incidentKey);
  if (silenceId) return address('silences', '', { q: silenceId });
  return job && jobAddress(job, game);
}

/** @param {Action} action */
function actionRow(action) {
  const { at, by, title, detail } = action;
  return h('li', { 'data-key': at },
    badge(action.action),
    h('div.what', null,
      title && h('a.title', { href: addressOf(action) }, title),
      detail !== title && h('div', null, withLocalTimes(detail)),
      meta(['by ', by], timeAndAge(at))));
}
