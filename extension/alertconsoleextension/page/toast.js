// Says how an action went.
import { askForRefresh, explainAction, post } from './api.js';
import { byId, h } from './dom.js';
import { button } from './parts.js';

const toastTime = 10_000;

let timer = 0;

const hide = () => byId('toast').replaceChildren();

/** @param {Report} report */
export function toast({ text, tone = 'good', undo }) {
  const undoButton = undo && button('Undo', () => {
    hide();
    return undo();
  });
  byId('toast').replaceChildren(h(`p.${tone}`, null, h('span', null, text), undoButton));
  clearTimeout(timer);
  timer = window.setTimeout(hide, toastTime);
}

/**
 * Does an action and shows how it went.
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {(reply: T) => Report} report words the reply
 */
export async function act(path, body, report) {
  try {
    toast(report(await post(path, body)));
  } catch (error) {
    toast({ text: explainAction(error), tone: 'bad' });
  }
  askForRefresh();
}
