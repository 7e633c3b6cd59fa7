import { byId } from './dom.js';

const readTimeout = 10_000;
const toastTime = 6000;

/** The console's answer that it will not do what was asked, as opposed to no answer. */
export class Refusal extends Error {}

/** @param {string} path @param {RequestInit} options */
async function call(path, options) {
  // Browsers refuse to fetch a relative address from a page whose own has a password.
  const response = await fetch(new URL(`api/v1/${path}`, location.origin + location.pathname), options);
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.error);
  return body;
}

/**
 * @template T
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} [params]
 * @returns {Promise<T>}
 */
export const get = (path, params) => call(`${path}?${new URLSearchParams(params)}`, { signal: AbortSignal.timeout(readTimeout) });

/**
 * Asks for an action, and then for a refresh.
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export const post = (path, body) =>
  call(path, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) })
    .finally(() => dispatchEvent(new Event('refresh')));

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : 'the collector does not answer');

let toastTimer = 0;

/** @param {string} text @param {'good' | 'bad'} [tone] */
export function toast(text, tone = 'good') {
  Object.assign(byId('toast'), { textContent: text, className: tone });
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId('toast').replaceChildren(), toastTime);
}

/**
 * Does an action and shows how it went.
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {(reply: T) => string} done words the reply
 */
export async function act(path, body, done) {
  try {
    toast(done(await post(path, body)));
  } catch (error) {
    toast(`That did not work: ${explain(error)}.`, 'bad');
  }
}
