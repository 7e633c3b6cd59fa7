//go:build unix

// Package failover tests real collectors that share a real PostgreSQL.
package failover

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	// shortLease is for an owner that is meant to lose it. longLease outlasts any test.
	shortLease = 5 * time.Second
	longLease  = time.Hour

	ruleName       = "game_job_failure"
	failuresPerJob = 3
	instanceHeader = "X-Instance"
)

// cluster is a database, a game API and a webhook, for instances of examples/high-availability.yaml.
type cluster struct {
	t        testing.TB
	database *testbed.Postgres
	dsn      string
	api      sample.GameAPI
	apiURL   string
	hook     *testbed.Webhook

	mu      sync.Mutex
	jobs    int
	pollers []string // the instance behind each poll
}

type instance struct {
	*testbed.Collector
	name, otlp string
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{t: t, database: testbed.StartPostgres(t), hook: testbed.StartWebhook(t)}
	c.dsn, c.apiURL = c.database.NewDatabase(), testbed.Serve(t, c)
	return c
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.pollers = append(c.pollers, r.Header.Get(instanceHeader))
	c.mu.Unlock()
	c.api.ServeHTTP(w, r)
}

// add returns an instance that is not started, and that names itself in its requests.
func (c *cluster) add(name string, lease time.Duration) *instance {
	i := &instance{name: name, otlp: testbed.FreeAddress(c.t)}
	i.Collector = testbed.NewCollector(c.t, testbed.Read(c.t, "examples/high-availability.yaml"),
		"JOBWATCH_DSN="+c.dsn, "GAME_API="+c.apiURL, "ALERT_WEBHOOK="+c.hook.URL, "JOBWATCH_OTLP="+i.otlp)
	i.Args = []string{"--config", fmt.Sprintf(`yaml:
receivers: {log_poll: {interval: 1s, headers: {%[1]s: %[2]s}}}
exporters: {webhook: {headers: {%[1]s: %[2]s}, retry_on_failure: {max_interval: 1s}}}
extensions: {postgres_storage: {lease: %[3]s}}`, instanceHeader, name, lease)}
	c.t.Cleanup(func() { assert.NotContains(c.t, i.Log(), testbed.PostgresPassword) })
	return i
}

func (c *cluster) startOwner(name string, lease time.Duration) *instance {
	i := c.add(name, lease)
	i.Start()
	return i
}

func (c *cluster) startStandby(name string) *instance {
	i := c.add(name, longLease)
	i.Launch().WaitForLog("Standing by")
	return i
}

func (c *cluster) polls() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.pollers)
}

// turns returns the instances in the order that they polled.
func (c *cluster) turns() []string { return slices.Compact(c.polls()) }

// waitForPolls waits until n more polls have begun, and so n-1 have ended.
func (c *cluster) waitForPolls(n int) {
	c.t.Helper()
	n += len(c.polls())
	testbed.Eventually(c.t, "the API has been polled "+strconv.Itoa(n)+" times", func() bool { return len(c.polls()) >= n })
}

// failJob makes another job fail.
func (c *cluster) failJob() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs++
	job, rows := "job-"+strconv.Itoa(c.jobs), make([]sample.Row, failuresPerJob)
	for i := range rows {
		rows[i] = sample.Row{ID: fmt.Sprint(job, "/", i), OccurredAt: time.Now(), Game: "arena-eu", Job: job, ErrorClass: "DatabaseTimeout"}
	}
	c.api.Add(rows...)
}

// keepFailing makes job after job fail, until stop is called.
func (c *cluster) keepFailing() (stop func()) {
	done := make(chan struct{})
	var failing sync.WaitGroup
	failing.Go(func() {
		for {
			c.failJob()
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); failing.Wait() })
	c.t.Cleanup(stop)
	return stop
}

// buildBacklog leaves the webhook refusing, and alerts that only the database knows of.
func (c *cluster) buildBacklog() {
	c.t.Helper()
	c.hook.SetAnswer(func(sample.Request, http.Header) int { return http.StatusServiceUnavailable })
	for range 20 {
		c.failJob()
	}
	c.waitForPolls(3)
	c.api.Clear()
}

// assertEachJobAlertedOnce lets the webhook accept again, and allows a poll's time for a wrong alert.
func (c *cluster) assertEachJobAlertedOnce() {
	c.t.Helper()
	c.hook.SetAnswer(nil)
	testbed.Eventually(c.t, "each job has its alert", func() bool {
		return len(slices.DeleteFunc(c.hook.Alerts(), func(a alert.Alert) bool { return a.Type != ruleName })) >= c.jobs
	})
	c.waitForPolls(2)
	c.hook.AssertOneKeyPerJob(ruleName, c.jobs, failuresPerJob)
}

func (c *cluster) leaseExpiry() (expires time.Time) {
	conn := testbed.Connect(c.t, c.dsn)
	defer conn.Close(c.t.Context())
	require.NoError(c.t, conn.QueryRow(c.t.Context(), `SELECT expires FROM jobwatch_leases`).Scan(&expires))
	return expires
}
