// The form for a new silence. The collector reads the matchers, and says what they match as they are typed.
import { explain, post, Refusal } from './api.js';
import { h, patch } from './dom.js';
import { control, field, input, openForm, select, showFieldErrors } from './form.js';
import { now, number, plural } from './format.js';
import { code, titleOf } from './parts.js';
import { cancelSilence, windowOf } from './silence.js';

/** @typedef {Silence & {matches: number, incidents?: Alert[]}} AddedSilence */

const typingPause = 250;

/** @param {string} value */
const quoted = (value) => (/^[\w.*/:-]+$/.test(value) ? value : JSON.stringify(value));

/** @param {Match} match */
const linesOf = (match) =>
  Object.entries(match).flatMap(([name, values]) => (values ? `${name}=${[values].flat().map(quoted).join(',')}` : [])).join('\n');

/** @param {Status} status @param {Match} [match] what to propose */
export function openSilenceForm(status, match = {}) {
  const preview = h('div.preview', { role: 'status' });
  const form = openForm({
    title: 'New silence', verb: 'Silence', path: 'silences', read, content: [fields(status), preview],
    report: (/** @type {AddedSilence} */ added) => ({
      text: ['Added the silence “', added.comment, `”. It matches ${plural(added.matches, 'open incident')}.`], undo: () => cancelSilence(added),
    }),
  });
  control(form, 'match').value = linesOf(match);
  if (control(form, 'match').value) control(form, 'comment').focus();
  keepPreviewing(form, preview);
}

/** @param {Status} status */
const fields = ({ destinations }) => [
  field('Alerts that match all of',
    h('textarea', { name: 'match', rows: '3', spellcheck: 'false', autocapitalize: 'off', placeholder: 'job=match-settlement\ngame=arena-*' }),
    ['Fields or labels, as in ', code('job=a,b'), ' or ', code('severity!=critical'), '. ', code('*'), ' is any text.']),
  h('div.pair', null,
    field('Starts', input('start', { type: 'datetime-local', max: '9999-12-31T23:59' }), 'Your local time. Empty means now.'),
    field('Lasts', input('duration', { value: '2h', autocapitalize: 'off' }), 'Such as 30m, 2h or 7d.')),
  h('div.pair', null,
    field('At', select('destination', [['', 'every destination'], ...destinations.map(({ name }) => /** @type {[string, string]} */ ([name, `${name} alone`]))]),
      'Choose one to give it quiet hours.'),
    field('Repeats', select('repeat', [['', 'never'], ['daily', 'every day'], ['weekly', 'every week'], ['cron', 'on a schedule']]))),
  h('div.pair.cron', null,
    field('Schedule', input('schedule', { placeholder: '0 3 * * 2', spellcheck: 'false' }), 'When each window starts, as cron has it.'),
    field('Time zone', input('timezone', { value: localZone() }))),
  field('Comment', input('comment', { placeholder: 'Why, for whoever is on call next' })),
];

const localZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {HTMLFormElement} form */
function read(form) {
  /** @param {string} name */
  const value = (name) => control(form, name).value.trim();
  // A date that is half typed or out of range would otherwise be sent as none, which means now.
  if (!control(form, 'start').validity.valid) throw fieldError('start', 'give a whole date and time, with a year of four digits');
  if (value('repeat') === 'cron' && !value('schedule')) throw fieldError('schedule', 'give a schedule, such as 0 3 * * 2');
  const start = value('start') ? new Date(value('start')) : undefined;
  const first = start ?? new Date(now());
  const timeOfDay = `${first.getMinutes()} ${first.getHours()} * *`;
  const recurrence = {
    daily: { schedule: `${timeOfDay} *`, timezone: localZone() },
    weekly: { schedule: `${timeOfDay} ${first.getDay()}`, timezone: localZone() },
    cron: { schedule: value('schedule'), timezone: value('timezone') },
  }[value('repeat')];
  const matchers = `${value('match')}\n${linesOf({ destination: value('destination') })}`.trim();
  return { matchers, start, duration: value('duration'), comment: value('comment'), ...recurrence };
}

/** @param {string} name @param {string} cause */
const fieldError = (name, cause) => new Refusal(cause, { [name]: cause });

/** @param {HTMLFormElement} form @param {Element} preview */
function keepPreviewing(form, preview) {
  let [timer, latest] = [0, 0];
  async function update() {
    const turn = ++latest;
    if (!control(form, 'match').value.trim() && !control(form, 'destination').value) return patch(preview, 'What it matches is shown here.');
    try {
      /** @type {AddedSilence} */
      const silence = await post('silences/preview', read(form));
      if (turn !== latest) return;
      showFieldErrors(form);
      patch(preview, describe(silence));
    } catch (error) {
      if (turn !== latest) return;
      const isExplained = showFieldErrors(form, error);
      patch(preview, isExplained ? 'It cannot be saved like this.' : `What it matches cannot be shown: ${explain(error)}.`);
    }
  }
  form.addEventListener('input', (event) => {
    if (event.target === control(form, 'comment')) return;
    clearTimeout(timer);
    timer = window.setTimeout(update, typingPause);
  });
  update();
}

/** @param {AddedSilence} silence */
function describe(silence) {
  const { matchers, matches, incidents = [] } = silence;
  return [
    h('p', null, code(matchers)),
    h('p', null, windowOf(silence)),
    h(matches ? 'b' : 'b.warn', null, matches ? `It would cover ${plural(matches, 'open incident')}:` : 'It matches no incident that is open now.'),
    h('ul', null, incidents.map((incident) => h('li.clipped', null, titleOf(incident))),
      matches > incidents.length && h('li', null, `and ${number(matches - incidents.length)} more`)),
  ];
}
