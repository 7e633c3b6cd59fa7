package torture

import (
	"archive/zip"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var keep = flag.String("keep", "", "write this build's store to testdata/stores/<name>.zip; never replace one that was released")

func sevenErrors(t *testing.T) []byte { return testbed.EncodeErrors(t, 0, 7, testbed.Timeouts(1)) }

// harnessWithWebhook has a webhook that answers as the test says.
func harnessWithWebhook(t *testing.T) (w *tortureHarness, hook *testbed.Webhook, api string) {
	w, hook = newHarness(t), testbed.StartWebhook(t)
	w.collector.Env = append(w.collector.Env, "ALERT_WEBHOOK="+hook.URL)
	return w, hook, w.console
}

// writeStore kills a collector that has open incidents, undelivered alerts, a cursor and a silence.
func writeStore(t *testing.T, archive string) {
	w, hook, api := harnessWithWebhook(t)
	hook.SetAnswer(func(sample.Request, http.Header) int { return http.StatusServiceUnavailable })
	w.api.Add(sample.Row{ID: "1", OccurredAt: time.Now(), Job: "polled"})
	w.collector.Args = []string{"--config", "yaml:{processors::incident::rules: [{}], exporters::webhook::retry_on_failure::max_interval: 1m}"}
	w.collector.Start()
	testbed.PostLogs(t, w.otlp, sevenErrors(t))
	testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/backup/fail?create=1", "", nil)
	testbed.Post(t, api+"silences", "application/json", []byte(`{"match": {"game": "kart"}, "duration": "1h", "comment": "a stored silence"}`))
	// Otherwise the next start, which polls another address, would wait a minute for this poller before it resolves.
	testbed.Eventually(t, "a poll has seen the polled error's quiet", func() bool { return len(w.api.Polls()) > 3 })
	w.collector.Kill()

	file, err := os.Create(archive)
	require.NoError(t, err)
	defer file.Close()
	writer := zip.NewWriter(file)
	require.NoError(t, writer.AddFS(os.DirFS(w.collector.Data)))
	require.NoError(t, writer.Close())
}

func releasedStores(t *testing.T) []string {
	archives, err := filepath.Glob("testdata/stores/*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	return archives
}

func unzip(t *testing.T, archive, dir string) {
	stored, err := zip.OpenReader(archive)
	require.NoError(t, err)
	defer stored.Close()
	require.NoError(t, os.CopyFS(dir, stored))
}

func TestTheStoreOfEveryReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	archives := releasedStores(t)
	current := filepath.Join(t.TempDir(), "this build.zip")
	if *keep != "" {
		current = filepath.Join("testdata", "stores", *keep+".zip")
	}
	writeStore(t, current)

	for _, archive := range append(archives, current) {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			w, hook, api := harnessWithWebhook(t)
			unzip(t, archive, w.collector.Data)
			assertOpensWhole(t, w, hook, api)
		})
	}
}

// assertOpensWhole starts the collector, and looks for all that [writeStore] left in its store.
func assertOpensWhole(t *testing.T, w *tortureHarness, hook *testbed.Webhook, api string) {
	w.collector.Start()

	testbed.PostLogs(t, w.otlp, sevenErrors(t))
	assert.EqualValues(t, 7, w.collector.Metric("otelcol_incident_duplicates"))
	testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/backup", "", nil)
	testbed.Eventually(t, "the stored incidents have resolved", func() bool {
		errors, failures := totals(hook.Alerts())
		return errors["job-0"] == 7 && errors["polled"] == 1 && failures["backup"] == 1
	})
	assert.Equal(t, hook.WaitFor(alert.TypeFailed, alert.Firing).IncidentKey, hook.WaitFor(alert.TypeFailed, alert.Resolved).IncidentKey)

	response, err := http.Get(api + "actions")
	require.NoError(t, err)
	defer response.Body.Close()
	actions, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(actions), "kart")
}
