package fleet

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/jobwatch/jobwatch/connector/heartbeatconnector"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
	"github.com/jobwatch/jobwatch/processor/incidentprocessor"
)

// gateway is the two components of examples/gateway.yaml that read what agents send. Unlike the
// binary, it can run at the time when a recording was made.
type gateway struct {
	harness.Component // incident

	heartbeat harness.Component
}

func startGateway(t *testing.T) *harness.Harness {
	return harness.Start(t, "player_key: "+playerKey, func(yaml string, next consumer.Logs) harness.Component {
		p, c := incidentprocessor.NewFactory(), heartbeatconnector.NewFactory()
		rules, jobs := p.CreateDefaultConfig(), c.CreateDefaultConfig()
		require.NoError(t, configtest.Load(rules, yaml))
		require.NoError(t, configtest.Load(jobs, "jobs: [{name: replay-upload, game: arena-eu, every: 1h, nodes: each}]"))
		incident, err := p.CreateLogs(t.Context(), processortest.NewNopSettings(p.Type()), rules, next)
		require.NoError(t, err)
		heartbeat, err := c.CreateLogsToLogs(t.Context(), connectortest.NewNopSettings(c.Type()), jobs, incident)
		require.NoError(t, err)
		return gateway{incident, heartbeat}
	})
}

func (g gateway) Start(ctx context.Context, host component.Host) error {
	return errors.Join(g.Component.Start(ctx, host), g.heartbeat.Start(ctx, host))
}

func (g gateway) Shutdown(ctx context.Context) error {
	return errors.Join(g.heartbeat.Shutdown(ctx), g.Component.Shutdown(ctx))
}

func (g gateway) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	duplicate := plog.NewLogs()
	logs.CopyTo(duplicate)
	return errors.Join(g.heartbeat.ConsumeLogs(ctx, duplicate), g.Component.ConsumeLogs(ctx, logs))
}

func (g gateway) replay(t *testing.T, requests []string) {
	for _, request := range requests {
		require.NoError(t, g.ConsumeLogs(t.Context(), decodeRequest(t, request)))
	}
}

func decodeRequest(t *testing.T, request string) plog.Logs {
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(request))
	require.NoError(t, err)
	return logs
}

// A recording has one OTLP request a line, as a released binary sent them with examples/agent.yaml and
// `encoding: json`. The agent on node-1 starts, forwards a failed run of replay-upload, reports four
// errors of three players in two summaries, and stops.
func TestTheAgentOfEveryReleaseWorksWithThisGateway(t *testing.T) {
	recordings, err := filepath.Glob("testdata/agents/*.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, recording := range recordings {
		data, err := os.ReadFile(recording)
		require.NoError(t, err)
		requests := strings.Split(strings.TrimSpace(string(data)), "\n")
		running, stop := requests[:len(requests)-1], requests[len(requests)-1:]
		stopped := decodeRequest(t, stop[0]).ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Timestamp().AsTime()

		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(stopped))
			h := startGateway(t)
			g := h.Component.(gateway)
			g.replay(t, running[:2])
			assert.Equal(t, "the bucket is full", h.After(5*time.Second, "job_failed firing 1")[0].LatestError)

			g.replay(t, running[2:])
			g.replay(t, running) // Sent again, they count once.
			a := h.Expect("game_job_failure firing 3")[0]
			assert.Equal(t, "autosave DiskFull could not save the game of [redacted]", a.Job+" "+a.ErrorClass+" "+a.LatestError)

			assert.Equal(t, []string{"node-1"}, h.After(2*time.Minute, "node_silent firing 1")[0].NodeNames)
			g.replay(t, stop)
			h.After(time.Minute, "node_silent resolved 1", "job_failed resolved 1") // A node that has left holds nothing open.
			assert.EqualValues(t, 3, h.After(40*time.Minute, "game_job_failure resolved 4")[0].Affected)
		})
	}
}
