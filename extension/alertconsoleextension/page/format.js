import { h } from './dom.js';

// Ages go by the collector's clock, since the reader's may be wrong.
let clockOffset = 0;

/** @param {string} collectorNow */
export function setClock(collectorNow) {
  clockOffset = Date.parse(collectorNow) - Date.now();
}

export const now = () => Date.now() + clockOffset;

/** @param {string} at */
export const secondsSince = (at) => (now() - Date.parse(at)) / 1000;

/** Words a length of time in its largest two units at most. @param {number} seconds */
export function span(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.ceil(seconds * 1000)} ms`;
  const whole = Math.round(seconds);
  const [d, hours, m] = [Math.floor(whole / 86400), Math.floor(whole / 3600) % 24, Math.floor(whole / 60) % 60];
  if (d) return hours ? `${d}d ${hours}h` : `${d}d`;
  if (hours) return m ? `${hours}h ${m}m` : `${hours}h`;
  return m ? `${m}m` : `${whole}s`;
}

/** @type {Intl.DateTimeFormatOptions} */
const toTheMinute = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23', timeZoneName: 'short' };

/** @param {string} at */
export const fullTime = (at) => new Date(at).toLocaleString(undefined, { ...toTheMinute, second: '2-digit' });

/** @param {string} start @param {string} end */
export const timeRange = (start, end) => new Intl.DateTimeFormat(undefined, toTheMinute).formatRange(new Date(start), new Date(end));

/** Puts the times in one of the collector's sentences into the browser's zone. @param {string} text */
export const withLocalTimes = (text) => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (at) => (Date.parse(at) > 0 ? fullTime(at) : at));

/** Shows a time as "5m ago" or "in 5m". @param {string} at */
export function when(at) {
  const age = Math.round(secondsSince(at));
  const text = age === 0 ? 'now' : age > 0 ? `${span(age)} ago` : `in ${span(-age)}`;
  return h('time', { datetime: at, title: fullTime(at) }, text);
}

/** @param {string | undefined} at */
export const timeAndAge = (at) => at && [fullTime(at), h('span.quiet', null, ' (', when(at), ')')];

/** @param {number} n */
export const number = (n) => n.toLocaleString('en');

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} name such as rate_limited */
export const words = (name) => name.replaceAll('_', ' ');
