package fleet

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	groups, playersPerNode = 5, 100
	checkInInterval        = 15 * time.Second
	// lateJob fails on one node, two thirds of the way through the storm.
	lateJob = "payout"
)

// A storm has each agent log rate errors a second.
type storm struct {
	agents, seconds, rate int
	sameThresholds        bool
}

func (s storm) lateSecond() int { return s.seconds * 2 / 3 }

// outlet gathers an agent's messages into its next request.
type outlet struct{ records plog.LogRecordSlice }

func (o *outlet) Add(m fleet.Message) { m.CopyTo(o.records.AppendEmpty()) }
func (*outlet) Waiting(string) bool   { return false }

// simulate runs a real agent's core through the storm, and returns its request of each second, or nil.
func (s storm) simulate(b *testing.B, node int, start time.Time) (requests [][]byte, rawBytes int) {
	config, out := incident.NewConfig(), &outlet{}
	config.Role, config.Node, config.Counting.PlayerKey = incident.Agent, fmt.Sprint("node-", node), playerKey
	config.CheckInInterval, config.SameThresholds = checkInInterval, s.sameThresholds
	engine, err := incident.New(config, incident.Surroundings{Out: out, Clock: new(clock.Clock), Console: new(console.Link)})
	require.NoError(b, err)
	// The agents have started at different times, so their check-ins are spread.
	started := start.Add(-time.Second - time.Duration(node)*time.Second%checkInInterval)
	_, out.records = record.NewBatch()
	engine.Resume(clock.Gap{From: started, To: started})
	engine.Tick(started)
	for second := range s.seconds {
		now := start.Add(time.Duration(second) * time.Second)
		raw, records := record.NewBatch()
		for i := range s.rate {
			log := records.AppendEmpty()
			log.SetTimestamp(pcommon.NewTimestampFromTime(now.Add(-time.Second * time.Duration(i) / time.Duration(s.rate))))
			log.SetSeverityNumber(plog.SeverityNumberError)
			log.Body().SetStr(fmt.Sprintf("settling match %d: connection timed out after %d ms", rand.IntN(1e9), 5000+rand.IntN(100)))
			log.Attributes().PutStr(record.UID, fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()))
			log.Attributes().PutStr(record.Game, "arena-eu")
			log.Attributes().PutStr(record.Job, fmt.Sprint("job-", i%groups))
			log.Attributes().PutStr(record.ErrorType, "DatabaseTimeout")
			log.Attributes().PutInt(record.Player, 76561198000000000+int64(node*playersPerNode+rand.IntN(playersPerNode)))
		}
		if node == 0 && second == s.lateSecond() {
			records.At(0).Attributes().PutStr(record.Job, lateJob)
		}
		if node%100 == 0 { // Compressing every node's would take minutes.
			rawBytes += 100 * len(compress(b, raw))
		}
		var request plog.Logs
		request, out.records = record.NewBatch()
		engine.Consume(b.Context(), raw, now)
		engine.Tick(now)
		if second == s.seconds-1 {
			engine.Leave(now)
		}
		requests = append(requests, nil)
		if request.LogRecordCount() > 0 {
			requests[second] = testbed.EncodeLogs(b, request)
		}
	}
	return requests, rawBytes
}

var compressor = gzip.NewWriter(nil)

// compress encodes a request as the otlp_http exporter does by default.
func compress(b *testing.B, logs plog.Logs) []byte {
	var body bytes.Buffer
	compressor.Reset(&body)
	_, err := compressor.Write(testbed.EncodeLogs(b, logs))
	require.NoError(b, err)
	require.NoError(b, compressor.Close())
	return body.Bytes()
}

func (f *cluster) post(client *http.Client, body []byte) {
	request, _ := http.NewRequest(http.MethodPost, "https://"+f.address+"/v1/logs", bytes.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/x-protobuf"}, "Authorization": {"Bearer " + fleetToken}}
	if response, err := client.Do(request); assert.NoError(f.t, err) {
		_, _ = io.Copy(io.Discard, response.Body)
		assert.NoError(f.t, response.Body.Close())
		assert.Equal(f.t, http.StatusOK, response.StatusCode)
	}
}

// BenchmarkFleet has agents, each with its own TLS connection, report a storm over five groups
// to the example gateway. It begins on all within a second. Cores are those of its middle third, and
// bytes are request bodies: compressed for raw records, and plain for reports, as the example agent sends them.
func BenchmarkFleet(b *testing.B) {
	for _, s := range []storm{{1000, 12, 100, false}, {1000, 12, 2000, false}, {10_000, 45, 10, true}} {
		b.Run(fmt.Sprintf("%d agents with %d errors a second", s.agents, s.rate), s.measure)
	}
}

func (s storm) measure(b *testing.B) {
	requests := make([][][]byte, s.agents)
	var rawBytes, sentBytes int
	for node, start := 0, time.Now(); node < s.agents; node++ {
		var raw int
		requests[node], raw = s.simulate(b, node, start)
		rawBytes, sentBytes = rawBytes+raw, sentBytes+len(bytes.Join(requests[node], nil))
	}
	f := newFleet(b)
	f.gateway.Start()
	clients, empty := make([]*http.Client, s.agents), testbed.EncodeLogs(b, plog.NewLogs())
	for node := range clients {
		clients[node] = &http.Client{Transport: f.client.Transport.(*http.Transport).Clone()}
		f.post(clients[node], empty)
	}

	start := time.Now()
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	var senders sync.WaitGroup
	for node := range s.agents {
		senders.Go(func() {
			for second, body := range requests[node] {
				if body != nil {
					time.Sleep(time.Until(at(second).Add(time.Duration(node) * time.Second / time.Duration(s.agents))))
					f.post(clients[node], body)
				}
			}
		})
	}
	time.Sleep(time.Until(at(s.seconds / 3)))
	cpu := f.gateway.CPU()
	time.Sleep(time.Until(at(s.lateSecond())))
	cores := (f.gateway.CPU() - cpu).Seconds() / float64(s.seconds/3)
	senders.Wait()
	require.Len(b, f.hook.WaitForAlerts(groups+1), groups+1)
	require.EqualValues(b, s.agents*s.seconds*s.rate, f.gateway.Metric("otelcol_incident_records"))

	told := f.hook.Requests()
	require.Equal(b, lateJob, told[groups].Alert.Job)
	_, peak := f.gateway.Memory()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cores, "gateway-cores")
	b.ReportMetric(peak, "gateway-MiB")
	b.ReportMetric(told[0].At.Sub(start).Seconds()*1000, "ms-to-alert")
	b.ReportMetric(told[groups].At.Sub(at(s.lateSecond())).Seconds()*1000, "ms-to-later-alert")
	b.ReportMetric(float64(sentBytes)/float64(s.agents*s.seconds), "B/node/s")
	b.ReportMetric(float64(rawBytes)/float64(sentBytes), "x-fewer-bytes")
}
