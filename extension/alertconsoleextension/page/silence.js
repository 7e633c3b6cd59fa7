// What the list of silences and the form share.
import { secondsSince, span, timeRange } from './format.js';
import { code } from './parts.js';
import { act } from './toast.js';

/** Says when it holds, in the browser's zone. @param {Silence} silence @returns {Child} */
export function windowOf({ start, end, schedule, timezone, duration, state }) {
  const times = timeRange(start, end);
  if (!schedule) return `${times} (${span(secondsSince(start) - secondsSince(end))})`;
  const present = { active: `; now ${times}`, scheduled: `; next ${times}` }[state];
  return [`for ${duration} at `, code(schedule), `, ${timezone}`, present];
}

/** @param {Silence} silence @returns {Promise<void>} */
export const cancelSilence = (silence) => act(`silences/${silence.id}/cancel`, {}, () => ({
  text: ['Cancelled the silence “', silence.comment, '”.'],
  // The list has only one window of a recurring silence, and not the bounds of them all.
  undo: silence.schedule ? undefined : () => restore(silence),
}));

/** @param {Silence} silence */
const restore = ({ matchers, start, end, comment }) =>
  act('silences', { matchers, start, end, comment }, () => ({ text: ['Added the silence “', comment, '” again.'] }));
