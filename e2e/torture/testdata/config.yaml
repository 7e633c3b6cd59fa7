# Every component at once, with periods short enough for a test.
receivers:
  log_poll: {endpoint: "${env:GAME_API}", interval: 1s}
  otlp: {protocols: {http: {endpoint: "${env:JOBWATCH_OTLP}"}}}
  checkin: {endpoint: "${env:JOBWATCH_CHECKIN}", ping_key: "${env:JOBWATCH_PING_KEY}"}
  log_tail: {include: ["${env:GAME_LOGS}/*.log"]}
  sentry: {endpoint: "${env:JOBWATCH_SENTRY}", projects: [{id: 1, key: "${env:SENTRY_KEY}"}]}
connectors:
  heartbeat:
processors:
  incident:
    rules: [{resolve_after: 1s, repeat_interval: 2s}]
exporters:
  webhook:
    url: ${env:ALERT_WEBHOOK}
    timeout: 300ms
    retry_on_failure: {initial_interval: 10ms, max_interval: 100ms}
  webhook/lead:
    url: ${env:LEAD_WEBHOOK}
    match: {job: "rota-*"}
    escalate_after: 4s
extensions:
  alert_console: {endpoint: "${env:JOBWATCH_CONSOLE}"}
  file_storage: {directory: "${env:JOBWATCH_DATA}", fsync: true}
service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs/checkins: {receivers: [log_poll, otlp, checkin, sentry], exporters: [heartbeat]}
    logs/alerts: {receivers: [log_poll, otlp, checkin, log_tail, sentry, heartbeat], processors: [incident], exporters: [webhook, webhook/lead]}
