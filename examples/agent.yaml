# Runs on each game node. It counts the errors in its log files and those sent to it, and sends
# redacted summaries and check-ins to the gateway (gateway.yaml), which decides and alerts.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:JOBWATCH_OTLP:-localhost:4318}
  checkin:
    endpoint: ${env:JOBWATCH_CHECKIN:-localhost:8471}
    ping_key: ${env:JOBWATCH_PING_KEY}
  log_tail:
    include: ["${env:GAME_LOGS:-/var/log/game/*.log}"]
    # On Kubernetes, these are the cluster's own pods and jobwatch's.
    exclude: ["/var/log/pods/{kube-system,jobwatch}_*/**"]
    resource:
      service.name: ${env:GAME_SERVICE:-""} # empty means the container's name, on Kubernetes
      host.name: ${env:JOBWATCH_NODE:-""}

processors:
  incident:
    role: agent
    node: ${env:JOBWATCH_NODE:-""} # empty means the host name
    player_key: ${env:JOBWATCH_PLAYER_KEY}
    # Any rules must be the gateway's: `rules: ${file:/etc/jobwatch/rules.yaml}` on both does that.

exporters:
  otlp_http:
    endpoint: https://${env:JOBWATCH_GATEWAY}
    auth: {authenticator: bearertokenauth}
    tls:
      ca_file: ${env:JOBWATCH_TLS:-/etc/jobwatch/tls}/ca.pem
    # Reports are small. These two halve what each agent takes of the gateway's memory.
    compression: none
    force_attempt_http2: false
    # `incident` keeps each summary until the gateway has it. A queue here would take it early.
    sending_queue: {enabled: false}
    retry_on_failure: {initial_interval: 1s, max_interval: 5s}

extensions:
  bearertokenauth:
    token: ${env:JOBWATCH_FLEET_TOKEN}
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true
    fsync: true

service:
  extensions: [bearertokenauth, file_storage]
  pipelines:
    logs:
      receivers: [otlp, checkin, log_tail]
      processors: [incident]
      exporters: [otlp_http]
