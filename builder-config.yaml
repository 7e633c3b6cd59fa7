# The one list of what the distribution holds. `make generate` turns it into
# cmd/otelcol-jobwatch; `ocb --config builder-config.yaml` builds it directly.
dist:
  name: otelcol-jobwatch
  description: Tells whoever is on call that a game job failed or never ran
  version: 0.1.0
  output_path: ./_build

receivers:
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/receiver/logtailreceiver
    path: .
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/receiver/logpollreceiver
    path: .
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/receiver/filelogreceiver v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/receiver/syslogreceiver v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/receiver/kafkareceiver v0.165.0
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/receiver/checkinreceiver
    path: .
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/receiver/sentryreceiver
    path: .

processors:
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/processor/incidentprocessor
    path: .
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

connectors:
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/connector/heartbeatconnector
    path: .
  - gomod: go.opentelemetry.io/collector/connector/forwardconnector v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/connector/countconnector v0.165.0

exporters:
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/exporter/webhookexporter
    path: .
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0

extensions:
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/extension/alertconsoleextension
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/basicauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/bearertokenauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/extension/filestorage
    path: .
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/extension/postgresstorage
    path: .

converters:
  - gomod: github.com/jobwatch/jobwatch v0.0.0
    import: github.com/jobwatch/jobwatch/converter/wiringconverter
    path: .

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
