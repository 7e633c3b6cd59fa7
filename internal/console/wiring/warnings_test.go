package wiring

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWiringThatCanLoseAlertsIsNamed(t *testing.T) {
	const components = `
receivers: {sentry: {projects: [{id: 1}, {id: 2, check_ins: false}]}, sentry/clients: {projects: [{id: 1, check_ins: false}]}}
connectors: {heartbeat: }
exporters:
  otlp/waits: {sending_queue: {wait_for_result: true}}
  otlp/tires: {sending_queue: {storage: file_storage}, retry_on_failure: {enabled: true, max_elapsed_time: 5m}}
  otlp/stores: {sending_queue: {storage: file_storage}, retry_on_failure: {enabled: true, max_elapsed_time: 0s}}
  otlp/memory: {sending_queue: {queue_size: 10}}
service:
  pipelines: `
	for pipelines, want := range map[string]string{
		`{logs: {receivers: [otlp], processors: [batch, incident], exporters: [webhook]}}`: "batch comes before incident",
		`{logs: {receivers: [checkin], processors: [batch/2], exporters: [heartbeat]}}`:    "batch/2 comes before heartbeat",
		`{logs: {receivers: [otlp], processors: [incident, batch], exporters: [webhook]}}`: "batch comes before webhook",
		`{logs: {receivers: [heartbeat], processors: [batch], exporters: [otlp/waits]}}`:   "batch comes after heartbeat",
		`{logs: {receivers: [heartbeat], exporters: [otlp/tires]}}`:                        "otlp/tires gives up",
		`{logs: {receivers: [log_poll], processors: [incident], exporters: [debug]}}`:      "a poll that fails raises no alert",
		`{logs: {receivers: [sentry], processors: [incident], exporters: [webhook]}}`:      "The check-ins of sentry reach no heartbeat",

		`{logs: {receivers: [sentry/clients], processors: [incident], exporters: [webhook]}}`:                                                                         "",
		`{logs: {receivers: [checkin], processors: [incident], exporters: [otlp/waits, otlp/stores]}}`:                                                                "",
		`{logs/archive: {receivers: [otlp], processors: [batch], exporters: [otlp/memory]}, logs: {receivers: [otlp], processors: [incident], exporters: [webhook]}}`: "",
	} {
		warnings := read(t, components+pipelines).Warnings()
		if want == "" {
			assert.Empty(t, warnings, pipelines)
		} else if assert.Len(t, warnings, 1, pipelines) {
			assert.Contains(t, warnings[0].Problem, want)
		}
	}
}
