package checkins

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// export sends records as a game server's SDK does.
func (s *site) export(token string, records ...log.Record) error {
	ctx := s.t.Context()
	exporter, err := otlploghttp.New(ctx, otlploghttp.WithEndpoint(s.otlp), otlploghttp.WithInsecure(),
		otlploghttp.WithHeaders(map[string]string{"Authorization": "Bearer " + token}))
	require.NoError(s.t, err)
	provider := sdklog.NewLoggerProvider(
		sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter, sdklog.WithExportInterval(testbed.Patience))),
		sdklog.WithResource(resource.NewSchemaless(attribute.String("game.name", "arena-eu"), attribute.String("service.version", "v4"))))
	for _, r := range records {
		provider.Logger("game").Emit(ctx, r)
	}
	return provider.Shutdown(ctx)
}

func settlementRecord(runID, body string) (r log.Record) {
	r.SetBody(attribute.StringValue(body))
	r.AddAttributes(attribute.String("job.name", "match-settlement"), attribute.String("job.run.id", runID))
	return r
}

func settlementCheckIn(runID, status, output string) log.Record {
	r := settlementRecord(runID, output)
	r.SetEventName("job.checkin")
	r.AddAttributes(attribute.String("job.status", status), attribute.String("job.every", "1h"))
	return r
}

func TestCheckInsFromTheOfficialSDKNeedTheToken(t *testing.T) {
	s := startSite(t)
	_ = s.export("wrong", settlementCheckIn("r6", "failure", "forged")) // The SDK only logs the refusal.
	assert.Zero(t, s.collector.Metric("otelcol_heartbeat_checkins"))

	require.NoError(t, s.export(otlpToken, settlementCheckIn("r7", "start", ""), settlementCheckIn("r7", "failure", "the database is gone")))
	a := s.waitFor("match-settlement", alert.TypeFailed, alert.Firing)
	assert.Equal(t, []string{"arena-eu", "v4", "r7", "the database is gone"}, []string{a.Game, a.Deployment, a.RunID, a.LatestError})

	require.NoError(t, s.export(otlpToken, settlementCheckIn("r8", "start", ""), settlementCheckIn("r8", "success", "")))
	s.waitFor("match-settlement", alert.TypeFailed, alert.Resolved)
	assert.Len(t, s.hook.Alerts(), 2)
}

func TestARunThatLogsErrorsAndThenFailsPagesOnce(t *testing.T) {
	s := startSite(t)
	logged := settlementRecord("r7", "the database is gone")
	logged.SetSeverity(log.SeverityError)
	require.NoError(t, s.export(otlpToken, settlementCheckIn("r7", "start", ""), logged))
	paged := s.hook.WaitForAlerts(1)[0]
	require.NoError(t, s.export(otlpToken, settlementCheckIn("r7", "failure", "the database is gone")))
	require.NoError(t, s.export(otlpToken, settlementCheckIn("r8", "success", "")))

	s.waitFor("match-settlement", paged.Type, alert.Resolved)
	for _, a := range s.hook.Alerts() {
		assert.Equal(t, paged.IncidentKey, a.IncidentKey)
	}
}
