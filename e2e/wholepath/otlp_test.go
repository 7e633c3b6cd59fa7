package wholepath

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func startOTLPOnly(t testing.TB) (collector *testbed.Collector, address string, hook *testbed.Webhook) {
	hook, address = testbed.StartWebhook(t), testbed.FreeAddress(t)
	collector = testbed.StartCollector(t, testbed.Read(t, "examples/otlp.yaml"), "JOBWATCH_OTLP="+address, "ALERT_WEBHOOK="+hook.URL)
	return collector, address, hook
}

func TestAlertsOnRecordsFromTheOfficialSDK(t *testing.T) {
	t.Parallel()
	collector, address, hook := startOTLPOnly(t)
	exporter, err := otlploghttp.New(t.Context(), otlploghttp.WithEndpoint(address), otlploghttp.WithInsecure())
	require.NoError(t, err)
	provider := sdklog.NewLoggerProvider(
		sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter, sdklog.WithExportInterval(testbed.Patience))),
		sdklog.WithResource(resource.NewSchemaless(
			attribute.String("service.name", "game-server"),
			attribute.String("service.version", "2026.10.18-4"),
			attribute.String("game.name", "arena-eu"))))
	ctx, span := sdktrace.NewTracerProvider().Tracer("game").Start(t.Context(), "settle")
	for _, severity := range []log.Severity{log.SeverityInfo, log.SeverityError, log.SeverityWarn, log.SeverityFatal} {
		var r log.Record
		r.SetSeverity(severity)
		r.SetBody(attribute.StringValue("payout to winner@example.invalid from 203.0.113.9 failed: token=hunter2hunter2"))
		r.AddAttributes(attribute.String("job.name", "match-settlement"), attribute.String("error.type", "PayoutError"))
		provider.Logger("game").Emit(ctx, r)
	}
	require.NoError(t, provider.Shutdown(t.Context()))

	a := hook.WaitFor(ruleName, alert.Firing)
	assert.Equal(t, "match-settlement failed 2 times on arena-eu: "+a.LatestError, a.Summary)
	assert.Equal(t, "PayoutError", a.ErrorClass)
	assert.Equal(t, "2026.10.18-4", a.Deployment)
	assert.Equal(t, map[string]string{"service.name": "game-server"}, a.Labels)
	assert.Equal(t, span.SpanContext().TraceID().String(), a.TraceID)
	assert.Equal(t, span.SpanContext().SpanID().String(), a.SpanID)
	assert.Contains(t, a.LatestError, "payout to")

	collector.Stop()
	for _, private := range []string{"winner@", "203.0.113.9", "hunter2"} {
		assert.NotContains(t, string(hook.Requests()[0].Body), private)
		assert.NotContains(t, collector.Log(), private)
		assert.False(t, collector.Stores(private), private)
	}
	assert.True(t, collector.Stores("payout to"))
}
