package speed

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	openIncidents = 100_000
	holdsOfEach   = 1000
)

// crowded is a collector with a console and inhibition rules, and the webhook that it alerts.
type crowded struct {
	b       *testing.B
	otlp    string
	console *consoleapi.Client
	sent    int
	// alerts counts them all, and probes has the arrivals of those that are timed.
	alerts atomic.Int64
	probes chan time.Time
}

func startCrowded(b *testing.B) *crowded {
	c := &crowded{b: b, otlp: testbed.FreeAddress(b), probes: make(chan time.Time, 1)}
	hook := testbed.Serve(b, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrived := time.Now()
		var a alert.Alert
		assert.NoError(b, json.NewDecoder(r.Body).Decode(&a))
		c.alerts.Add(1)
		if strings.HasPrefix(a.Job, "probe-") {
			c.probes <- arrived
		}
	}))
	rules := make([]string, holdsOfEach)
	for i := range rules {
		// Half of the rules would hold any job, and the others each their own.
		rules[i] = fmt.Sprintf(`{while: {job: db-%d}, hold: {job: "%s*"}, equal: [game]}`, i, []string{"", fmt.Sprint("app-", i, "-")}[i%2])
	}
	address := testbed.FreeAddress(b)
	collector := testbed.NewCollector(b, testbed.Read(b, "examples/otlp.yaml"), "JOBWATCH_OTLP="+c.otlp, "ALERT_WEBHOOK="+hook)
	collector.Args = []string{"--config", "yaml:" + fmt.Sprintf(`
processors: {incident: {rules: [{resolve_after: 24h}], inhibit: [%s]}}
exporters: {webhook: {sending_queue: {num_consumers: 64}}}
extensions: {alert_console: {endpoint: %q}}
service: {extensions: [file_storage, alert_console]}`, strings.Join(rules, ", "), address)}
	collector.Start()
	var err error
	c.console, err = consoleapi.NewClient(address, "")
	require.NoError(b, err)
	return c
}

// encode returns an error of each of the jobs that name gives.
func (c *crowded) encode(size int, name func(i int) (job, game string)) []byte {
	first := c.sent
	c.sent += size
	return testbed.EncodeErrors(c.b, first, size, func(n int, log plog.LogRecord) {
		testbed.Timeouts(1)(n, log)
		job, game := name(n - first)
		log.Attributes().PutStr(record.Job, job)
		log.Attributes().PutStr(record.Game, game)
	})
}

// open opens a thousand incidents, and waits for the alerts of those that are not held.
func (c *crowded) open(told int64, name func(i int) (job, game string)) {
	want := c.alerts.Load() + told
	testbed.PostLogs(c.b, c.otlp, c.encode(holdsOfEach, name))
	testbed.Eventually(c.b, "the batch is delivered", func() bool { return c.alerts.Load() >= want })
}

func (c *crowded) silence(job string) (id string, err error) {
	added, err := consoleapi.Post[consoleapi.AddedSilence](c.b.Context(), c.console, "silences",
		map[string]any{"match": map[string]string{"job": job}, "duration": "24h", "comment": "maintenance"})
	return added.ID, err
}

// probe times errors, each of a new group and sent alone after a random pause, and returns the sorted milliseconds.
func (c *crowded) probe(count int) (times []float64) {
	for range count {
		time.Sleep(rand.N(20 * time.Millisecond))
		body := c.encode(1, func(int) (string, string) { return fmt.Sprint("probe-", c.sent), "arena" })
		start := time.Now()
		testbed.PostLogs(c.b, c.otlp, body)
		times = append(times, testbed.Receive(c.b, "the alert arrives", c.probes).Sub(start).Seconds()*1000)
	}
	slices.Sort(times)
	return times
}

// changeSilences adds and cancels one each second, until stop is called.
func (c *crowded) changeSilences() (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			id, err := c.silence("another")
			if assert.NoError(c.b, err) {
				time.Sleep(time.Second)
				_, err = consoleapi.Post[consoleapi.Silence](c.b.Context(), c.console, "silences/"+id+"/cancel", struct{}{})
				assert.NoError(c.b, err)
			}
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

// BenchmarkAmongHolds is RecordToWebhook in a collector that has 1,000 inhibition rules, each with an
// open cause, 999 silences and 100,000 open incidents, a tenth of them inhibited. It then times the
// same while the last silence is added or cancelled each second, which has every incident reviewed.
func BenchmarkAmongHolds(b *testing.B) {
	c := startCrowded(b)
	for i := range holdsOfEach - 1 {
		_, err := c.silence(fmt.Sprint("retired-", i))
		require.NoError(b, err)
	}
	c.open(holdsOfEach, func(i int) (string, string) { return fmt.Sprint("db-", i), fmt.Sprint("shard-", i) })
	for batch := 1; batch < openIncidents/holdsOfEach; batch++ {
		if batch%10 == 1 {
			c.open(0, func(i int) (string, string) { return fmt.Sprint("app-", i, "-", batch), fmt.Sprint("shard-", i) })
		} else {
			c.open(holdsOfEach, func(i int) (string, string) { return fmt.Sprint("job-", i, "-", batch), "arena" })
		}
	}
	require.EqualValues(b, openIncidents*9/10, c.alerts.Load())

	quiet := c.probe(500)
	stop := c.changeSilences()
	changing := c.probe(1000)
	stop()
	b.ReportMetric(0, "ns/op")
	for name, times := range map[string][]float64{"": quiet, "changing-": changing} {
		b.ReportMetric(times[len(times)/2], name+"median-ms")
		b.ReportMetric(times[len(times)*99/100], name+"p99-ms")
	}
}
