'use strict';

const { hostname } = require('node:os');
const { reportCrashes } = require('./crash');
const { watch } = require('./cron');
const { Job } = require('./job');
const { createLogger } = require('./logger');
const { Sender } = require('./sender');

/** @type {typeof import('./types').createMonitor} */
function createMonitor(options = {}) {
  const { env } = process;
  const origin = {
    game: (options.game ?? env.JOBWATCH_GAME)?.trim(),
    deployment: (options.deployment ?? env.JOBWATCH_DEPLOYMENT)?.trim(),
    host: (options.host ?? env.JOBWATCH_HOST)?.trim() || hostname(),
  };
  const sender = new Sender(
    options.baseUrl ?? env.JOBWATCH_BASE_URL,
    options.secret ?? env.JOBWATCH_SECRET,
    options.onWarning ?? ((message) => console.warn(`jobwatch: ${message}`)),
  );
  /** @type {import('./job').Shared} */
  const shared = { sender, origin, openRuns: new Set() };

  /** @type {Set<string>} */
  const mistakes = new Set();
  /**
   * A mistake in setting up a watch is one warning, and never stops the application.
   * @template T
   * @param {T} unwatched
   * @param {() => T} setUp
   */
  const orElse = (unwatched, setUp) => {
    try {
      return setUp();
    } catch (error) {
      const mistake = `a job runs unwatched: ${/** @type {Error} */ (error).message}`;
      if (!mistakes.has(mistake)) sender.warn(mistake);
      mistakes.add(mistake);
      return unwatched;
    }
  };

  return {
    watch: (task, watchOptions = {}) => orElse(task, () => watch(shared, task, watchOptions)),

    wrap(name, fn, { cron, dialect, ...rest } = {}) {
      const job = orElse(undefined, () => {
        dialect ??= cron?.trim().split(/\s+/).length === 6 ? 'node-cron' : 'debian';
        return new Job(shared, name, cron ? { ...rest, cron, dialect } : rest);
      });
      /** @returns {Promise<any>} */
      return async function (...args) {
        const run = job?.start();
        try {
          const result = await fn.apply(this, args);
          run?.succeed(result);
          return result;
        } catch (error) {
          run?.fail(error);
          throw error;
        }
      };
    },

    reportCrashes: (name, crashOptions = {}) => orElse(undefined, () => reportCrashes(shared, name, crashOptions)),
    logger: (loggerOptions = {}) => createLogger(origin, loggerOptions),
    flush: (timeoutMs = 5000) => sender.flush(timeoutMs),
  };
}

exports.createMonitor = createMonitor;
