// Taking an incident, letting go of it, and resolving it by hand.
import { h } from './dom.js';
import { control, field, input, openForm } from './form.js';
import { timeAndAge } from './format.js';
import { button, titleOf } from './parts.js';
import { act } from './toast.js';

const nameKey = 'jobwatch.name';

/** @param {Incident} incident @param {string} verb */
const pathOf = (incident, verb) => `incidents/${encodeURIComponent(incident.incidentKey)}/${verb}`;

/** @param {Incident} incident */
export const holderOf = ({ status, acknowledgedUntil, by }) => status === 'firing' && acknowledgedUntil && [by ?? 'someone', ' has it'];

/** @param {Incident} incident */
export const holderNotice = (incident) => holderOf(incident) && h('p.notice', null,
  h('b', null, holderOf(incident), ' until ', timeAndAge(incident.acknowledgedUntil)), incident.comment && h('span', null, incident.comment));

/** A digest's key reaches the incidents that it stands for. @param {Story} incident */
export function ackButtons(incident) {
  if (incident.messageOnly && incident.type !== 'digest') return [];
  if (incident.status !== 'firing') return !incident.messageOnly && !incident.fixed && button('Mark as fixed', () => markFixed(incident));
  return [
    holderOf(incident) ? button('Let go', () => letGo(incident), undefined, 'ack') : button('Acknowledge', () => acknowledge(incident), undefined, 'ack'),
    button('Resolve', () => resolve(incident)),
  ];
}

/** @param {Incident} incident */
const acknowledge = (incident) => openSignedForm(incident, {
  verb: 'Acknowledge', action: 'ack', done: 'Acknowledged',
  effect: 'It is not repeated or escalated, unless it gets worse or fails in another way.',
  fields: field('For', input('for', { value: '1d', autocapitalize: 'off' }), 'Such as 30m, 2h or 7d.'),
  read: (form) => ({ for: control(form, 'for').value.trim() }),
  undo: () => act(pathOf(incident, 'unack'), { by: localStorage.getItem(nameKey) }, () => ({ text: ['Let go of “', titleOf(incident), '”.'] })),
});

/** @param {Incident} incident */
const letGo = (incident) => openSignedForm(incident, {
  verb: 'Let go', action: 'unack', done: 'Let go of', effect: 'It is told again, and may be escalated at once.',
});

/** @param {Incident} incident */
const resolve = (incident) => openSignedForm(incident, {
  verb: 'Resolve', action: 'resolve', done: 'Resolved', effect: 'It closes everywhere, and fires again at its next failure.',
  fields: h('label.check', null, input('fixed', { type: 'checkbox' }), 'It is fixed', h('small', null, 'If it comes back, it is told as a regression.')),
  read: (form) => ({ fixed: control(form, 'fixed').checked }),
});

/** @param {Incident} incident */
const markFixed = (incident) => openSignedForm(incident, {
  verb: 'Mark as fixed', action: 'resolve', done: 'Marked as fixed:', effect: 'If it comes back, it is told as a regression.', read: () => ({ fixed: true }),
});

/**
 * Opens a form that also asks who acts, and why.
 * @param {Incident} incident
 * @param {{verb: string, action: string, done: string, effect: string, fields?: Child, read?: (form: HTMLFormElement) => object, undo?: () => unknown}} options
 */
const openSignedForm = (incident, { verb, action, done, effect, fields, read, undo }) => openForm({
  title: verb, verb, path: pathOf(incident, action),
  content: [
    h('div', null, h('b', null, titleOf(incident)), h('p.quiet', null, effect)),
    field('Comment', input('comment', { autofocus: true, placeholder: 'Why, for whoever looks next' })),
    fields,
    field('Your name', input('by', { value: localStorage.getItem(nameKey) ?? '' }), 'If you have signed in, that name is recorded instead.'),
  ],
  read: (form) => {
    const by = control(form, 'by').value.trim();
    localStorage.setItem(nameKey, by);
    return { ...read?.(form), comment: control(form, 'comment').value, by };
  },
  report: () => ({ text: [`${done} “`, titleOf(incident), '”.'], undo }),
});
