import { h } from './dom.js';
import { plural, when } from './format.js';
import { jobButtons, jobPage, legend, runStrip, scheduleOf, troubleOf } from './job.js';
import { listCard } from './list.js';
import { badge, buttons, code, empty, heading, jobAddress, meta } from './parts.js';

/** @type {View} */
export async function jobsView(route, status) {
  if (route.key) return jobPage(route.key, route.params.get('game') ?? '', status);
  return [
    heading('Jobs'),
    await listCard(route, {
      path: 'jobs', states: ['failing', 'running', 'late', 'failed', 'ok', 'new', 'paused'], none: noJobs(),
      row: (/** @type {Job} */ job) => jobRow(job, buttons(jobButtons(job, status))),
    }),
    legend(),
  ];
}

export const noJobs = () => empty('No job of yours is watched yet, so one that never starts would go unnoticed. List it under ',
  code('heartbeat.jobs'), ', and run it with ', code('jobwatch run --url PING_URL -- COMMAND'), '.');

/** @param {Job} job @param {Child} [actions] */
export const jobRow = (job, actions) => h('li', { 'data-key': JSON.stringify([job.name, job.game]) },
  badge(job.state),
  h('div.what', null,
    h('div', null, h('a.title', { href: jobAddress(job.name, job.game) }, job.name), job.game && h('span.quiet', null, ' on ', job.game)),
    meta(troubleOf(job), scheduleOf(job),
      (job.nodes ?? 0) > 1 && plural(job.nodes ?? 0, 'node'),
      job.lastCheckIn ? ['seen ', when(job.lastCheckIn)] : 'never seen',
      job.nextDeadline && ['next deadline ', when(job.nextDeadline)])),
  runStrip(job),
  actions);
