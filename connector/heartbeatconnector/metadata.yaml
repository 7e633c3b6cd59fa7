type: heartbeat
github_project: jobwatch/jobwatch

status:
  class: connector
  stability:
    alpha: [logs_to_logs]
  disable_codecov_badge: true

attributes:
  connector:
    description: The connector's id.
    type: string
  game:
    description: The job's game, which may be empty.
    type: string
  job_name:
    description: The job's name.
    type: string
  state:
    description: The job's state.
    type: string
    enum: [failing, running, late, failed, ok, new, paused]

telemetry:
  metrics:
    heartbeat_alerts:
      enabled: true
      stability: alpha
      description: Alerts emitted.
      unit: "{alert}"
      attributes: [connector]
      sum: {value_type: int, monotonic: true, async: true}
    heartbeat_checkins:
      enabled: true
      stability: alpha
      description: Check-ins taken, without repeats.
      unit: "{checkin}"
      attributes: [connector]
      sum: {value_type: int, monotonic: true, async: true}
    heartbeat_job_last_success_seconds:
      enabled: true
      stability: alpha
      description: When a job's last success arrived, in Unix time, or 0 if it has had none.
      unit: "s"
      attributes: [connector, game, job_name]
      gauge: {value_type: int, async: true}
    heartbeat_job_run_seconds:
      enabled: true
      stability: alpha
      description: How long a job's last finished run took. It is absent if none of its last 20 has a known time.
      unit: "s"
      attributes: [connector, game, job_name]
      gauge: {value_type: double, async: true}
    heartbeat_job_state:
      enabled: true
      stability: alpha
      description: 1 for the state that a job is in.
      unit: "{job}"
      attributes: [connector, game, job_name, state]
      gauge: {value_type: int, async: true}
    heartbeat_jobs:
      enabled: true
      stability: alpha
      description: Jobs watched.
      unit: "{job}"
      attributes: [connector]
      gauge: {value_type: int, async: true}
    heartbeat_jobs_without_metrics:
      enabled: true
      stability: alpha
      description: Jobs that max_job_metrics leaves without metrics of their own.
      unit: "{job}"
      attributes: [connector]
      gauge: {value_type: int, async: true}
    heartbeat_open:
      enabled: true
      stability: alpha
      description: Open incidents.
      unit: "{incident}"
      attributes: [connector]
      gauge: {value_type: int, async: true}
    heartbeat_pending:
      enabled: true
      stability: alpha
      description: Alerts that the next component has yet to accept.
      unit: "{alert}"
      attributes: [connector]
      gauge: {value_type: int, async: true}
    heartbeat_runs_dropped:
      enabled: true
      stability: alpha
      description: Runs that were judged, but are in no totals because storage could not keep up.
      unit: "{run}"
      attributes: [connector]
      sum: {value_type: int, monotonic: true, async: true}

tests:
  config:
    jobs: [{name: backup, every: 1h}]
  host: newHost()
