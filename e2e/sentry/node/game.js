// Reports the fault that its argument names through Sentry's SDK for Node.js, to SENTRY_DSN.
'use strict';
const { setTimeout: sleep } = require('node:timers/promises');
const Sentry = require('@sentry/node');

Sentry.init({ release: '2026.10.18-4', environment: 'production', serverName: 'node-7' });
Sentry.setUser({ id: 'kqzv-player', username: 'Zaphod77', email: 'kqzv@example.invalid', ip_address: '203.0.113.9' });
// The SDK compresses only what is large.
Sentry.addBreadcrumb({ message: 'kqzv-breadcrumb', data: { padding: 'x'.repeat(40_000) } });

/** @param {number} match */
function settle(match) {
  Sentry.captureException(new Error(`match ${match} of Zaphod77 was not settled`, { cause: new Error('ledger is locked') }));
}

/** @param {number} match */
function refund(match) {
  Sentry.captureException(new Error(`match ${match} of Zaphod77 was not settled`, { cause: new Error('ledger is locked') }));
}

/** @type {Record<string, () => unknown>} */
const faults = {
  error() {
    Sentry.setTags({ game: 'arena-us', job: 'settlement' });
    settle(17);
  },
  twice() {
    settle(17);
    settle(9001);
    refund(17);
  },
  crash() {
    setImmediate(() => JSON.parse('null').score);
  },
  log() {
    Sentry.logger.info('match started');
    Sentry.logger.error(Sentry.logger.fmt`shop ${4} is closed to Zaphod77`);
  },
  async 'failed run'() {
    const payout = async () => {
      await sleep(1000);
      throw new Error('ledger is locked');
    };
    await Sentry.withMonitor('payout', payout, { schedule: { type: 'interval', value: 1, unit: 'month' } }).catch(Sentry.captureException);
  },
  async 'last run'() {
    await Sentry.withMonitor('backup', () => sleep(200), {
      schedule: { type: 'crontab', value: '* * * * * *' }, checkinMargin: 0.05, timezone: 'Europe/Berlin',
    });
  },
};

Promise.resolve(faults[process.argv[2]]()).then(() => Sentry.flush(60_000));
