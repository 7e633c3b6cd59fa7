package wiring

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func read(t *testing.T, yaml string) Wiring {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	w, err := Read(conf)
	require.NoError(t, err)
	return w
}

func names(components []Component) (ids []string) {
	for _, c := range components {
		ids = append(ids, c.ID.String())
	}
	return ids
}

func TestRecordsAreFollowedThroughConnectorsButNotThroughASharedProcessor(t *testing.T) {
	w := read(t, `
connectors: {heartbeat: , forward: }
processors: {incident: {role: gateway}}
exporters: {webhook/unused: }
service:
  extensions: [file_storage]
  pipelines:
    logs/a: {receivers: [checkin], exporters: [heartbeat]}
    logs/b: {receivers: [heartbeat], processors: [memory_limiter, incident], exporters: [forward]}
    logs/c: {receivers: [forward], exporters: [webhook]}
    logs/d: {receivers: [otlp], processors: [memory_limiter], exporters: [debug]}
    metrics: {receivers: [otlp], exporters: [nop]}`)

	all := w.Components()
	assert.Equal(t, []string{"checkin", "heartbeat", "memory_limiter", "incident", "forward", "webhook", "otlp", "debug", "file_storage"}, names(all))
	assert.Equal(t, []string{"heartbeat", "memory_limiter", "incident", "forward", "webhook"}, names(w.After(all[0])))
	assert.Equal(t, []string{"forward", "webhook"}, names(w.After(all[3])))
	assert.Equal(t, "gateway", all[3].Config.Get("role"))
}
