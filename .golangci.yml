version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [bodyclose, depguard, errorlint, misspell, modernize, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        # A component imports no other. Go itself keeps each one's internal packages from the rest.
        components-stand-alone:
          list-mode: lax
          files:
            - "${base-path}/connector/**"
            - "${base-path}/converter/**"
            - "${base-path}/exporter/**"
            - "${base-path}/extension/**"
            - "${base-path}/processor/**"
            - "${base-path}/receiver/**"
          allow:
            - github.com/jobwatch/jobwatch/connector/heartbeatconnector/internal
            - github.com/jobwatch/jobwatch/exporter/webhookexporter/internal
            - github.com/jobwatch/jobwatch/extension/alertconsoleextension/internal
            - github.com/jobwatch/jobwatch/extension/filestorage/internal
            - github.com/jobwatch/jobwatch/extension/postgresstorage/internal
            - github.com/jobwatch/jobwatch/processor/incidentprocessor/internal
            - github.com/jobwatch/jobwatch/receiver/checkinreceiver/internal
            - github.com/jobwatch/jobwatch/receiver/logpollreceiver/internal
            - github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal
            - github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal
          deny:
            - pkg: github.com/jobwatch/jobwatch/cmd
            - pkg: github.com/jobwatch/jobwatch/e2e
            - pkg: github.com/jobwatch/jobwatch/connector
            - pkg: github.com/jobwatch/jobwatch/exporter
            - pkg: github.com/jobwatch/jobwatch/extension
            - pkg: github.com/jobwatch/jobwatch/processor
            - pkg: github.com/jobwatch/jobwatch/receiver
        internal-knows-no-component:
          list-mode: lax
          files:
            - "${base-path}/internal/**"
          deny:
            - pkg: github.com/jobwatch/jobwatch/cmd
            - pkg: github.com/jobwatch/jobwatch/e2e
            - pkg: github.com/jobwatch/jobwatch/connector
            - pkg: github.com/jobwatch/jobwatch/exporter
            - pkg: github.com/jobwatch/jobwatch/extension
            - pkg: github.com/jobwatch/jobwatch/processor
            - pkg: github.com/jobwatch/jobwatch/receiver
        testutil-is-for-tests:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/e2e/**"
            - "!${base-path}/internal/testutil/**"
          deny:
            - pkg: github.com/jobwatch/jobwatch/internal/testutil
        # The groups of internal/, from the lowest up.
        plumbing-is-lowest:
          list-mode: lax
          files:
            - "${base-path}/internal/plumbing/**"
            - "!$test"
          allow:
            - github.com/jobwatch/jobwatch/internal/plumbing
          deny:
            - pkg: github.com/jobwatch/jobwatch/internal
        model-is-above-plumbing:
          list-mode: lax
          files:
            - "${base-path}/internal/model/**"
            - "!$test"
          allow:
            - github.com/jobwatch/jobwatch/internal/model
            - github.com/jobwatch/jobwatch/internal/plumbing
            - github.com/jobwatch/jobwatch/internal/text/charset
            - github.com/jobwatch/jobwatch/internal/text/redact
            - github.com/jobwatch/jobwatch/internal/text/schedule
          deny:
            - pkg: github.com/jobwatch/jobwatch/internal
        console-is-above-model:
          list-mode: lax
          files:
            - "${base-path}/internal/console/**"
            - "!$test"
          allow:
            - github.com/jobwatch/jobwatch/internal/console
            - github.com/jobwatch/jobwatch/internal/model
            - github.com/jobwatch/jobwatch/internal/plumbing
            - github.com/jobwatch/jobwatch/internal/text/redact
          deny:
            - pkg: github.com/jobwatch/jobwatch/internal
        durable-is-above-console:
          list-mode: lax
          files:
            - "${base-path}/internal/durable/**"
            - "!$test"
          deny:
            - pkg: github.com/jobwatch/jobwatch/internal/engine
            - pkg: github.com/jobwatch/jobwatch/internal/text
        text-is-below-engine:
          list-mode: lax
          files:
            - "${base-path}/internal/text/**"
            - "!$test"
          allow:
            - github.com/jobwatch/jobwatch/internal/durable/seen
          deny:
            - pkg: github.com/jobwatch/jobwatch/internal/console
            - pkg: github.com/jobwatch/jobwatch/internal/durable
            - pkg: github.com/jobwatch/jobwatch/internal/engine
        engine-does-no-io:
          list-mode: lax
          files:
            - "${base-path}/internal/engine/**"
            - "!$test"
          deny:
            - pkg: net$
            - pkg: net/http
            - pkg: os
            - pkg: github.com/jobwatch/jobwatch/internal/console/consoleapi
            - pkg: github.com/jobwatch/jobwatch/internal/durable/runner
            - pkg: github.com/jobwatch/jobwatch/internal/plumbing/httpclient
            - pkg: github.com/jobwatch/jobwatch/internal/plumbing/httpserver

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/jobwatch/jobwatch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
