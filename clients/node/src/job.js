'use strict';

const { randomUUID } = require('node:crypto');
const { describe } = require('./error');

/**
 * @typedef {{game?: string, deployment?: string, host: string}} Origin
 * @typedef {{sender: import('./sender').Sender, origin: Origin, openRuns: Set<Run>}} Shared What one monitor's jobs share.
 * @typedef {{runId?: string, scheduledAt?: Date, event?: string}} RunFields
 */

let lastRunNumber = 0;

/** The time rises across processes and restarts, as a run number must. */
function nextRunNumber() {
  lastRunNumber = Math.max(lastRunNumber + 1, Date.now());
  return lastRunNumber;
}

/**
 * Node.js takes a zone in any letter case, and the collector only as IANA spells it.
 * @param {string | undefined} timeZone by default, the process's
 */
function ianaName(timeZone) {
  return Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
}

/**
 * @param {string} option
 * @param {number | undefined} ms
 */
function duration(option, ms) {
  if (ms === undefined) return undefined;
  if (!Number.isFinite(ms) || ms < 0) {
    throw new RangeError(`${option} is ${ms}, and must be a number of milliseconds`);
  }
  return `${Math.round(ms)}ms`;
}

/**
 * @param {string} option
 * @param {number | undefined} value
 * @param {number} least
 */
function wholeNumber(option, value, least) {
  if (value !== undefined && !(Number.isSafeInteger(value) && value >= least)) {
    throw new RangeError(`${option} is ${value}, and must be a whole number from ${least}`);
  }
  return value;
}

/**
 * Returns how the job's runs are judged, as a check-in's schedule says it.
 * @param {import('./types').RunOptions<any>} options
 */
function rulesOf({ nodes, failAfter, recoverAfter, minItems, slowAfterMs }) {
  if (nodes !== undefined && nodes !== 'one' && nodes !== 'each') {
    throw new RangeError(`nodes is ${nodes}, and must be one or each`);
  }
  return {
    nodes,
    failAfter: wholeNumber('failAfter', failAfter, 1),
    recoverAfter: wholeNumber('recoverAfter', recoverAfter, 1),
    minItems: wholeNumber('minItems', minItems, 0),
    slowAfter: duration('slowAfterMs', slowAfterMs),
  };
}

/** Job turns what happens to one job into check-ins. Making one registers its schedule. */
class Job {
  /**
   * @param {Shared} shared
   * @param {string} name
   * @param {import('./types').WrapOptions<any>} options
   */
  constructor(shared, name, { cron, timezone, dialect, everyMs, graceMs, maxRuntimeMs, items, ...judging }) {
    if (typeof name !== 'string' || name.trim() === '') throw new TypeError('a job needs a name');
    if (cron && everyMs) throw new TypeError(`job ${name} may have cron or everyMs, but not both`);
    this.shared = shared;
    this.name = name.trim();
    this.items = items;
    this.maxRuntimeMs = maxRuntimeMs;
    const limits = { grace: duration('graceMs', graceMs), maxRuntime: duration('maxRuntimeMs', maxRuntimeMs) };
    const rules = rulesOf(judging);
    if (cron || everyMs || Object.values(rules).some(Boolean)) {
      this.schedule = { cron, timezone: cron && ianaName(timezone), dialect, every: duration('everyMs', everyMs), ...limits, ...rules };
      this.report('log');
    }
  }

  /**
   * Every check-in carries the schedule, so a collector that has lost its store learns it again.
   * @param {string} status
   * @param {object} [fields]
   */
  report(status, fields) {
    this.shared.sender.send({ job: this.name, status, ...this.shared.origin, schedule: this.schedule, ...fields });
  }

  /**
   * Returns a run whose start is not reported, for what is over as soon as it is known.
   * @param {RunFields} [fields]
   */
  instant(fields) {
    return new Run(this, fields);
  }

  /** @param {RunFields} [fields] */
  start(fields) {
    const run = new Run(this, fields);
    // The deadline holds for a listed job too, whose schedule the collector does not take from here.
    const deadline = this.maxRuntimeMs ? new Date(run.fields.startedAt.getTime() + this.maxRuntimeMs) : undefined;
    this.report('start', { ...run.fields, deadline });
    return run;
  }
}

/** Run reports its end once: whatever follows the first verdict is ignored. */
class Run {
  /**
   * @param {Job} job
   * @param {RunFields} [fields]
   */
  constructor(job, fields) {
    this.job = job;
    this.fields = { runId: randomUUID(), runNumber: nextRunNumber(), startedAt: new Date(), ...fields };
    job.shared.openRuns.add(this);
  }

  /**
   * @param {unknown} [result]
   * @param {string} [event]
   */
  succeed(result, event) {
    this.#finish('success', { event, items: this.#count(result) });
  }

  /**
   * @param {unknown} error
   * @param {string} [event]
   */
  fail(error, event) {
    const { type, text } = describe(error);
    this.#finish('failure', { event, errorClass: type, output: text });
  }

  /**
   * @param {string} status
   * @param {object} fields
   */
  #finish(status, fields) {
    if (this.job.shared.openRuns.delete(this)) {
      this.job.report(status, { ...this.fields, finishedAt: new Date(), ...fields });
    }
  }

  /** @param {unknown} result */
  #count(result) {
    try {
      const count = this.job.items?.(result);
      return Number.isSafeInteger(count) && Number(count) >= 0 ? count : undefined;
    } catch (error) {
      this.job.shared.sender.warn(`items of ${this.job.name} threw ${describe(error).type}`);
      return undefined;
    }
  }
}

exports.Job = Job;
exports.Run = Run;
