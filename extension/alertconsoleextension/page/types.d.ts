// The API's records, as internal/console and internal/console/consoleapi define them. Times are RFC 3339.

interface List<T> { total: number; items: T[] }

interface Alert {
  type: string; status: string; severity: string; incidentKey: string; version: number; summary?: string;
  game?: string; job?: string; errorClass?: string; firstSeen?: string; latestSeen?: string;
  count?: number; affected?: number; nodes?: number; nodeNames?: string[];
  host?: string; environment?: string; acknowledgedUntil?: string; by?: string; comment?: string; inhibits?: number;
  deployment?: string; runId?: string; traceId?: string; scheduledAt?: string;
  latestError?: string; runbook?: string; labels?: Record<string, string>;
}

interface Episode { incidentKey: string; firstSeen?: string; deployment?: string; count: number; told: boolean; fixed?: boolean }

interface Incident extends Alert {
  novelty?: string; noveltyText?: string; knownSince?: string; firstDeployment?: string;
  source?: string; stack?: string; note?: string; chart?: { at: string; count: number }[];
  resolvedAt?: string; silenced?: boolean; output?: string; loggedError?: string;
  hold?: Hold; anyoneTold: boolean; outcomes?: Outcome[]; matchers?: Match; joined?: string; fixed?: boolean;
}

/** A value, or any of several, for each field or label. */
type Match = Record<string, string | string[] | undefined>;

interface Hold { reason: string; detail: string; until?: string; cause?: string }

interface Outcome { destination: string; state: string; text: string }

interface Step { at: string; kind: string; destination?: string; delivery?: string; text: string }

interface Story extends Incident { answer: string; steps: Step[]; messageOnly?: boolean }

interface Why { answer: string; incidents: List<Story> }

interface Job {
  name: string; game?: string; state: string; schedule?: string; scheduleWords?: string; troubles?: string[]; nodes?: number;
  lastCheckIn?: string; nextDeadline?: string; deployment?: string; runs?: Run[];
}

interface Run { at: string; outcome: string; seconds?: number }

interface RunDetail extends Run { host?: string; items?: number; exitStatus?: number; output?: string; outputDropped?: boolean }

interface Totals {
  runs: number; failures: number; missed: number; late: number; successRate: number | null; medianSeconds?: number; longestSeconds?: number;
}

interface DayTotals extends Totals { date: string }

interface JobDetail extends Job {
  incidents: List<Incident>; history: { runs?: RunDetail[]; days?: DayTotals[]; totals: Totals }; historyError?: string;
  otherGames?: string[];
}

interface Poll { runId: string; at: string; seconds: number; rowsRead: number; rowsNew: number; error?: string; answer?: string }

interface LateRows { rows: number; foundAt: string; seconds: number; overlapMinutes: number }

interface Poller {
  name: string; cursor?: string; nextPoll?: string; late?: LateRows; polls?: Poll[]; incidents?: Alert[];
  retrying?: { failures: number; error: string; nextTry: string }; pausedUntil?: string;
}

interface TailedFile { path: string; format?: string; behindBytes: number; lines: number; leveled: number; modified: string; rotated?: boolean }

interface Tail {
  receiver: string; pattern: string; files: List<TailedFile>; formats?: string[]; behindBytes: number; lines: number; leveled: number;
  problems?: string[]; notes?: string[];
}

interface Destination {
  name: string; format: string; pending: number; waiting?: number; failed: number; oldestPending?: string; pausedUntil?: string;
  failingSince?: string; reason?: string; onTime: number; ended: number; deadlineSeconds: number;
}

interface Attempt { at: string; class: string; status?: number; waitSeconds?: number; answer?: string }

interface Delivery {
  key: string; destination: string; state: string; queuedAt: string; endedAt?: string; into?: string; hold?: Hold;
  refused?: string[]; alert: Alert; attempts: Attempt[] | null;
}

interface Silence {
  id: string; matchers: string; start: string; end: string; comment: string; state: string;
  schedule?: string; timezone?: string; duration?: string; configured?: boolean;
}

interface Action {
  at: string; by: string; action: string; detail: string;
  title?: string; incidentKey?: string; job?: string; game?: string; silenceId?: string;
}

interface Warning { problem: string; mend: string }

interface Status {
  now: string; version: string; problems: string[]; troubles: { component: string; since: string; error: string }[];
  incidents: List<Incident>; jobs: List<Job>; failingJobs: number; unrouted: number;
  warnings?: Warning[]; unfinished?: Warning[]; pollers: Poller[]; destinations: Destination[];
  tails: Tail[]; silences: List<Silence>; watchdog?: { lastPing?: string; problem?: string };
}

/** What the address after # asks for: #/section/key?params. */
interface Route { hash: string; section: string; key: string; params: URLSearchParams }

/** How an action went. */
interface Report { text: Child; tone?: 'good' | 'note' | 'warn' | 'bad'; undo?: () => unknown }

/** Content of an element. A string is always text, and an absent value is left out. */
type Child = Node | string | false | null | undefined | Child[];

type View = (route: Route, status: Status) => Child | Promise<Child>;
