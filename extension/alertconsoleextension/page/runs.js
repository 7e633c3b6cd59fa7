// A job's runs: their times, their days, and each with what it reported.
import { h } from './dom.js';
import { fullTime, now, number, plural, span, timeAndAge } from './format.js';
import { badge, block, card, empty, facts, meta, rows, toneOf } from './parts.js';

const keptDays = 90;
const dayLength = 86_400_000;

/** Adds the runs of which only the outcome is known, such as those from before an upgrade. @param {JobDetail} job @returns {RunDetail[]} */
export function runsOf({ runs = [], history }) {
  const detailed = history.runs ?? [];
  const first = Math.min(...detailed.filter(({ outcome }) => outcome !== 'running').map(({ at }) => Date.parse(at)));
  const earlier = runs.filter(({ at, outcome }) => outcome !== 'running' && Date.parse(at) < first);
  return [...earlier, ...detailed];
}

/** Unlike span, it keeps the seconds of a run of some minutes. @param {number} seconds */
function took(seconds) {
  if (seconds >= 1 && seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  return whole > 60 && whole < 3600 && whole % 60 ? `${Math.floor(whole / 60)}m ${whole % 60}s` : span(seconds);
}

/** One column of a chart, stacked from the bottom. @param {string} title @param {[style: string, share: number][]} layers */
function bar(title, layers) {
  let floor = 100;
  return h('span', { title }, h('svg', { viewBox: '0 0 1 100', preserveAspectRatio: 'none' }, layers.map(([style, share]) => {
    const from = floor;
    floor -= 100 * share;
    return share > 0 && h(`path.${style}`, { d: `M0 ${from.toFixed(1)}V${floor.toFixed(1)}H1V${from.toFixed(1)}Z` });
  })));
}

/** @param {RunDetail} run */
const finishedIn = ({ outcome, seconds }) => (outcome === 'timeout' ? 0 : seconds ?? 0);

/** @param {RunDetail[]} runs */
export function timesCard(runs) {
  const ended = runs.filter(({ outcome }) => !['running', 'excused', 'late'].includes(outcome));
  const longest = Math.max(0, ...ended.map(finishedIn));
  if (!longest) return ended.length > 0 && card('Run times', null, empty('No run has a time. A run has one if it reports its start as well as its finish.'));
  const bars = ended.map((run) => {
    const [seconds, tone] = [finishedIn(run), toneOf(run.outcome)];
    const title = `${fullTime(run.at)}: ${run.outcome}${seconds ? `, ${took(seconds)}` : ''}`;
    return bar(title, [seconds ? [tone, Math.max(0.02, seconds / longest)] : [`${tone}.hollow`, tone === 'bad' ? 1 : 0.04]]);
  });
  return card('Run times', h('small', null, 'dashed: no time is known'), h('div.graph', null,
    h('div.axis', null, took(longest)),
    h('div.bars', { role: 'img', 'aria-label': `The longest of ${plural(ended.length, 'run')} took ${took(longest)}` }, bars),
    h('div.axis', null, [ended[0], ended[ended.length - 1]].map(({ at }) => h('span', null, fullTime(at))))));
}

/** @param {Totals} totals */
const counts = ({ runs, failures, missed, late }) =>
  `${plural(runs, 'run')}, ${number(failures)} failed, ${number(missed)} missed${late ? ` (${number(late)} ran late)` : ''}`;

/** @param {string} date @param {Totals | undefined} totals */
function dayBar(date, totals) {
  if (!totals || totals.successRate === null) return bar(`${date}: no runs`, [['idle', 0.15]]);
  const rate = totals.successRate;
  // One bad run in a thousand must still show.
  const bad = rate < 1 ? Math.max(0.25, 1 - rate) : 0;
  const median = totals.medianSeconds ? `, median ${took(totals.medianSeconds)}` : '';
  return bar(`${date}: ${counts(totals)}${median}`, [['good', 0.6 * (1 - bad)], ['bad', bad && 0.4 + 0.6 * bad]]);
}

/** @param {JobDetail} job */
export function daysCard({ history: { days = [], totals } }) {
  if (totals.successRate === null) return null;
  const byDate = new Map(days.map((day) => [day.date, day]));
  const dates = Array.from({ length: keptDays + 1 }, (_, i) => new Date(now() - (keptDays - i) * dayLength).toISOString().slice(0, 10));
  const badDays = days.filter(({ successRate }) => (successRate ?? 1) < 1).length;
  return card(`Last ${keptDays} days`, h('small', null, 'by the day in UTC'),
    h('div.graph', null,
      h('div.bars.days', { role: 'img', 'aria-label': `${plural(badDays, 'day')} had a bad run` }, dates.map((date) => dayBar(date, byDate.get(date)))),
      h('div.axis', null, h('span', null, dates[0]), h('span', null, 'today'))),
    facts([
      // Rounded down, so that only a job without a fault has 100%.
      ['Success', `${Math.floor(totals.successRate * 1000 + 1e-9) / 10}%`],
      ['Runs', counts(totals)],
      ['Median', !!totals.medianSeconds && took(totals.medianSeconds)],
      ['Longest', !!totals.longestSeconds && took(totals.longestSeconds)],
    ]));
}

/** @param {RunDetail[]} runs @param {Child} aside */
export const runsCard = (runs, aside) => card('Runs', aside, rows(runs.toReversed(), runRow, empty('It has not run yet.')));

/** @param {RunDetail} run */
const runRow = (run) => h('li.run', { 'data-key': `${run.at} ${run.host}` },
  badge(run.outcome),
  h('div.what', null,
    meta(timeAndAge(run.at), run.host && `on ${run.host}`,
      !!run.seconds && `${run.outcome === 'timeout' ? 'no finish within' : 'took'} ${took(run.seconds)}`,
      run.items !== undefined && plural(run.items, 'item'),
      !!run.exitStatus && `exit status ${run.exitStatus}`,
      run.outcome === 'late' && 'its run began after the grace',
      run.outputDropped && 'its output is no longer kept'),
    run.output && h('details', null, h('summary', null, run.output.trim().split('\n').at(-1)), block(run.output))));
