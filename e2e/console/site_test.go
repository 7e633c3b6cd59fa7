// Package console tests the page, the command line and the monitoring files against the real collector.
package console

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	ruleName = "game_job_failure"
	game     = "arena-eu"
)

// site is a collector with its console, between a game's API and a webhook.
type site struct {
	*testbed.Collector
	t             testing.TB
	api           sample.GameAPI
	apiDown       atomic.Bool
	apiBroken     atomic.Bool
	hook          *testbed.Webhook
	otlp, address string
	client        *consoleapi.Client
}

// newSite returns a site that has not started.
func newSite(t testing.TB) *site {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	s := &site{t: t, hook: testbed.StartWebhook(t), otlp: testbed.FreeAddress(t), address: testbed.FreeAddress(t)}
	api := testbed.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.apiDown.Load():
			http.Error(w, "the key has expired", http.StatusUnauthorized)
		case s.apiBroken.Load():
			http.Error(w, "the index is rebuilding", http.StatusInternalServerError)
		default:
			s.api.ServeHTTP(w, r)
		}
	}))
	s.Collector = testbed.NewCollector(t, testbed.Read(t, "e2e/console/testdata/collector.yaml"),
		"GAME_API="+api, "ALERT_WEBHOOK="+s.hook.URL, "JOBWATCH_OTLP="+s.otlp, "JOBWATCH_CONSOLE="+s.address)
	var err error
	s.client, err = consoleapi.NewClient(s.address, "")
	require.NoError(t, err)
	return s
}

func startSite(t testing.TB) *site {
	s := newSite(t)
	s.Start()
	return s
}

// configure merges YAML into the configuration of the next start.
func (s *site) configure(format string, args ...any) {
	s.Args = append(s.Args, "--config", "yaml:"+fmt.Sprintf(format, args...))
}

func answerWith(status int) sample.Answer {
	return func(sample.Request, http.Header) int { return status }
}

// fail logs an error of each job.
func (s *site) fail(message string, jobs ...string) {
	logs, records := record.NewBatch()
	for _, job := range jobs {
		log := records.AppendEmpty()
		log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		log.SetSeverityNumber(plog.SeverityNumberError)
		log.Body().SetStr(message)
		require.NoError(s.t, log.Attributes().FromRaw(map[string]any{
			record.UID: rand.Text(), record.Game: game, record.Job: job, record.ErrorType: "DatabaseTimeout",
		}))
	}
	testbed.SendLogs(s.t, s.otlp, logs)
}

func (s *site) checkIn(checkIns ...checkin.CheckIn) {
	logs, records := record.NewBatch()
	for _, c := range checkIns {
		c.ID = rand.Text()
		c.CopyTo(records.AppendEmpty())
	}
	testbed.SendLogs(s.t, s.otlp, logs)
}

// get reads a path such as "jobs?state=failing".
func get[T any](s *site, path string) T {
	s.t.Helper()
	address, err := url.Parse(path)
	require.NoError(s.t, err)
	reply, err := consoleapi.Get[T](s.t.Context(), s.client, address.Path, address.Query())
	require.NoError(s.t, err)
	return reply
}

func (s *site) post(path string, request any) {
	s.t.Helper()
	_, err := consoleapi.Post[any](s.t.Context(), s.client, path, request)
	require.NoError(s.t, err)
}

func (s *site) status() consoleapi.Status { return get[consoleapi.Status](s, "status") }

// waitForDeliveries waits until n are in a state, and returns the newest of them.
func (s *site) waitForDeliveries(state string, n int) (found []console.Delivery) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprint(n, " deliveries are ", state), func() bool {
		list := get[console.List[console.Delivery]](s, "deliveries?state="+state)
		found = list.Items
		return list.Total == n
	})
	return found
}

// jobwatch runs the command line, expects an exit status, and returns what it printed.
func (s *site) jobwatch(status int, args ...string) string {
	s.t.Helper()
	command := exec.Command(testbed.Binary(s.t, testbed.CLIPackage), args...)
	var output strings.Builder
	// The race detector otherwise sleeps for a second at each exit.
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	command.Env = append(command.Env, s.Env...)
	command.Stdout, command.Stderr = &output, &output
	_ = command.Run() // ProcessState has the outcome.
	require.Equal(s.t, status, command.ProcessState.ExitCode(), "jobwatch %s:\n%s", args, &output)
	return output.String()
}
