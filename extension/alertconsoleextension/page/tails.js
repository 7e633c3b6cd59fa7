// The log files that log_tail follows.
import { h } from './dom.js';
import { number, plural, when } from './format.js';
import { badge, card, code, facts, meta, rows } from './parts.js';

/** @param {Tail[]} tails */
export const tailsCard = (tails) => tails.length > 0 && card('Log files', null, rows(tails, tailRow, null));

/** @param {Tail} tail */
function tailRow({ receiver, pattern, files, formats = [], behindBytes, lines, leveled, problems = [], notes = [] }) {
  const unlisted = files.total - files.items.length;
  return h('li.component', { 'data-key': `${receiver} ${pattern}` },
    h('div.head', null, h('h3', null, receiver), badge(problems.length ? 'failing' : 'ok')),
    facts([
      ['Pattern', code(pattern)],
      ['Reason', problems.length > 0 && problems.map((problem) => h('div.bad', null, problem))],
      ['Format', formats.join(', ')],
      ['Behind', files.total > 0 && (behindBytes ? size(behindBytes) : 'nothing')],
      ['Levels', levels(leveled, lines)],
      ['Note', notes.length > 0 && notes.map((note) => h('div', null, note))],
    ]),
    files.total > 0 && h('details', null, h('summary', null, plural(files.total, 'file')),
      h('ol', null, files.items.map(fileRow), unlisted > 0 && h('li.quiet', null, `and ${number(unlisted)} more`))));
}

/** @param {TailedFile} file */
const fileRow = ({ path, format, behindBytes, lines, leveled, modified, rotated }) => h('li', null, code(path),
  meta(rotated && 'rotated', format, ['changed ', when(modified)], behindBytes > 0 && `${size(behindBytes)} behind`, levels(leveled, lines)));

/** Rounds down, so that a line without a level never reads as 100%. @param {number} leveled @param {number} lines */
const levels = (leveled, lines) => lines > 0 && `${Math.floor((100 * leveled) / lines)}% of ${plural(lines, 'line')} with a level`;

/** @param {number} bytes */
const size = (bytes) => (bytes < 2 ** 20 ? `${number(Math.ceil(bytes / 2 ** 10))} KiB` : `${number(Math.round(bytes / 2 ** 20))} MiB`);
