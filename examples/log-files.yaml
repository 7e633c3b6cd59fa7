# Alerts on the errors and crashes in a game node's log files. docs/log-files.md explains it.

receivers:
  log_tail:
    include: ["${env:GAME_LOGS:-/var/log/game/*.log}"]
    resource: {service.name: "${env:GAME_SERVICE:-game-server}"}

processors:
  incident:

exporters:
  webhook: {url: "${env:ALERT_WEBHOOK}"}

extensions:
  file_storage: {directory: "${env:JOBWATCH_DATA:-/var/lib/jobwatch}", create_directory: true, fsync: true}
  alert_console: {endpoint: "${env:JOBWATCH_CONSOLE:-localhost:8470}"}

service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs: {receivers: [log_tail], processors: [incident], exporters: [webhook]}
