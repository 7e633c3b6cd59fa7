package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/routes"
	"github.com/jobwatch/jobwatch/internal/testutil/golden"
)

const routingExample = "../../examples/routing.yaml"

func routeOf(config string, args ...string) (string, error) {
	var out strings.Builder
	command := newRoot()
	command.SetOut(&out)
	command.SetArgs(append([]string{"route", "--config", config}, args...))
	err := command.Execute()
	return out.String(), err
}

func configFile(t *testing.T, yaml string) string {
	name := filepath.Join(t.TempDir(), "jobwatch.yaml")
	require.NoError(t, os.WriteFile(name, []byte(yaml), 0o600))
	return name
}

func TestRouteSaysWhereAnAlertGoesAndWhyNotElsewhere(t *testing.T) {
	day, err := routeOf(routingExample, "team=economy", "--at", "2026-10-20T12:00:00+02:00")
	require.NoError(t, err)
	night, err := routeOf(routingExample, "job=shop", "--at", "2026-10-20T21:50:00+02:00")
	require.NoError(t, err)
	golden.Assert(t, "route.golden", []byte(day+"\n"+night))
}

const jobRoutes = `
connectors: {heartbeat: {jobs: [{name: payout, game: arena, severity: critical, labels: {team: economy}}]}}
exporters: {webhook: {url: "${file:/absent}", match: {team: economy, severity: critical}, escalate_after: 1d}}
extensions: {alert_console: {silences: [{match: {game: arena}, schedule: "0 3 * * 2", for: 2h}]}}
service: {extensions: [alert_console], pipelines: {logs: {receivers: [heartbeat], exporters: [webhook]}}}`

func TestRouteGivesAnAlertWhatItsJobWould(t *testing.T) {
	out, err := routeOf(configFile(t, jobRoutes), "job=payout", "--json", "--at", "2026-10-20T03:30:00Z")
	require.NoError(t, err)
	var answer routes.Answer
	require.NoError(t, json.Unmarshal([]byte(out), &answer))
	assert.Equal(t, "job_failed", answer.Alert.Type)
	assert.Equal(t, 5, answer.Hold.Until.UTC().Hour())
	assert.Equal(t, []routes.Destination{{Name: "webhook", Takes: true, AfterSeconds: 86400}}, answer.Destinations)

	out, err = routeOf(configFile(t, jobRoutes), "job=backup")
	assert.Equal(t, exitStatus(1), err)
	assert.Contains(t, out, "No destination takes it")
}

func TestRouteFollowsAnUnlistedJobThroughConnectorsToAStockExporter(t *testing.T) {
	out, err := routeOf(configFile(t, `
connectors: {heartbeat: , forward: }
service:
  pipelines:
    logs/jobs: {receivers: [heartbeat], exporters: [forward]}
    logs/out: {receivers: [forward], exporters: [otlp]}
    logs/errors: {receivers: [otlp], processors: [incident], exporters: [webhook]}`), "job=backup")
	require.NoError(t, err)
	assert.Regexp(t, `type=job_failed\s+DESTINATION.*\notlp +at once\s+$`, out)
}

func TestRouteRefusesBadInput(t *testing.T) {
	for arg, want := range map[string]string{
		"severty=critical": "did you mean severity?", "severity=eror": `never "eror"`, "team!=a": "give one value", "payout": "is not NAME=VALUE",
		"count=many": "whole number", "--at=noon": `--at is "noon"`,
	} {
		_, err := routeOf(routingExample, arg)
		assert.ErrorContains(t, err, want)
	}
	const pipeline = "\nservice: {pipelines: {logs: {receivers: [otlp], exporters: [webhook]}}}"
	for yaml, want := range map[string]string{
		"": "no logs pipeline",
		"exporters: {webhook: {default: true}}" + pipeline:             "webhook: default is true, which needs the alert_console",
		"exporters: {webhook: {match: {severty: error}}}" + pipeline:   "did you mean severity?",
		"exporters: {webhook: {escalate_after: 15}}" + pipeline:        "must have a unit",
		"exporters: {webhook: {conditions: ['nonsense(']}}" + pipeline: "conditions",
	} {
		_, err := routeOf(configFile(t, yaml))
		assert.ErrorContains(t, err, want)
	}
}

func TestBacktestEscalatesOnlyWhatStaysOpenLongEnough(t *testing.T) {
	config := configFile(t, `
processors: {incident: }
exporters: {webhook/soon: {escalate_after: 15m}, webhook/late: {escalate_after: 1h}, webhook/other: {match: {game: kart}}}
service: {pipelines: {logs: {receivers: [otlp], processors: [incident], exporters: [webhook/soon, webhook/late, webhook/other]}}}`)
	out, err := backtestOf("2026-10-18 14:00:04 ERROR the shop is closed\n", "--config", config)
	require.NoError(t, err)
	assert.Regexp(t, `firing .* -> webhook/soon after 15m, webhook/late after 1h\n.* resolved .* -> webhook/soon\n`, out)
}
