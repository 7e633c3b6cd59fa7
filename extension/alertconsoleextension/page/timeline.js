// An incident's answer to "why was I not paged?", as `jobwatch why` prints it.
import { h } from './dom.js';
import { fullTime, when, withLocalTimes } from './format.js';
import { address, badge, card, link, meta, rows } from './parts.js';

/** @param {Story} story */
export const timelineCard = ({ answer, anyoneTold, hold, status, steps }) => card('Timeline', null,
  h(`p.answer.${anyoneTold ? 'good' : hold?.reason === 'silenced' ? 'note' : 'warn'}`, null, withLocalTimes(answer),
    status === 'firing' && hold?.until && [' The hold ends ', when(hold.until), '.']),
  rows(steps, stepRow, null));

/** @param {Step} step */
const stepRow = ({ at, kind, destination = '', delivery, text }) => h('li', null,
  badge(kind),
  h('div.what', null, h('div', null, withLocalTimes(text)),
    meta(h('time', { datetime: at }, fullTime(at)), delivery && link(address('deliveries', delivery, { destination }), 'message'))));
