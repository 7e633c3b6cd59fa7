# A rota of two teams. Each hears of its own alerts in chat, by day. What is critical pages at any hour, and
# if nobody acknowledges it in 15 minutes, the lead gets an e-mail. docs/routing.md tells a week of it, and
# `jobwatch route --config rota.yaml job=payout` tries it.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:JOBWATCH_OTLP:-localhost:4318}

connectors:
  heartbeat:
    jobs:
      - {name: payout, game: arena-eu, schedule: "0 2 * * *", timezone: Europe/Berlin, severity: critical, labels: {team: economy}}
      - {name: ranking, game: arena-eu, schedule: "0 * * * *", labels: {team: live}}

processors:
  incident:
    rules:
      - name: server_crashed
        conditions: [log.severity_number >= SEVERITY_NUMBER_FATAL]
        severity: critical
        label_attributes: [team]   # from each record, or its resource
      - conditions: [log.severity_number >= SEVERITY_NUMBER_ERROR and log.severity_number < SEVERITY_NUMBER_FATAL]
        label_attributes: [team]
        resolve_after: 12h         # so that the night's errors are still open in the morning

exporters:
  webhook/economy:
    url: ${env:SLACK_ECONOMY_WEBHOOK}
    format: slack
    match: {team: economy}

  webhook/live:
    url: ${env:SLACK_LIVE_WEBHOOK}
    format: slack
    match: {team: {not: economy}}  # its own, and whatever has no team

  webhook/pager:
    url: ${env:PAGERDUTY_URL:-https://events.pagerduty.com/v2/enqueue}
    format: pagerduty
    routing_key: ${env:PAGERDUTY_ROUTING_KEY}
    match: {severity: critical}

  webhook/lead:
    url: ${env:SMTP_URL:-smtp://mail.example.invalid:587}
    format: email
    email:
      from: jobwatch <jobwatch@example.invalid>
      to: [lead@example.invalid]
      username: jobwatch
      password: ${env:SMTP_PASSWORD}
    match: {severity: critical}
    escalate_after: 15m

extensions:
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true
    fsync: true
  alert_console:
    endpoint: ${env:JOBWATCH_CONSOLE:-localhost:8470}
    silences:
      - {match: {destination: [webhook/economy, webhook/live]}, schedule: "0 22 * * *", timezone: Europe/Berlin, for: 10h, comment: chat is for the day}
      - {match: {game: arena-eu}, schedule: "0 4 * * 2", timezone: Europe/Berlin, for: 2h, comment: weekly patch}

service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs/checkins:
      receivers: [otlp]
      exporters: [heartbeat]
    logs/alerts:
      receivers: [otlp, heartbeat]
      processors: [incident]
      exporters: [webhook/economy, webhook/live, webhook/pager, webhook/lead]
