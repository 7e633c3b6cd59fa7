type: log_tail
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

telemetry:
  metrics:
    log_tail_behind_bytes:
      enabled: true
      stability: alpha
      description: Bytes that are in the files and not yet read.
      unit: By
      attributes: [receiver]
      gauge: {value_type: int, async: true}
    log_tail_files:
      enabled: true
      stability: alpha
      description: Files that are followed.
      unit: "{file}"
      attributes: [receiver]
      gauge: {value_type: int, async: true}

tests:
  host: newStorageHost()
  config:
    include: [testdata/*.log]
