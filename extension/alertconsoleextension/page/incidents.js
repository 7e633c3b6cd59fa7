import { ackButtons, holderNotice, holderOf } from './ack.js';
import { explain, get } from './api.js';
import { deliveryRow } from './deliveries.js';
import { h } from './dom.js';
import { fullTime, now, number, plural, timeAndAge, when } from './format.js';
import { listCard } from './list.js';
import { deploymentLink, episodesCard, noveltyFilters, noveltyOf } from './novelty.js';
import { address, badge, block, button, card, code, empty, facts, heading, jobAddress, link, meta, more, rows, titleOf, toneOf } from './parts.js';
import { openSilenceForm } from './silence-form.js';
import { timelineCard } from './timeline.js';

/** @type {View} */
export async function incidentsView(route, status) {
  if (route.key) return incidentPage(route, status);
  return [heading('Incidents'), await listCard(route, {
    path: 'incidents', states: ['firing', 'resolved'], row: incidentRow, filters: noveltyFilters(route),
    none: empty('No incidents yet. One opens when errors meet a rule, or when a job fails or misses its time.'),
  })];
}

/** @param {Incident} incident */
const stateOf = (incident) => (incident.status === 'firing' ? incident.severity : incident.status);

/** @param {Incident} incident */
export const incidentRow = (incident) => h('li', { 'data-key': incident.incidentKey },
  badge(stateOf(incident)),
  h('div.what', null,
    h('a.title', { href: address('incidents', incident.incidentKey) }, titleOf(incident)),
    incident.latestError && !titleOf(incident).includes(incident.latestError) && h('div.sample', null, incident.latestError),
    meta(noveltyOf(incident), incident.errorClass, incident.host, incident.environment, ...ownLabels(incident),
      incident.resolvedAt ? ['resolved ', when(incident.resolvedAt)] : incident.firstSeen && ['began ', when(incident.firstSeen)],
      told(incident))),
  h('div.trend', null, chart(incident), h('b', null, number(incident.count ?? 1))));

/** The first labels that people have chosen. OpenTelemetry's have a dot in their names. @param {Alert} alert */
const ownLabels = ({ labels = {} }) =>
  Object.entries(labels).filter(([name]) => !name.includes('.')).slice(0, 3).map(([name, value]) => [name, '=', value]);

/** Answers "does anyone know?". @param {Incident} incident */
function told(incident) {
  const { hold, silenced, outcomes = [] } = incident;
  const holder = holderOf(incident);
  const reason = hold?.reason ?? (silenced && 'silenced');
  const parts = [
    ...outcomes.filter(({ state }) => state !== 'not_taken' && state !== 'no_message').map(({ state, text }) => h(`span.${toneOf(state)}`, null, text)),
    holder && h('span.note', { title: incident.comment }, holder),
    reason && reason !== 'acknowledged' && h(`span.${toneOf(reason)}`, { title: hold?.detail }, reason, causeLink(hold)),
  ].filter(Boolean);
  return parts.length ? parts.map((part, i) => [i > 0 && ', ', part]) : h('span.warn', null, 'no message sent');
}

/** @param {Hold | undefined} hold */
const causeLink = (hold) => hold?.cause && [' by ', link(address('incidents', hold.cause), 'its cause')];

/** Draws the count as steps up to now, so that a flat end means that the errors have stopped. @param {Incident} incident */
function chart(incident) {
  const fallback = { at: incident.firstSeen ?? new Date(now()).toISOString(), count: incident.count ?? 1 };
  const points = incident.chart?.length ? incident.chart : [fallback];
  const times = points.map(({ at }) => Date.parse(at));
  const last = times.length - 1;
  // The last point is taken when the chart is read, but its count was reached at the latest error.
  if (last > 0 && incident.latestSeen) times[last] = Math.max(times[last - 1], Math.min(times[last], Date.parse(incident.latestSeen)));
  const length = Math.max((incident.resolvedAt ? Date.parse(incident.resolvedAt) : now()) - times[0], 1);
  const top = Math.max(1, ...points.map((point) => point.count));
  const steps = points.map(({ count }, i) =>
    `H${Math.min(100, 4 + (96 * (times[i] - times[0])) / length).toFixed(1)}V${(29 - (27 * count) / top).toFixed(1)}`);
  const line = `M0 29${steps.join('')}H100`;
  return h(`svg.chart.${toneOf(stateOf(incident))}`,
    { viewBox: '0 0 100 30', preserveAspectRatio: 'none', role: 'img', 'aria-label': `The count has risen to ${top} since ${fullTime(points[0].at)}` },
    h('path.area', { d: `${line}V30H0Z` }), h('path.line', { d: line }));
}

/** Reads an incident's deliveries. Its page is of use without them. @param {string} key */
async function readMessages(key) {
  try {
    /** @type {List<Delivery>} */
    const messages = await get('deliveries', { incident: key });
    return { messages, noMessages: 'No destination has a message about this incident.' };
  } catch (error) {
    return { messages: { total: 0, items: [] }, noMessages: `They cannot be shown: ${explain(error)}.` };
  }
}

/** @param {Route} route @param {Status} status */
async function incidentPage(route, status) {
  const { key } = route;
  /** @type {Why} */
  const why = await get('why', { key, limit: '1' });
  const [incident] = why.incidents.items;
  if (!incident) return empty('No incident that is still kept has the key ', code(key), '.');
  const silence = () => openSilenceForm(status, incident.matchers);
  // Messages link to the form. The parameter goes, so that a refresh does not open it again.
  if (route.params.has('silence') && route.hash === location.hash) {
    location.replace(address('incidents', key));
    silence();
  }
  const { messages, noMessages } = await readMessages(incident.incidentKey);
  const episodes = await episodesCard(incident);
  const { runbook, output, loggedError } = incident;
  // A runbook may be built from log fields, so only a web address becomes a link.
  const runbookLink = runbook && /^https?:\/\//i.test(runbook) && h('a.button.primary', { href: runbook, target: '_blank', rel: 'noreferrer' }, 'Runbook');
  return [
    heading([badge(stateOf(incident)), ' ', titleOf(incident)], runbookLink, button('Silence', silence), ackButtons(incident)),
    holderNotice(incident),
    incident.note && h('p.notice', null, incident.note),
    h('div.columns', null,
      h('div', null,
        card('Count', h('b', null, number(incident.count ?? 1)), h('div.graph', null, chart(incident),
          h('div.axis', null, h('span', null, incident.firstSeen && when(incident.chart?.[0]?.at ?? incident.firstSeen)),
            h('span', null, incident.resolvedAt ? when(incident.resolvedAt) : 'now')))),
        (incident.latestError || incident.stack) && card('Latest error', h('span.quiet', null, 'redacted'), block(loggedError ?? incident.latestError), block(incident.stack)),
        loggedError && output && output !== loggedError && card("The failed run's output", h('span.quiet', null, 'redacted'), block(output)),
        timelineCard(incident),
        card('Messages', null, rows(messages.items, deliveryRow, empty(noMessages)),
          more(messages, address('deliveries', '', { incident: incident.incidentKey })))),
      h('div', null, card('Details', null, details(incident, !runbookLink)), episodes)),
  ];
}

/** @param {Incident} incident @param {boolean} showRunbook */
const details = (incident, showRunbook) => facts([
  ['Told', told(incident)],
  ['Held', !holderOf(incident) && incident.hold?.detail],
  ['Inhibits', !!incident.inhibits && plural(incident.inhibits, 'incident')],
  ['Novelty', noveltyOf(incident)],
  ['Type', incident.type],
  ['Game', incident.game],
  ['Job', incident.job && (incident.type.startsWith('job_') || incident.joined ? link(jobAddress(incident.job, incident.game), incident.job) : incident.job)],
  ['Host', incident.host],
  ['Environment', incident.environment],
  ['Error class', incident.errorClass],
  ['First seen', timeAndAge(incident.firstSeen)],
  ['Latest seen', timeAndAge(incident.latestSeen)],
  ['Scheduled', timeAndAge(incident.scheduledAt)],
  ['Resolved', incident.resolvedAt && [timeAndAge(incident.resolvedAt), incident.by && [' by ', incident.by], incident.fixed && ', as fixed']],
  ['Affected', !!incident.affected && plural(incident.affected, 'player')],
  ['Nodes', !!incident.nodes && [number(incident.nodes), incident.nodeNames && ` (${incident.nodeNames.join(', ')})`]],
  ['Deployment', deploymentLink(incident.deployment)],
  ['Known since', incident.novelty !== 'new' && incident.knownSince && [timeAndAge(incident.knownSince), ' ', deploymentLink(incident.firstDeployment)]],
  ['Poller', incident.source && link(address(''), incident.source)],
  ['Run', incident.runId && code(incident.runId)],
  ['Trace', incident.traceId && code(incident.traceId)],
  ['Runbook', showRunbook && incident.runbook],
  ['Labels', incident.labels && Object.entries(incident.labels).map(([name, value]) => h('div', null, code(`${name}=${value}`)))],
  ['Key', code(incident.incidentKey)],
]);
