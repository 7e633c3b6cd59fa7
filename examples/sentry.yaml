# Takes errors, crashes, logs and cron check-ins from Sentry's SDKs.
# The DSN is http://<key>@localhost:8472/1. For other machines, set JOBWATCH_SENTRY and add `tls`.

receivers:
  sentry:
    endpoint: ${env:JOBWATCH_SENTRY:-localhost:8472}
    projects:
      - id: 1
        key: ${env:SENTRY_KEY}      # openssl rand -hex 16
        game: arena-eu

connectors:
  heartbeat:                        # monitors register themselves

processors:
  incident:

exporters:
  webhook:
    url: ${env:ALERT_WEBHOOK}

extensions:
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true
    fsync: true

service:
  extensions: [file_storage]
  pipelines:
    logs/checkins:
      receivers: [sentry]
      exporters: [heartbeat]
    logs/alerts:
      receivers: [sentry, heartbeat]
      processors: [incident]
      exporters: [webhook]
