# One member of a consumer group. It counts the errors in its share of a topic, and sends redacted
# summaries to the gateway (gateway.yaml). docs/fleet.md explains it.

receivers:
  kafka:
    brokers: ["${env:KAFKA_BROKER}"]
    logs:
      topics: ["${env:KAFKA_TOPIC:-game-logs}"]
      encoding: otlp_proto
    group_id: jobwatch
    # With `latest`, what comes before the group's first commit could be lost.
    initial_offset: earliest
    # A message is marked only once `incident` has stored its counts, and each fetch is then committed.
    # One that cannot be decoded is logged and passed over, since it would block its partition for good.
    message_marking: {after: true, on_error: false, on_permanent_error: true}
    autocommit: {enable: false}
    # While the disk is full, say, the same message is offered again without end.
    error_backoff: {enabled: true, initial_interval: 100ms, max_interval: 5s, multiplier: 2, max_elapsed_time: 0s}

processors:
  incident:
    role: agent
    node: ${env:JOBWATCH_NODE:-""} # empty means the host name
    player_key: ${env:JOBWATCH_PLAYER_KEY}

exporters:
  otlp_http:
    endpoint: https://${env:JOBWATCH_GATEWAY}
    auth: {authenticator: bearertokenauth}
    tls:
      ca_file: ${env:JOBWATCH_TLS:-/etc/jobwatch/tls}/ca.pem
    # `incident` keeps each summary until the gateway has it. A queue here would take it early.
    sending_queue: {enabled: false}
    retry_on_failure: {initial_interval: 1s, max_interval: 5s}

extensions:
  bearertokenauth:
    token: ${env:JOBWATCH_FLEET_TOKEN}
  # What is committed and not yet reported is only here, so the directory must outlive the process.
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true

service:
  extensions: [bearertokenauth, file_storage]
  pipelines:
    logs:
      receivers: [kafka]
      processors: [incident]
      exporters: [otlp_http]
