package sentry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	senders = 64
	rounds  = 10
	// perRound is for each sender.
	perRound = 50
	frames   = 20
	jobs     = 100
)

func function(frame int) string { return "settleStep" + string(rune('A'+frame)) }
func file(frame int) string     { return "/srv/game/src/economy/" + function(frame) + ".js" }
func message(n int) string      { return fmt.Sprintf("match %d was not settled: ledger is locked", n) }

func envelope(b *testing.B, n int) []byte {
	type object = map[string]any
	var stack []object
	for frame := range frames {
		stack = append(stack, object{"function": function(frame), "filename": file(frame), "lineno": 40 + frame, "colno": 9, "in_app": true})
	}
	id := fmt.Sprintf("%032x", n+1)
	event, err := json.Marshal(object{
		"event_id": id, "timestamp": time.Now().Unix(), "level": "error", "release": "2026.10.18-4", "environment": "production", "server_name": "node-7",
		"user": object{"id": "p" + strconv.Itoa(n)}, "tags": object{"job": "job-" + strconv.Itoa(n%jobs)}, "contexts": object{"trace": object{"trace_id": id}},
		"exception": object{"values": []object{{"type": "Error", "value": message(n), "stacktrace": object{"frames": stack}}}},
	})
	require.NoError(b, err)
	return fmt.Appendf(nil, "{\"event_id\":%q}\n{\"type\":\"event\",\"length\":%d}\n%s\n", id, len(event), event)
}

func otlpRecord(b *testing.B, n int) []byte {
	var stack strings.Builder
	stack.WriteString("Error: " + message(n))
	for frame := frames - 1; frame >= 0; frame-- {
		fmt.Fprintf(&stack, "\n    at %s (%s:%d:9)", function(frame), file(frame), 40+frame)
	}
	logs, records := record.NewBatch()
	log := records.AppendEmpty()
	log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	log.SetSeverityNumber(plog.SeverityNumberError)
	log.SetTraceID(pcommon.TraceID{1, byte(n)})
	log.Body().SetStr(message(n))
	require.NoError(b, log.Attributes().FromRaw(map[string]any{
		record.UID: fmt.Sprintf("%032x", n+1), record.Deployment: "2026.10.18-4", record.Environment: "production", record.Host: "node-7",
		record.Player: "p" + strconv.Itoa(n), record.Game: "arena-eu", record.Job: "job-" + strconv.Itoa(n%jobs),
		record.ExceptionType: "Error", record.ExceptionMessage: message(n), record.Stacktrace: stack.String(),
	}))
	return testbed.EncodeLogs(b, logs)
}

// A target is a collector under load, and what the load has cost so far.
type target struct {
	*testbed.Collector
	url, contentType string
	encode           func(b *testing.B, n int) []byte
	elapsed, cpu     time.Duration
}

func (t *target) round(b *testing.B, client *http.Client, first int) {
	bodies := make([][]byte, senders*perRound)
	for i := range bodies {
		bodies[i] = t.encode(b, first+i)
	}
	start, cpu := time.Now(), t.CPU()
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for _, body := range bodies[sender*perRound:][:perRound] {
				response, err := client.Post(t.url, t.contentType, bytes.NewReader(body))
				if !assert.NoError(b, err) {
					return
				}
				_, err = io.Copy(io.Discard, response.Body)
				response.Body.Close()
				assert.NoError(b, err)
			}
		})
	}
	sending.Wait()
	t.elapsed, t.cpu = t.elapsed+time.Since(start), t.cpu+t.CPU()-cpu
}

// BenchmarkSentryEvents sends errors with 20 frames, one a request, from 64 connections: as envelopes to
// examples/sentry.yaml, and as OTLP records to examples/otlp.yaml. Both store with fsync. They take turns,
// so that both run under the same load.
func BenchmarkSentryEvents(b *testing.B) {
	hook, address := testbed.StartWebhook(b), testbed.FreeAddress(b)
	collector := testbed.NewCollector(b, testbed.Read(b, "examples/sentry.yaml"), "JOBWATCH_SENTRY="+address, "SENTRY_KEY="+key, "ALERT_WEBHOOK="+hook.URL)
	collector.Args = []string{"--config", "yaml:receivers::sentry::projects: [{id: 1, key: '" + key + "', game: arena-eu, rate_limit: 1000000}]"}
	peer := testbed.StartOTLP(b, hook)
	sentry := &target{Collector: collector.Start(), url: "http://" + address + "/api/1/envelope/?sentry_key=" + key, encode: envelope}
	otlp := &target{Collector: peer.Collector, url: "http://" + peer.Address + "/v1/logs", contentType: "application/x-protobuf", encode: otlpRecord}

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	for round := range rounds {
		sentry.round(b, client, round*senders*perRound)
		otlp.round(b, client, round*senders*perRound)
	}
	const events = rounds * senders * perRound
	for _, t := range []*target{sentry, otlp} {
		require.EqualValues(b, events, t.Metric("otelcol_incident_records"))
		require.EqualValues(b, jobs, t.Metric("otelcol_incident_open"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(events/sentry.elapsed.Seconds(), "events/s")
	b.ReportMetric(events/otlp.elapsed.Seconds(), "OTLP-records/s")
	b.ReportMetric(otlp.elapsed.Seconds()/sentry.elapsed.Seconds(), "x-OTLP")
	b.ReportMetric(float64(sentry.cpu.Microseconds())/events, "CPU-µs/event")
	b.ReportMetric(float64(otlp.cpu.Microseconds())/events, "OTLP-CPU-µs/record")
}
