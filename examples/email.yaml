# Every alert goes by e-mail, in one thread for each incident, with links to the console.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:JOBWATCH_OTLP:-localhost:4318}

processors:
  incident:

exporters:
  webhook/mail:
    format: email
    url: ${env:SMTP_URL:-smtp://mail.example.invalid:587}
    email:
      from: jobwatch <jobwatch@example.invalid>
      to: [ops@example.invalid, lead@example.invalid]
      username: jobwatch
      password: ${env:SMTP_PASSWORD}

extensions:
  file_storage:
    directory: ${env:JOBWATCH_DATA:-/var/lib/jobwatch}
    create_directory: true
    fsync: true
  alert_console:
    endpoint: ${env:JOBWATCH_CONSOLE:-localhost:8470}
    # Where people open the console, such as through a proxy that signs them in.
    external_url: https://jobwatch.example.invalid

service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs:
      receivers: [otlp]
      processors: [incident]
      exporters: [webhook/mail]
