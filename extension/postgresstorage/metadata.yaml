type: postgres_storage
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
    postgres_storage_owner:
      enabled: true
      stability: alpha
      description: 1 while this instance holds the lease, and 0 while it stands by.
      unit: "{lease}"
      attributes: [extension]
      gauge: {value_type: int, async: true}

tests:
  skip_lifecycle: true # Start waits for a database. lease_test.go starts and stops it on a real one.
  config:
    dsn: postgres://db.example.invalid/jobwatch
