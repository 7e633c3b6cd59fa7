package speed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	studioKey    = "5c1f0e9a7b3d24685c1f0e9a7b3d2468"
	studioConfig = `
receivers:
  otlp: {protocols: {http: {endpoint: "${env:OTLP}"}}}
  checkin: {endpoint: "${env:PINGS}", ping_key: ` + studioKey + `}
  sentry: {endpoint: "${env:SENTRY}", projects: [{id: 1, key: ` + studioKey + `}]}
connectors: {heartbeat: {max_registered: 100000}}
processors: {incident: {rules: [{label_attributes: [team]}]}}
exporters: {webhook: {url: "${env:HOOK}", sending_queue: {num_consumers: 64}}}
extensions:
  file_storage: {directory: "${env:JOBWATCH_DATA}", fsync: true}
  alert_console: {endpoint: "${env:CONSOLE}"}
service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs/checkins: {receivers: [otlp, checkin], exporters: [heartbeat]}
    logs: {receivers: [otlp, sentry, heartbeat], processors: [incident], exporters: [webhook]}`
)

// A studio is a collector with every way in, and a webhook that counts its alerts.
type studio struct {
	*testbed.Collector
	b                                  *testing.B
	otlp, pings, sentry, console, hook string
	client                             *consoleapi.Client
	sent                               int
	// heard counts the webhook's requests, and awaited is how many it should have had.
	heard   atomic.Int64
	awaited int64
}

// startStudio merges more YAML into the configuration.
func startStudio(b *testing.B, more string) *studio {
	s := &studio{b: b, otlp: testbed.FreeAddress(b), pings: testbed.FreeAddress(b), sentry: testbed.FreeAddress(b), console: testbed.FreeAddress(b)}
	s.hook = testbed.Serve(b, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.heard.Add(1) }))
	s.Collector = testbed.NewCollector(b, studioConfig, "OTLP="+s.otlp, "PINGS="+s.pings, "SENTRY="+s.sentry, "CONSOLE="+s.console, "HOOK="+s.hook)
	s.Args = []string{"--config", "yaml:" + more}
	s.Start()
	var err error
	s.client, err = consoleapi.NewClient(s.console, "")
	require.NoError(b, err)
	return s
}

// logErrors sends an error of each of n jobs. Each has a team, a game, and two things to redact.
func (s *studio) logErrors(jobPrefix string, n int) {
	for first := 0; first < n; first += 1000 {
		testbed.PostLogs(s.b, s.otlp, testbed.EncodeErrors(s.b, s.sent+first, min(1000, n-first), func(id int, log plog.LogRecord) {
			i := id - s.sent
			log.Body().SetStr(fmt.Sprintf("refund %d for p%d@example.invalid failed: dial postgres://shop:s3cret%d@ledger/main: connection refused", id, id, id))
			log.Attributes().PutStr(record.Job, fmt.Sprint(jobPrefix, i))
			log.Attributes().PutStr(record.Game, fmt.Sprint("realm-", i%7))
			log.Attributes().PutStr("team", fmt.Sprint("team-", i%100))
		}))
	}
	s.sent += n
}

// finishRuns reports a run of each of n jobs, which are those of logErrors.
func (s *studio) finishRuns(jobPrefix string, n int, status checkin.Status, failAfter int64) {
	for first := 0; first < n; first += 1000 {
		logs, records := record.NewBatch()
		for i := first; i < min(n, first+1000); i++ {
			s.sent++
			checkin.CheckIn{
				ID: fmt.Sprint(s.sent), Job: fmt.Sprint(jobPrefix, i), Game: fmt.Sprint("realm-", i%7), Status: status,
				Schedule: checkin.Schedule{Every: time.Hour, FailAfter: failAfter},
			}.CopyTo(records.AppendEmpty())
		}
		testbed.SendLogs(s.b, s.otlp, logs)
	}
}

// await waits for so many more alerts.
func (s *studio) await(alerts int) {
	s.awaited += int64(alerts)
	testbed.Eventually(s.b, fmt.Sprint("the webhook has ", s.awaited, " alerts"), func() bool { return s.heard.Load() >= s.awaited })
}

func (s *studio) get(path string) json.RawMessage {
	address, err := url.Parse(path)
	require.NoError(s.b, err)
	reply, err := consoleapi.Get[json.RawMessage](s.b.Context(), s.client, address.Path, address.Query())
	require.NoError(s.b, err)
	return reply
}

// list returns the total of a list, and the incident key of its first item.
func (s *studio) list(path string) (total int, key string) {
	var list console.List[struct {
		IncidentKey string
		Alert       struct{ IncidentKey string }
	}]
	require.NoError(s.b, json.Unmarshal(s.get(path), &list))
	if len(list.Items) > 0 {
		key = list.Items[0].IncidentKey + list.Items[0].Alert.IncidentKey
	}
	return list.Total, key
}

func (s *studio) requireTotal(path string, want int) {
	total, _ := s.list(path)
	require.Equal(s.b, want, total, path)
}

// post returns the id in the answer, if it has one.
func (s *studio) post(path string, body map[string]any) (id string) {
	reply, err := consoleapi.Post[struct{ ID string }](s.b.Context(), s.client, path, body)
	require.NoError(s.b, err)
	return reply.ID
}

// settle waits for a tenth of a second in which the collector uses next to no CPU time.
func (s *studio) settle() {
	testbed.Eventually(s.b, "the collector has done its work", func() bool {
		before := s.CPU()
		time.Sleep(100 * time.Millisecond)
		return s.CPU() == before
	})
}

// measure reports the collector's CPU time for some work, as the mean of so many times.
func (s *studio) measure(name string, times int, work func()) {
	s.settle()
	before, longestWait := s.CPU(), s.watchWaits()
	for range times {
		work()
	}
	s.settle()
	wait := longestWait()
	report(s.b, name, map[string]time.Duration{"cpu-ms": (s.CPU() - before) / time.Duration(times), "wait-ms": wait})
}

// measureGet times a read of the console's.
func (s *studio) measureGet(name, path string) { s.measure(name, 4, func() { s.get(path) }) }

// watchWaits sends an INFO record every 50 ms, which needs each engine's lock and raises nothing.
func (s *studio) watchWaits() (longest func() time.Duration) {
	body := testbed.EncodeErrors(s.b, 0, 1, func(_ int, log plog.LogRecord) { log.SetSeverityNumber(plog.SeverityNumberInfo) })
	result := make(chan time.Duration)
	go func() {
		for slowest := time.Duration(0); ; {
			select {
			case result <- slowest:
				return
			case <-s.b.Context().Done():
				return
			case <-time.After(50 * time.Millisecond):
			}
			start := time.Now()
			response, err := http.Post("http://"+s.otlp+"/v1/logs", "application/x-protobuf", bytes.NewReader(body))
			if assert.NoError(s.b, err) {
				response.Body.Close()
			}
			slowest = max(slowest, time.Since(start))
		}
	}()
	return func() time.Duration { return <-result }
}

// jobwatch runs the command line, and returns its output and its CPU time.
func jobwatch(b *testing.B, input string, args ...string) (string, time.Duration) {
	var complaints strings.Builder
	command := exec.CommandContext(b.Context(), testbed.Binary(b, testbed.CLIPackage), args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	require.NoError(b, err, complaints.String())
	return string(output), command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}

// measureCommand reports the CPU time of a command that must print want.
func measureCommand(b *testing.B, name, input, want string, args ...string) {
	output, cpu := jobwatch(b, input, args...)
	require.True(b, strings.Contains(output, want), "%s does not print %s", name, want)
	report(b, name, map[string]time.Duration{"cpu-ms": cpu})
}

// report gives a step its own line. The step has run outside it, since later ones build on it.
func report(b *testing.B, name string, figures map[string]time.Duration) {
	b.Run(name, func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		for unit, figure := range figures {
			b.ReportMetric(figure.Seconds()*1000, unit)
		}
	})
}

// lines joins n texts.
func lines(n int, separator string, text func(i int) string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = text(i)
	}
	return strings.Join(all, separator)
}
