type: alert_console
github_project: jobwatch/jobwatch

status:
  class: extension
  stability:
    alpha: [extension]
  disable_codecov_badge: true

attributes:
  extension:
    description: The component's id.
    type: string

telemetry:
  metrics:
    alert_console_failing_components:
      enabled: true
      stability: alpha
      description: Components that report a failing store, poll or destination.
      unit: "{component}"
      attributes: [extension]
      gauge: {value_type: int, async: true}

tests:
  host: newStorageHost()
  config:
    endpoint: localhost:0
