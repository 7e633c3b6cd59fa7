package torture

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/connector/heartbeatconnector"
	"github.com/jobwatch/jobwatch/exporter/webhookexporter"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
	"github.com/jobwatch/jobwatch/processor/incidentprocessor"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver"
)

// pipeline starts the four components that store, wired as the collector would, and returns heartbeat.
func pipeline(t *testing.T, host component.Host, api, hook string) consumer.Logs {
	config := func(factory component.Factory, yaml string) component.Config {
		config := factory.CreateDefaultConfig()
		require.NoError(t, configtest.Load(config, yaml))
		return config
	}
	start := func(c component.Component, err error) {
		require.NoError(t, err)
		require.NoError(t, c.Start(t.Context(), host))
		t.Cleanup(func() { _ = c.Shutdown(context.Background()) }) // The failing write may be its last.
	}
	e, p, c, r := webhookexporter.NewFactory(), incidentprocessor.NewFactory(), heartbeatconnector.NewFactory(), logpollreceiver.NewFactory()
	webhook, err := e.CreateLogs(t.Context(), exportertest.NewNopSettings(e.Type()), config(e, "url: "+hook))
	start(webhook, err)
	incident, err := p.CreateLogs(t.Context(), processortest.NewNopSettings(p.Type()), config(p, "rules: [{resolve_after: 1s}]"), webhook)
	start(incident, err)
	heartbeat, err := c.CreateLogsToLogs(t.Context(), connectortest.NewNopSettings(c.Type()), config(c, "jobs: [{name: backup}]"), incident)
	start(heartbeat, err)
	start(r.CreateLogs(t.Context(), receivertest.NewNopSettings(r.Type()), config(r, "{interval: 1s, endpoint: '"+api+"'}"), incident))
	return heartbeat
}

// runWithFailingWrite has seven errors polled and a run fail and recover, while the nth write after the start
// fails. It returns how many writes there were.
func runWithFailingWrite(t *testing.T, n int, applied bool) int {
	var api sample.GameAPI
	hook, host := testbed.StartWebhook(t), storetest.NewHost()
	ready := make(chan struct{})
	heartbeat := pipeline(t, host, testbed.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-ready
		api.ServeHTTP(w, r)
	})), hook.URL)
	for i := range 7 {
		api.Add(sample.Row{ID: fmt.Sprint(i), OccurredAt: time.Now(), Job: "settle", ErrorClass: "Timeout"})
	}
	before := host.Writes()
	host.FailWrite(before+n, applied, errors.New("input/output error"))
	close(ready)
	for _, status := range []checkin.Status{checkin.Failure, checkin.Success} {
		batch := harness.Batch(checkin.CheckIn{ID: string(status), Job: "backup", Status: status})
		testbed.Eventually(t, "the check-in is acknowledged", func() bool { return heartbeat.ConsumeLogs(t.Context(), batch) == nil })
	}

	hook.WaitFor("game_job_failure", alert.Resolved)
	hook.WaitFor(alert.TypeFailed, alert.Resolved)
	var got []string
	for _, r := range hook.Requests() {
		got = append(got, fmt.Sprint(r.Alert.Job, " ", r.Alert.Status, " ", r.Alert.Count))
	}
	assert.ElementsMatch(t, []string{"settle firing 7", "settle resolved 7", "backup firing 1", "backup resolved 1"}, got)
	return host.Writes() - before
}

func TestAStorageErrorOnEachWriteInTurnLosesAndRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	var runs sync.WaitGroup
	for n := range runWithFailingWrite(t, 0, false) {
		for _, applied := range []bool{false, true} {
			runs.Go(func() {
				t.Run(fmt.Sprint("write ", n+1, " applied ", applied), func(t *testing.T) { runWithFailingWrite(t, n+1, applied) })
			})
		}
	}
	runs.Wait()
}
