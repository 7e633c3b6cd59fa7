import { act, explain, post, toast } from './api.js';
import { byId, h } from './dom.js';
import { fullTime, plural, when } from './format.js';
import { listCard } from './list.js';
import { badge, button, buttons, code, empty, heading, meta } from './parts.js';

const dialog = /** @type {HTMLDialogElement} */ (byId('silence-dialog'));
const form = /** @type {HTMLFormElement} */ (byId('silence-form'));

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @type {View} */
export const silencesView = async (route) => [
  heading('Silences', button('New silence', () => openSilenceForm({}))),
  await listCard(route, {
    path: 'silences', states: ['active', 'scheduled', 'ended', 'cancelled'], row: silenceRow,
    none: empty('No silences. Add one before planned maintenance: it holds back matching alerts, and what is still broken at its end is told.'),
  }),
];

/** @param {Silence} silence */
export function silenceRow({ id, match, start, end, comment, state }) {
  const open = state === 'active' || state === 'scheduled';
  return h('li', { 'data-key': id },
    badge(state),
    h('div.what', null,
      h('div.title', null, comment),
      h('div.matchers', null, Object.entries(match).map(([name, value]) => code(`${name}=${value}`))),
      meta(state === 'scheduled' && `starts ${fullTime(start)}`, [open ? 'ends ' : 'ended ', when(end)])),
    open && buttons(button('Cancel', () => act(`silences/${id}/cancel`, {}, () => 'Cancelled the silence.'), comment)));
}

/** @param {Record<string, string | undefined>} match what to propose */
export function openSilenceForm(match) {
  form.reset();
  // A line end inside a value would begin another matcher.
  field('match').value = Object.entries(match).flatMap(([name, value]) => (value ? `${name}=${value.replace(/[\r\n]+/g, '*')}` : [])).join('\n');
  byId('silence-error').replaceChildren();
  dialog.showModal();
  if (field('match').value) field('comment').focus();
}

/** @returns {Promise<string>} what went wrong, if anything */
async function submit() {
  /** @type {Map<string, string>} */
  const match = new Map();
  for (const line of field('match').value.split('\n').filter((text) => text.trim())) {
    const [, name, value] = /^\s*([^=!]+?)\s*=(?!~)(.*)$/.exec(line) ?? [];
    if (!name) return `“${line}” is not name=value.`;
    if (match.has(name)) return `${name} is given twice, and an alert has only one.`;
    match.set(name, value);
  }
  const start = field('start').value ? new Date(field('start').value) : undefined;
  try {
    /** @type {{matches: number}} */
    const added = await post('silences', { match: Object.fromEntries(match), start, duration: field('duration').value, comment: field('comment').value });
    dialog.close();
    toast(`Added the silence. It matches ${plural(added.matches, 'open incident')}.`);
    return '';
  } catch (error) {
    return explain(error);
  }
}

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  // A second Enter would add a second silence.
  field('save').disabled = true;
  byId('silence-error').textContent = await submit();
  field('save').disabled = false;
});
byId('silence-close').addEventListener('click', () => dialog.close());
