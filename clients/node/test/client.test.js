'use strict';

// What needs no collector. e2e/checkins runs scenarios.js against the real one.

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { once } = require('node:events');
const { createServer } = require('node:http');
const { text } = require('node:stream/consumers');
const { test } = require('node:test');
const { promisify } = require('node:util');
const cron = require('node-cron');
const { createMonitor } = require('..');

const PATIENCE_MS = 120_000;

/**
 * Starts a receiver that answers with each of the statuses in turn, and then with 200.
 * @param {import('node:test').TestContext} t
 * @param {number[]} statuses
 */
async function setUp(t, statuses = []) {
  /** @type {Record<string, any>[]} */
  const received = [];
  const server = createServer(async (request, response) => {
    received.push({ ...JSON.parse(await text(request)), url: request.url, id: request.headers['webhook-id'] });
    response.writeHead(statuses.shift() ?? 200).end(request.url);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  /** @type {string[]} */
  const warnings = [];
  const baseUrl = `http://127.0.0.1:${port}/ping/hunter2/`;
  const monitor = createMonitor({
    baseUrl, game: 'arena-eu', deployment: 'v4', host: 'n1',
    onWarning: (message) => warnings.push(message),
  });
  const sent = async () => {
    assert.ok(await monitor.flush(PATIENCE_MS));
    return received;
  };
  return { baseUrl, monitor, warnings, sent };
}

test('wrap passes this, arguments and the result through, and reports the run', async (t) => {
  const { monitor, sent } = await setUp(t);
  const service = {
    base: 10,
    add: monitor.wrap('saves/eu', /** @this {{base: number}} */ async function (/** @type {number} */ n) { return this.base + n; },
      { cron: '0 */5 * * * *', timezone: 'Asia/Tokyo', graceMs: 1500, items: (sum) => sum }),
  };
  assert.equal(await service.add(2), 12);
  await service.add(3);

  const [registration, start, finish, next] = await sent();
  assert.equal(registration.url, '/ping/hunter2/saves%2Feu/checkin');
  assert.deepEqual(registration.schedule, { cron: '0 */5 * * * *', timezone: 'Asia/Tokyo', dialect: 'node-cron', grace: '1500ms' });
  assert.deepEqual([registration.status, start.status, finish.status], ['log', 'start', 'success']);
  assert.deepEqual([finish.runId, finish.items, finish.game, finish.deployment, finish.host], [start.runId, 12, 'arena-eu', 'v4', 'n1']);
  assert.ok(next.runNumber > start.runNumber);
});

test('a job says how its runs are judged, and reports 0 items', async (t) => {
  const { monitor, sent, warnings } = await setUp(t);
  await monitor.wrap('payout', () => 0, { nodes: 'each', failAfter: 3, recoverAfter: 2, minItems: 1, slowAfterMs: 500, items: (n) => n })();
  const finish = (await sent())[2];
  assert.deepEqual(finish.schedule, { nodes: 'each', failAfter: 3, recoverAfter: 2, minItems: 1, slowAfter: '500ms' });
  assert.equal(finish.items, 0);

  assert.equal(await monitor.wrap('payout', () => 'ran', { failAfter: 0 })(), 'ran');
  assert.match(warnings[0], /failAfter is 0/);
});

test('whatever is thrown is rethrown, and reported without its other properties', async (t) => {
  const { monitor, sent } = await setUp(t);
  class PayoutError extends Error {
    config = { authorization: 'Bearer abc' };
  }
  const fail = monitor.wrap('payout', (/** @type {unknown} */ thrown) => { throw thrown; });
  for (const thrown of [new PayoutError('declined', { cause: new RangeError('limit') }), 'text', undefined]) {
    await assert.rejects(fail(thrown), (error) => error === thrown);
  }
  const failures = (await sent()).filter(({ status }) => status === 'failure');
  assert.deepEqual(failures.map(({ errorClass }) => errorClass), ['PayoutError', 'Error', 'Error']);
  assert.match(failures[0].output, /^Error: declined\n {4}at [^]*\nCaused by: RangeError: limit/);
  assert.doesNotMatch(failures[0].output, /Bearer/);
  assert.equal(failures[1].output, 'text');
});

test('an error that cannot be read is still rethrown and reported', async (t) => {
  const { monitor, sent } = await setUp(t);
  const thrown = Object.assign(new Error(), { message: Object.create(null) });
  await assert.rejects(monitor.wrap('payout', () => { throw thrown; })(), (error) => error === thrown);
  assert.equal((await sent()).at(-1)?.status, 'failure');
});

test('maxRuntimeMs limits a job that registers no schedule', async (t) => {
  const { monitor, sent } = await setUp(t);
  await monitor.wrap('payout', () => {}, { maxRuntimeMs: 1500 })();
  const [start] = await sent();
  assert.equal(Date.parse(start.deadline) - Date.parse(start.startedAt), 1500);
});

test('a process that survives its exceptions blocks only for the first, and when it exits', async (t) => {
  const survive = (/** @type {string} */ baseUrl, /** @type {number} */ timeoutMs) => promisify(execFile)(
    process.execPath, [require.resolve('./scenarios.js'), 'surviving', String(timeoutMs)], { env: { JOBWATCH_BASE_URL: baseUrl } },
  ).catch((error) => error);
  const { baseUrl, sent } = await setUp(t);
  assert.equal((await survive(baseUrl, PATIENCE_MS)).code, 9);
  assert.equal(new Set((await sent()).map(({ id }) => id)).size, 3);

  const { stdout } = await survive(baseUrl, 1);
  assert.equal(stdout, 'blocked\ncaught\ncaught\ncaught\nblocked\n');
});

test('a retry keeps its id and its place, and a refusal is given up without showing the key', async (t) => {
  const { monitor, warnings, sent } = await setUp(t, [503, 409, 404]);
  await monitor.wrap('payout', () => {})();
  const received = await sent();
  assert.deepEqual(received.map(({ status }) => status), ['start', 'start', 'success']);
  assert.equal(received[0].id, received[1].id);
  assert.deepEqual(warnings, ['the collector answered 503', 'the collector answered 404']);
});

test('a process that runs out of work retries its last check-ins first', async (t) => {
  const { baseUrl, sent } = await setUp(t, [503, 200, 503]);
  const script = `require(${JSON.stringify(require.resolve('..'))}).createMonitor().wrap('payout', () => { throw 1; })().catch(() => {})`;
  await promisify(execFile)(process.execPath, ['-e', script], { env: { JOBWATCH_BASE_URL: baseUrl } });
  assert.deepEqual((await sent()).map(({ status }) => status), ['start', 'start', 'failure', 'failure']);
});

test('a full queue drops the oldest check-ins, but no failure', async (t) => {
  const { monitor, warnings, sent } = await setUp(t);
  const run = monitor.wrap('tick', (/** @type {number} */ n) => assert.ok(n > 0));
  await Promise.allSettled(Array.from({ length: 1100 }, (_, n) => run(n)));
  const received = await sent();
  assert.equal(new Set(received.map(({ id }) => id)).size, 1000);
  assert.equal(received.filter(({ status }) => status === 'failure').length, 1);
  assert.match(warnings[0], /oldest are dropped/);
});

test('broken monitoring never fails a job', async (t) => {
  for (const baseUrl of ['', 'localhost:8471/ping/hunter2', 'http://me:hunter2@localhost/ping']) {
    /** @type {string[]} */
    const warnings = [];
    const monitor = createMonitor({ baseUrl, secret: 'hunter2', onWarning: (message) => { warnings.push(message); throw new Error(); } });
    assert.equal(await monitor.wrap('payout', () => 7, { items: () => assert.fail() })(), 7);
    assert.match(warnings.join(), /unwatched.*not signed.*items of payout threw/);
    assert.doesNotMatch(warnings.join(), /hunter2/);
  }
  const { monitor, sent } = await setUp(t, [503, 503]);
  await monitor.wrap('payout', () => {})();
  assert.equal(await monitor.flush(1), false);
  await sent();
});

test('watch registers a task once, in its own zone, and refuses one without a name', async (t) => {
  const { monitor, sent } = await setUp(t);
  const inline = cron.createTask('0 3 * * *', () => {}, { name: 'inline', timezone: 'europe/berlin' });
  assert.equal(monitor.watch(monitor.watch(inline)), inline);
  await sent();
  monitor.watch(cron.createTask('0 4 * * *', __filename, { timezone: 'Asia/Tokyo' }), { job: 'background' });
  assert.deepEqual((await sent()).map(({ job, schedule }) => [job, schedule]), [
    ['inline', { cron: '0 3 * * *', timezone: 'Europe/Berlin', dialect: 'node-cron' }],
    ['background', { cron: '0 4 * * *', timezone: 'Asia/Tokyo', dialect: 'node-cron' }],
  ]);
});

test('a mistake in setting up is one warning, and the job still runs', async (t) => {
  const { monitor, warnings, sent } = await setUp(t);
  for (const old of [require('node-cron-4.2'), require('node-cron-4.2')]) {
    const task = old.createTask('0 3 * * *', () => 'ran', { name: 'old' });
    assert.equal(await monitor.watch(/** @type {any} */ (task)).execute(), 'ran');
  }
  monitor.watch(cron.createTask('0 3 * * *', () => {}));
  assert.equal(await monitor.wrap('payout', () => 7, { graceMs: NaN })(), 7);
  monitor.reportCrashes('');
  assert.deepEqual(warnings.map((warning) => warning.replace('a job runs unwatched: ', '')), [
    'watch needs node-cron 4.4 or later; upgrade it, or use wrap',
    'give the task a name in its options, or watch it with { job: name }',
    'graceMs is NaN, and must be a number of milliseconds',
    'a job needs a name',
  ]);
  assert.deepEqual(await sent(), []);
});

test("a proxy's 522 is retried", async (t) => {
  const { monitor, sent } = await setUp(t, [522]);
  await monitor.wrap('payout', () => {})();
  assert.deepEqual((await sent()).map(({ status }) => status), ['start', 'start', 'success']);
});

test('a slot that no instance ran is missed, and maxExecutions ends the watch', async (t) => {
  const { monitor, sent } = await setUp(t);
  const verdicts = [() => false, () => assert.fail('no quorum'), () => true];
  const task = monitor.watch(cron.schedule('* * * * * *', () => {}, {
    name: 'shared', distributed: true, maxExecutions: 1, logger: monitor.logger({ write() {} }),
    runCoordinator: { shouldRun: () => verdicts.shift()?.() ?? false },
  }));
  await new Promise((resolve) => task.once('task:destroyed', resolve));
  // A loaded machine may miss slots of its own accord.
  const events = (await sent()).filter(({ event }) => !['execution:missed', 'execution:overlap'].includes(event));
  assert.deepEqual(events.map(({ status }) => status), ['log', 'missed', 'start', 'success', 'stop']);
  assert.equal(events[1].output, 'coordinator-error');
});

test('the logger writes what node-cron says as JSON', async (t) => {
  const { monitor } = await setUp(t);
  /** @type {string[]} */
  const lines = [];
  const logger = monitor.logger({ job: 'payout', write: (line) => lines.push(line) });
  await assert.rejects(cron.createTask('0 3 * * *', () => { throw new RangeError('two\nlines'); }, { logger }).execute());
  const { time, 'exception.stacktrace': stack, ...rest } = JSON.parse(lines[0]);
  assert.ok(Date.parse(time));
  assert.match(stack, /client\.test\.js/);
  assert.deepEqual(rest, {
    level: 'error', message: 'two\nlines', logger: 'node-cron', 'exception.type': 'RangeError',
    'game.name': 'arena-eu', 'job.name': 'payout', 'service.version': 'v4', 'host.name': 'n1',
  });
});
