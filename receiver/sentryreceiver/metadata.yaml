type: sentry
github_project: jobwatch/jobwatch

status:
  class: receiver
  stability:
    alpha: [logs]
  disable_codecov_badge: true

attributes:
  item_type:
    name_override: type
    description: The item's type in Sentry's protocol, or "other".
    type: string
  outcome:
    description: stored, dropped (a type that makes no record), limited (over the rate limit) or refused (by the pipeline).
    type: string
  project:
    description: The project's id.
    type: string
  receiver:
    description: The receiver's id.
    type: string
  status:
    description: The HTTP status of the answer.
    type: int

telemetry:
  metrics:
    sentry_items:
      enabled: true
      stability: alpha
      description: Items that were read. Each log of a batch counts as one.
      unit: "{item}"
      attributes: [receiver, project, item_type, outcome]
      sum: {value_type: int, monotonic: true}
    sentry_refusals:
      enabled: true
      stability: alpha
      description: Requests that were not answered 200, apart from those that auth refused.
      unit: "{request}"
      attributes: [receiver, status]
      sum: {value_type: int, monotonic: true}
    sentry_sdk_discards:
      enabled: true
      stability: alpha
      description: Errors and check-ins that SDKs say they could not send, or held back after a 429.
      unit: "{item}"
      attributes: [receiver, project]
      sum: {value_type: int, monotonic: true}

tests:
  config:
    endpoint: localhost:0
    projects: [{id: 1, key: only_for_tests}]
