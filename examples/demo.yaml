# What `make demo` runs. Its periods are seconds, where a real game's would be minutes.

receivers:
  log_poll:
    endpoint: ${env:GAME_API}
    interval: 1s
  log_tail:
    include: ["${env:GAME_LOGS:-/var/log/game/*.log}"]
    resource: {game.name: arena-eu, job.name: arena-server}
  checkin:
    endpoint: ${env:JOBWATCH_CHECKIN:-localhost:8471}
    ping_key: ${env:JOBWATCH_PING_KEY}

connectors:
  heartbeat:
    jobs:
      - name: leaderboard-rebuild
        game: arena-eu
        every: 6s
        grace: 2s

processors:
  incident:
    rules:
      - name: game_job_failure
        runbook: https://ops.example.invalid/runbooks/game-jobs

exporters:
  webhook:
    url: ${env:ALERT_WEBHOOK}

extensions:
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true
    fsync: true
  alert_console:
    endpoint: ${env:JOBWATCH_CONSOLE:-localhost:8470}

service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs/checkins:
      receivers: [log_poll, checkin]
      exporters: [heartbeat]
    logs/alerts:
      receivers: [log_poll, log_tail, checkin, heartbeat]
      processors: [incident]
      exporters: [webhook]
