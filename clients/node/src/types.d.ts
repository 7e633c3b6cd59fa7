export interface MonitorOptions {
  /** The ping URL without a job's name: `https://host:8471/ping/<key>`. Default: `$JOBWATCH_BASE_URL`. */
  baseUrl?: string;
  /** A Standard Webhooks secret, with which check-ins are signed. Default: `$JOBWATCH_SECRET`. */
  secret?: string;
  /** Default: `$JOBWATCH_GAME`. */
  game?: string;
  /** Default: `$JOBWATCH_DEPLOYMENT`. */
  deployment?: string;
  /** Default: `$JOBWATCH_HOST`, or the host name. */
  host?: string;
  /** Told when monitoring fails, which never fails a job. Default: a line on standard error. */
  onWarning?: (message: string) => void;
}

export interface JobOptions {
  /** How late the job may start. Default: the collector's. */
  graceMs?: number;
  /** How long a run may take. Default: the collector's. */
  maxRuntimeMs?: number;
}

export interface RunOptions<Result> extends JobOptions {
  /** Counts the items that a good run handled, from what it returned. */
  items?: (result: Result) => number;
  /** A run that handled fewer items has failed. */
  minItems?: number;
  /** `each`: every host that has run the job must run it. Default: `one`. */
  nodes?: 'one' | 'each';
  /** Bad runs in a row before anyone is told. Default: 1. */
  failAfter?: number;
  /** Good runs in a row before the alert resolves. Default: 1. */
  recoverAfter?: number;
  /** A run that is still going after this long raises a warning. */
  slowAfterMs?: number;
}

export interface WatchOptions extends RunOptions<any> {
  /** Default: the task's `name`. */
  job?: string;
}

/** `cron` or `everyMs` registers the job. So does a rule such as `failAfter`, but then no run is ever due. */
export interface WrapOptions<Result> extends RunOptions<Result> {
  cron?: string;
  /** Default: the process's zone. */
  timezone?: string;
  /** Default: `node-cron` for six fields, otherwise `debian`. */
  dialect?: 'debian' | 'node-cron' | 'systemd' | 'kubernetes';
  everyMs?: number;
}

export interface CrashOptions extends Pick<JobOptions, 'graceMs'> {
  /** How often the process says that it is alive. Default: a minute. 0 turns that off. */
  aliveEveryMs?: number;
  /** How long the dying process waits for the collector. Default: 5 s. */
  timeoutMs?: number;
}

export interface LoggerOptions {
  /** Names the job in each line, for a logger that is given to one task. */
  job?: string;
  /** Takes each line, without its end. Default: standard error. */
  write?: (line: string) => void;
}

/** node-cron's `Logger`. */
export interface CronLogger {
  debug(message: string | Error, error?: Error): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string | Error, error?: Error): void;
}

/** What jobwatch uses of node-cron's `TaskContext`. */
export interface CronContext {
  date: Date;
  reason?: string;
  error?: Error;
  execution?: { id: string; reason: string; error?: Error; result?: unknown };
}

export type CronEvent =
  | `execution:${'started' | 'finished' | 'failed' | 'missed' | 'overlap' | 'skipped' | 'maxReached'}`
  | 'task:failed';

/** What jobwatch uses of node-cron's `ScheduledTask`. */
export interface CronTask {
  id: string;
  name?: string;
  getPattern(): string;
  start(): void | Promise<void>;
  execute(): Promise<unknown>;
  on(event: CronEvent, listener: (context: CronContext) => void): void;
}

export interface Monitor {
  /** Registers a node-cron task with its schedule and zone, reports what happens to it, and returns it. */
  watch<Task extends CronTask>(task: Task, options?: WatchOptions): Task;

  /** Returns a function that calls `fn` and reports each call as a run. Results and errors pass through. */
  wrap<This, Args extends unknown[], Result>(
    job: string,
    fn: (this: This, ...args: Args) => Result,
    options?: WrapOptions<Awaited<Result>>,
  ): (this: This, ...args: Args) => Promise<Awaited<Result>>;

  /**
   * Watches this process as the job `job`. An uncaught exception fails it and every open run, and
   * the process then dies as it would have.
   */
  reportCrashes(job: string, options?: CrashOptions): void;

  /** Returns a logger for `cron.setLogger` that writes a line of JSON for each message. */
  logger(options?: LoggerOptions): CronLogger;

  /** Waits until all check-ins have been sent, and says whether that happened in time. Default: 5 s. */
  flush(timeoutMs?: number): Promise<boolean>;
}

export function createMonitor(options?: MonitorOptions): Monitor;
