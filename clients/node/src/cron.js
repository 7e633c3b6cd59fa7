'use strict';

const { Job } = require('./job');

/**
 * @typedef {import('./job').Run} Run
 * @typedef {import('./types').CronContext} CronContext
 * @typedef {import('./types').CronTask & {
 *   timezone?: string, taskPath?: string, options?: {timezone?: string}, startPromise?: Promise<void>,
 * }} Task node-cron has no public way to ask for a task's zone, or for a start that is under way.
 */

/** @type {WeakSet<object>} */
const watched = new WeakSet();

/**
 * @template {Task} T
 * @param {import('./job').Shared} shared
 * @param {T} task
 * @param {import('./types').WatchOptions} options
 */
function watch(shared, task, { job: name, ...options }) {
  if (watched.has(task)) return task;
  if (typeof task.getPattern !== 'function') throw new TypeError('watch needs node-cron 4.4 or later; upgrade it, or use wrap');
  // Without a name, node-cron makes one up that changes with each start.
  name ??= task.name === task.id ? undefined : task.name;
  if (!name) throw new TypeError('give the task a name in its options, or watch it with { job: name }');
  const timezone = task.timezone ?? task.options?.timezone;
  const job = new Job(shared, name, { ...options, cron: task.getPattern(), dialect: 'node-cron', timezone });
  watched.add(task);

  const runs = reportRuns(task, job);
  reportSkips(task, job);
  if (task.taskPath) {
    reportFailedStarts(task, job);
    reportExecuteTimeouts(task, job, runs);
  }
  return task;
}

/**
 * @param {Task} task
 * @param {Job} job
 * @returns {Map<string | undefined, Run>} the open runs, by execution id
 */
function reportRuns(task, job) {
  /** @type {Map<string | undefined, Run>} */
  const runs = new Map();
  /** @param {CronContext} context */
  const fieldsOf = ({ date, execution }) => ({
    runId: execution?.id,
    scheduledAt: execution?.reason === 'scheduled' ? date : undefined,
  });
  /** @param {CronContext} context */
  const take = (context) => {
    const run = runs.get(context.execution?.id) ?? job.instant(fieldsOf(context));
    runs.delete(context.execution?.id);
    return run;
  };

  task.on('execution:started', (context) => {
    runs.set(context.execution?.id, job.start({ ...fieldsOf(context), event: 'execution:started' }));
  });
  task.on('execution:finished', (context) => take(context).succeed(context.execution?.result, 'execution:finished'));
  task.on('execution:failed', (context) => take(context).fail(context.execution?.error, 'execution:failed'));
  task.on('task:failed', ({ error }) => {
    // node-cron fails only the newest of the runs that died with the child.
    for (const run of runs.size > 0 ? runs.values() : [job.instant()]) run.fail(error, 'task:failed');
    runs.clear();
  });
  return runs;
}

/**
 * @param {Task} task
 * @param {Job} job
 */
function reportSkips(task, job) {
  task.on('execution:missed', ({ date }) => job.report('missed', { event: 'execution:missed', scheduledAt: date }));
  task.on('execution:overlap', ({ date }) => job.report('overlap', { event: 'execution:overlap', scheduledAt: date }));
  task.on('execution:skipped', ({ date, reason }) => {
    if (reason !== 'not-elected') job.report('missed', { event: 'execution:skipped', scheduledAt: date, output: reason });
  });
  // task:stopped is no reason to expect nothing: a process that shuts down emits it too.
  task.on('execution:maxReached', () => job.report('stop', { event: 'execution:maxReached' }));
}

/**
 * A background task that cannot start emits no event. Only the promise of start() tells.
 * @param {Task} task
 * @param {Job} job
 */
function reportFailedStarts(task, job) {
  /** @type {Error | undefined} */
  let reported;
  /** @param {Error} error */
  const report = (error) => {
    if (error === reported) return; // Calls of start() that overlap share one promise.
    reported = error;
    job.instant().fail(error, /^Start operation timed out/.test(error?.message) ? 'start:timeout' : 'start:failed');
  };
  task.startPromise?.catch(report); // cron.schedule has begun to start it.
  const start = task.start.bind(task);
  task.start = () => Promise.resolve(start()).catch((error) => {
    report(error);
    throw error;
  });
}

/**
 * executeTimeout emits no event either. It rejects execute(), and the run goes on.
 * @param {Task} task
 * @param {Job} job
 * @param {Map<string | undefined, Run>} runs
 */
function reportExecuteTimeouts(task, job, runs) {
  /** @type {Set<{run?: Run}>} The calls whose runs are yet to start, which they do in order. */
  const waiting = new Set();
  task.on('execution:started', ({ execution }) => {
    const [call] = waiting;
    if (call && execution?.reason === 'invoked') {
      waiting.delete(call);
      call.run = runs.get(execution.id);
    }
  });
  const execute = task.execute.bind(task);
  task.execute = async () => {
    /** @type {{run?: Run}} */
    const call = {};
    waiting.add(call);
    try {
      return await execute();
    } catch (error) {
      if (error instanceof Error && error.message === 'Execution timeout exceeded') {
        (call.run ?? job.instant()).fail(error, 'execute:timeout');
      }
      throw error;
    } finally {
      waiting.delete(call);
    }
  };
}

exports.watch = watch;
