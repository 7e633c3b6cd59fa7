const timeLimit = 10_000;

/** The console's answer that it will not do what was asked, as opposed to no answer. */
export class Refusal extends Error {
  /** @param {string} message @param {Record<string, string>} [fields] the cause for each field that was wrong */
  constructor(message, fields = {}) {
    super(message);
    this.fields = fields;
  }
}

/** @param {string} path @param {RequestInit} [options] */
async function call(path, options) {
  // Browsers refuse to fetch a relative address from a page whose own has a password.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeLimit) });
  if (response.ok) return response.json();
  // A proxy or an authenticator refuses in words of its own.
  const body = await response.json().catch(() => null);
  throw new Refusal(body?.error ?? `the request was answered with HTTP ${response.status}`, body?.fields);
}

/**
 * @template T
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} [params]
 * @returns {Promise<T>}
 */
export const get = (path, params) => call(`${path}?${new URLSearchParams(params)}`);

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export const post = (path, body) => call(path, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

export const askForRefresh = () => dispatchEvent(new Event('refresh'));

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : 'the collector does not answer');

/** An action that got no answer may have been done all the same. @param {unknown} error */
export const explainAction = (error) => (error instanceof Refusal
  ? `That did not work: ${error.message}.`
  : 'The collector has not answered, and may yet do it. Look under Actions before you try again.');
