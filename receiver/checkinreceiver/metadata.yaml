type: checkin
github_project: jobwatch/jobwatch

status:
  class: receiver
  stability:
    alpha: [logs]
  disable_codecov_badge: true

attributes:
  receiver:
    description: The receiver's id.
    type: string
  status:
    description: The HTTP status of the answer.
    type: int

telemetry:
  metrics:
    checkin_refusals:
      enabled: true
      stability: alpha
      description: Requests that were not answered OK, apart from those that auth refused.
      unit: "{request}"
      attributes: [receiver, status]
      sum: {value_type: int, monotonic: true}

tests:
  config:
    endpoint: localhost:0
    signing:
      secrets: [whsec_bm90IGEgc2VjcmV0LCBvbmx5IGZvciB0ZXN0cw==]
  host: newHost()
