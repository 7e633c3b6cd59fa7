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
    heartbeat_jobs:
      enabled: true
      stability: alpha
      description: Jobs watched.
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

tests:
  config:
    jobs: [{name: backup, every: 1h}]
  host: newHost()
