// One job's page, and the pieces of it that its row shows too.
import { explain, get } from './api.js';
import { h } from './dom.js';
import { fullTime, number, span, timeAndAge, words } from './format.js';
import { incidentRow } from './incidents.js';
import { address, badge, button, card, code, empty, facts, heading, more, rows, strip } from './parts.js';
import { daysCard, runsCard, runsOf, timesCard } from './runs.js';
import { openSilenceForm } from './silence-form.js';
import { act, toast } from './toast.js';

/** @param {string} name @param {string} game @param {Status} status */
export async function jobPage(name, game, status) {
  /** @type {JobDetail} */
  const job = await get('job', { name, game });
  return [
    heading([badge(job.state), ' ', nameOf(job)], jobButtons(job, status)),
    job.historyError && h('p.notice', null, h('span.bad', null, `Its runs and totals cannot be read now: ${job.historyError}`)),
    h('div.columns', null,
      h('div', null,
        card('Incidents', null, rows(job.incidents.items, incidentRow, empty('None.')),
          more(job.incidents, address('incidents', '', { q: `${name} ${game}`.trim() }))),
        timesCard(runsOf(job))),
      h('div', null, card('Details', null, details(job)), daysCard(job))),
    runsCard(runsOf(job), runStrip(job)),
  ];
}

/** @param {Job} job */
const nameOf = ({ name, game }) => [name, game && [' on ', game]];

/** @param {Job} job */
const details = (job) => facts([
  ['Trouble', troubleOf(job)],
  ['Schedule', job.scheduleWords ?? 'none, so only a failed run raises an alert'],
  ['Expression', !job.schedule?.startsWith('every ') && scheduleOf(job)],
  ['Deadline', timeAndAge(job.nextDeadline)],
  ['Last seen', timeAndAge(job.lastCheckIn) ?? 'never'],
  ['Nodes', !!job.nodes && number(job.nodes)],
  ['Deployment', job.deployment],
]);

/** @param {Job} job */
export function troubleOf({ state, troubles }) {
  if (troubles) return h('span.bad', null, troubles.map((type) => words(type.replace(/^job_/, ''))).join(', '));
  if (state === 'late') return h('span.warn', null, 'due, and still inside its grace');
  return state === 'failed' && h('span.bad', null, 'its last run was bad; no incident is open');
}

/** @param {Job} job */
export const scheduleOf = ({ schedule }) => schedule && code(schedule.replace(/(?<=m)0s$/, '').replace(/(?<=h)0m$/, ''));

/** @param {Job} job */
export const runStrip = ({ runs = [] }) =>
  strip(runs.map(({ at, outcome, seconds }) => ({ outcome, title: `${fullTime(at)}: ${outcome}${seconds ? `, ${span(seconds)}` : ''}` })));

export const legend = () => h('p.legend', null, ['success', 'failure', 'missed', 'timeout', 'running', 'excused', 'stale'].map((outcome) =>
  h('span', null, h('i', { 'data-outcome': outcome }), outcome)));

/** @param {Job} job @param {Status} status */
export function jobButtons(job, status) {
  const paused = job.state === 'paused';
  return [
    button('Silence', () => silenceJob(job, status), job.name),
    button(paused ? 'Resume' : 'Pause', () => setPaused(job, !paused), job.name, 'pause'),
  ];
}

/**
 * A job without a game may log errors that name one. So its name alone is proposed, unless that would cover other jobs.
 * @param {Job} job @param {Status} status
 */
async function silenceJob({ name, game }, status) {
  if (game) return openSilenceForm(status, { game, job: name });
  try {
    /** @type {JobDetail} */
    const { otherGames } = await get('job', { name });
    openSilenceForm(status, { game: otherGames && [''], job: name });
  } catch (error) {
    toast({ text: [name, ` cannot be silenced now: ${explain(error)}.`], tone: 'bad' });
  }
}

/** @param {Job} job @param {boolean} paused @returns {Promise<void>} */
const setPaused = (job, paused) => act(paused ? 'jobs/pause' : 'jobs/resume', { name: job.name, game: job.game }, () => ({
  text: paused ? ['Paused ', nameOf(job), '.'] : ['Watching ', nameOf(job), ' again.'], undo: () => setPaused(job, !paused),
}));
