type: log_poll
github_project: jobwatch/jobwatch

status:
  class: receiver
  stability:
    alpha: [logs]
  disable_codecov_badge: true

attributes:
  receiver:
    description: The component's id.
    type: string
  result:
    description: How the poll ended.
    type: string
    enum: [success, failure]

telemetry:
  metrics:
    log_poll_lag_seconds:
      enabled: true
      stability: alpha
      description: Time since the start of the last successful poll.
      unit: s
      attributes: [receiver]
      gauge: {value_type: double, async: true}
    log_poll_polls:
      enabled: true
      stability: alpha
      description: Finished polls.
      unit: "{poll}"
      attributes: [receiver, result]
      sum: {value_type: int, monotonic: true}

tests:
  host: newStorageHost()
  config:
    endpoint: https://api.example.invalid/errors
    schedule: 0 0 29 2 * # so that the test makes no request
