# Each team's alerts go to its own channel, and the rest to a shared one. What is critical also pages.
# What nobody has acknowledged after 15 minutes goes to the leads. docs/routing.md explains it, and
# `jobwatch route --config routing.yaml team=economy` tries it.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:JOBWATCH_OTLP:-localhost:4318}

processors:
  incident:
    rules:
      - label_attributes: [team]   # from each record, or its resource

exporters:
  webhook/economy:
    url: ${env:SLACK_ECONOMY_WEBHOOK}
    format: slack
    match: {team: economy}

  webhook/chat:
    url: ${env:SLACK_WEBHOOK}
    format: slack
    default: true

  webhook/pager:
    url: ${env:PAGERDUTY_URL:-https://events.pagerduty.com/v2/enqueue}
    format: pagerduty
    routing_key: ${env:PAGERDUTY_ROUTING_KEY}
    conditions:   # any of these, where `match` needs all of its pairs
      - log.attributes["severity"] == "critical"
      - log.attributes["job"] == "store-payout"
    fallback:
      url: ${env:SLACK_ONCALL_WEBHOOK}
      format: slack

  webhook/leads:
    url: ${env:SLACK_LEADS_WEBHOOK}
    format: slack
    match: {severity: [critical, error]}
    escalate_after: 15m

extensions:
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true
    fsync: true
  alert_console:
    endpoint: ${env:JOBWATCH_CONSOLE:-localhost:8470}
    silences:
      - {match: {destination: webhook/leads}, schedule: "0 22 * * *", timezone: Europe/Berlin, for: 9h, comment: quiet hours}

service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs:
      receivers: [otlp]
      processors: [incident]
      exporters: [webhook/economy, webhook/chat, webhook/pager, webhook/leads]
