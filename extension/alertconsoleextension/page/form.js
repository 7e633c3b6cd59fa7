// Forms. Each has a dialog of its own, so that a late answer cannot reach the next one.
import { askForRefresh, explainAction, post, Refusal } from './api.js';
import { h, patch } from './dom.js';
import { button, buttons } from './parts.js';
import { toast } from './toast.js';

/** @param {string} label @param {Element} control @param {Child} [hint] */
export function field(label, control, hint) {
  const name = control.getAttribute('name') ?? '';
  control.setAttribute('aria-errormessage', `${name}-error`);
  const error = h('small.bad', { id: `${name}-error`, 'data-field': name });
  control.addEventListener('input', () => {
    error.replaceChildren();
    control.ariaInvalid = null;
  });
  return h('label', null, label, control, error, hint && h('small', null, hint));
}

/** @param {string} name @param {import('./dom.js').Attributes} [attributes] */
export const input = (name, attributes) => h('input', { name, autocomplete: 'off', ...attributes });

/** @param {string} name @param {[value: string, label: string][]} options */
export const select = (name, options) => h('select', { name }, options.map(([value, label]) => h('option', { value }, label)));

/** @param {HTMLFormElement} form @param {string} name */
export const control = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * Puts each cause beside its field.
 * @param {HTMLFormElement} form
 * @param {unknown} [error] absent to clear them
 * @returns {boolean} whether that has said it all
 */
export function showFieldErrors(form, error) {
  const causes = error instanceof Refusal ? error.fields : {};
  let shown = 0;
  for (const note of form.querySelectorAll('[data-field]')) {
    const name = note.getAttribute('data-field') ?? '';
    const cause = control(form, name).checkVisibility() ? causes[name] : '';
    patch(note, cause);
    control(form, name).ariaInvalid = String(!!cause);
    if (cause) shown++;
  }
  return shown > 0 && shown === Object.keys(causes).length;
}

/**
 * @template T
 * @param {object} options
 * @param {string} options.title
 * @param {Child} options.content
 * @param {string} options.verb labels the button that saves
 * @param {string} options.path
 * @param {(form: HTMLFormElement) => object} options.read returns the request, or throws a Refusal
 * @param {(reply: T) => Report} options.report
 */
export function openForm({ title, content, verb, path, read, report }) {
  document.querySelector('dialog')?.close();
  const message = h('p', { role: 'alert' });
  const saveButton = /** @type {HTMLButtonElement} */ (h('button.primary', { name: 'save' }, verb));
  const form = /** @type {HTMLFormElement} */ (h('form', { novalidate: true, onsubmit: save },
    h('h2', null, title), content, message, buttons(button('Close', () => dialog.close()), saveButton)));
  const dialog = /** @type {HTMLDialogElement} */ (h('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, form));

  /** @param {Event} event */
  async function save(event) {
    event.preventDefault();
    saveButton.disabled = true; // A second Enter would save a second time.
    patch(message, h('span.quiet', null, 'Saving…'));
    try {
      toast(report(await post(path, read(form))));
      dialog.close();
    } catch (error) {
      if (!dialog.open) toast({ text: `${title}: ${explainAction(error)}`, tone: 'bad' });
      const isExplained = showFieldErrors(form, error);
      patch(message, !isExplained && h('span.bad', null, explainAction(error)));
      /** @type {HTMLElement | null} */ (form.querySelector('[aria-invalid=true]'))?.focus();
    }
    saveButton.disabled = false;
    askForRefresh();
  }

  document.body.append(dialog);
  dialog.showModal();
  return form;
}
