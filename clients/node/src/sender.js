'use strict';

const { createHmac, randomUUID } = require('node:crypto');
const { setTimeout: sleep } = require('node:timers/promises');

const ATTEMPT_MS = 5000;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 5000;
/** How long a process that has nothing else to do lives on for its unsent check-ins. */
const EXIT_WAIT_MS = 5000;
/** For each job. */
const MAX_QUEUED = 1000;
/** A proxy in front of the collector may answer with any 5xx. */
const isTransient = (/** @type {number} */ status) => [408, 429].includes(status) || (status >= 500 && ![501, 505].includes(status));

/**
 * @typedef {{id: string, job: string, status: string, body: string}} Message
 * @typedef {{url: string, init: RequestInit}} Request
 */

/** Sender delivers each job's check-ins in order. It never throws, and never shows the URL. */
class Sender {
  /** @type {Map<string, Message[]>} A job has a queue only while it is being sent, from its head. */
  #queues = new Map();
  /** @type {Set<Promise<void>>} */
  #draining = new Set();
  /** @type {string | undefined} */
  #lastWarning;
  #onWarning;
  #baseUrl;
  #key;
  #flushAtExit = () => void this.flush(EXIT_WAIT_MS);

  /**
   * @param {string | undefined} baseUrl
   * @param {string | undefined} secret
   * @param {(message: string) => void} onWarning
   */
  constructor(baseUrl, secret, onWarning) {
    this.#onWarning = onWarning;
    if (baseUrl && URL.canParse(baseUrl) && /^https?:\/\/[^@?#]+$/.test(baseUrl.trim())) {
      this.#baseUrl = baseUrl.trim().replace(/\/+$/, '');
    } else {
      this.warn('jobs run unwatched: baseUrl or JOBWATCH_BASE_URL must be like http://host:8471/ping/<key>');
    }
    const key = Buffer.from(secret?.trim().replace(/^whsec_/, '') ?? '', 'base64');
    if (key.length >= 24) {
      this.#key = key;
    } else if (secret) {
      this.warn('check-ins are not signed: the secret must be whsec_ and the base64 of at least 24 bytes');
    }
  }

  /** @param {string} message */
  warn(message) {
    if (message === this.#lastWarning) return;
    this.#lastWarning = message;
    try {
      this.#onWarning(message);
    } catch {
      // There is nobody left to tell, and the job must not suffer.
    }
  }

  /** @param {{job: string, status: string} & Record<string, unknown>} checkIn */
  send(checkIn) {
    if (!this.#baseUrl) return;
    const { job, status } = checkIn;
    const queue = this.#queues.get(job) ?? [];
    if (queue.length >= MAX_QUEUED) {
      // The head is in flight. Failures go last, as they are the alerts.
      queue.splice(Math.max(1, queue.findIndex((queued, i) => i > 0 && queued.status !== 'failure')), 1);
      this.warn(`${MAX_QUEUED} check-ins of one job are waiting, so the oldest are dropped`);
    }
    queue.push({ id: randomUUID(), job, status, body: JSON.stringify(checkIn) });
    if (queue.length === 1) {
      this.#queues.set(job, queue);
      if (this.#draining.size === 0) process.once('beforeExit', this.#flushAtExit);
      const draining = this.#drain(job, queue).finally(() => {
        this.#draining.delete(draining);
        if (this.#draining.size === 0) process.off('beforeExit', this.#flushAtExit);
      });
      this.#draining.add(draining);
    }
  }

  /** @param {number} timeoutMs */
  async flush(timeoutMs) {
    const done = new AbortController();
    // This timer keeps the process alive, which those between attempts do not.
    const late = sleep(timeoutMs, true, { signal: done.signal }).catch(() => true);
    while (this.#draining.size > 0 && !(await Promise.race([late, ...this.#draining])));
    done.abort();
    return this.#draining.size === 0;
  }

  /** Returns the requests for all that is not yet acknowledged, failures first. */
  unsent() {
    const rank = (/** @type {Message} */ message) => Number(message.status !== 'failure');
    return [...this.#queues.values()].flat().sort((a, b) => rank(a) - rank(b)).map((message) => this.#request(message));
  }

  /**
   * @param {string} job
   * @param {Message[]} queue
   */
  async #drain(job, queue) {
    for (; queue.length > 0; queue.shift()) {
      for (let wait = FIRST_WAIT_MS; !(await this.#attempt(queue[0])); wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
        await sleep(wait * (0.5 + Math.random() / 2), undefined, { ref: false });
      }
    }
    this.#queues.delete(job);
  }

  /**
   * @param {Message} message
   * @returns {Promise<boolean>} whether that was the last attempt
   */
  async #attempt(message) {
    try {
      const { url, init } = this.#request(message);
      const response = await fetch(url, { ...init, signal: AbortSignal.timeout(ATTEMPT_MS) });
      const answer = await response.text();
      // 409 means that an earlier attempt was stored, though its answer was lost.
      if (response.ok || response.status === 409) {
        this.#lastWarning = undefined;
        return true;
      }
      // Only the receiver's own answers are shown: a proxy's error page may echo the URL.
      this.warn(`the collector answered ${response.status}${response.headers.has('ping-body-limit') ? `: ${answer}` : ''}`);
      return !isTransient(response.status);
    } catch (error) {
      const { name, cause } = /** @type {Error & {cause?: {code?: string}}} */ (error);
      this.warn(`cannot reach the collector, and will retry: ${cause?.code ?? name}`);
      return false;
    }
  }

  /**
   * Signs by Standard Webhooks, anew for each attempt, since a signature expires.
   * @param {Message} message
   * @returns {Request}
   */
  #request({ id, job, body }) {
    /** @type {Record<string, string>} */
    const headers = { 'content-type': 'application/json', 'webhook-id': id };
    if (this.#key) {
      const timestamp = String(Math.floor(Date.now() / 1000));
      headers['webhook-timestamp'] = timestamp;
      headers['webhook-signature'] = `v1,${createHmac('sha256', this.#key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
    }
    return { url: `${this.#baseUrl}/${encodeURIComponent(job)}/checkin`, init: { method: 'POST', redirect: 'manual', headers, body } };
  }
}

exports.Sender = Sender;
