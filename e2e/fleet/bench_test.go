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
	agents, seconds, groups = 1000, 10, 5
	playersPerNode          = 100
)

// outlet gathers an agent's messages into its next request.
type outlet struct{ records plog.LogRecordSlice }

func (o *outlet) Add(m fleet.Message) { m.CopyTo(o.records.AppendEmpty()) }
func (*outlet) Waiting(string) bool   { return false }

// simulate runs a real agent's core through the storm, and returns its request of each second.
func simulate(b *testing.B, node, rate int, start time.Time) (requests [][]byte, rawBytes int) {
	config, out := incident.NewConfig(), &outlet{}
	config.Role, config.Node, config.Counting.PlayerKey = incident.Agent, fmt.Sprint("node-", node), playerKey
	engine, err := incident.New(config, incident.Surroundings{Out: out, Clock: new(clock.Clock), Console: new(console.Link)})
	require.NoError(b, err)
	engine.Resume(clock.Gap{From: start, To: start})
	for second := range seconds {
		now := start.Add(time.Duration(second) * time.Second)
		raw, records := record.NewBatch()
		for i := range rate {
			log := records.AppendEmpty()
			log.SetTimestamp(pcommon.NewTimestampFromTime(now.Add(-time.Second * time.Duration(i) / time.Duration(rate))))
			log.SetSeverityNumber(plog.SeverityNumberError)
			log.Body().SetStr(fmt.Sprintf("settling match %d: connection timed out after %d ms", rand.IntN(1e9), 5000+rand.IntN(100)))
			log.Attributes().PutStr(record.UID, fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()))
			log.Attributes().PutStr(record.Game, "arena-eu")
			log.Attributes().PutStr(record.Job, fmt.Sprint("job-", i%groups))
			log.Attributes().PutStr(record.ErrorType, "DatabaseTimeout")
			log.Attributes().PutInt(record.Player, 76561198000000000+int64(node*playersPerNode+rand.IntN(playersPerNode)))
		}
		if node%100 == 0 { // Compressing every node's would take minutes.
			rawBytes += 100 * len(compress(b, raw))
		}
		var request plog.Logs
		request, out.records = record.NewBatch()
		engine.Consume(b.Context(), raw, now)
		engine.Tick(now)
		requests = append(requests, compress(b, request))
	}
	return requests, rawBytes
}

var compressor = gzip.NewWriter(nil)

// compress encodes a request as the otlp_http exporter does.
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
	request.Header = http.Header{"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"gzip"}, "Authorization": {"Bearer " + fleetToken}}
	if response, err := client.Do(request); assert.NoError(f.t, err) {
		_, _ = io.Copy(io.Discard, response.Body)
		assert.NoError(f.t, response.Body.Close())
		assert.Equal(f.t, http.StatusOK, response.StatusCode)
	}
}

// BenchmarkFleet has 1,000 agents, each with its own TLS connection, report a storm over five groups
// to the example gateway for ten seconds. Bytes are compressed request bodies on both sides.
func BenchmarkFleet(b *testing.B) {
	for _, rate := range []int{100, 2000} {
		b.Run(fmt.Sprint(rate, " errors a second on each node"), func(b *testing.B) {
			var requests [agents][][]byte
			var rawBytes, sentBytes int
			for node, start := 0, time.Now(); node < agents; node++ {
				var raw int
				requests[node], raw = simulate(b, node, rate, start)
				rawBytes, sentBytes = rawBytes+raw, sentBytes+len(bytes.Join(requests[node], nil))
			}
			f := newFleet(b)
			f.gateway.Start()
			var clients [agents]*http.Client
			for node := range clients {
				clients[node] = &http.Client{Transport: f.client.Transport.(*http.Transport).Clone()}
				f.post(clients[node], compress(b, plog.NewLogs()))
			}

			start, cpu := time.Now(), f.gateway.CPU()
			var senders sync.WaitGroup
			for node := range agents {
				senders.Go(func() {
					for second, body := range requests[node] {
						time.Sleep(time.Until(start.Add(time.Duration(second*agents+node) * time.Second / agents)))
						f.post(clients[node], body)
					}
				})
			}
			senders.Wait()
			cores := (f.gateway.CPU() - cpu).Seconds() / time.Since(start).Seconds()
			require.Len(b, f.hook.WaitForAlerts(groups), groups)
			require.EqualValues(b, agents*seconds*rate, f.gateway.Metric("otelcol_incident_records"))
			_, peak := f.gateway.Memory()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cores, "gateway-cores")
			b.ReportMetric(peak, "gateway-MiB")
			b.ReportMetric(f.hook.Requests()[0].At.Sub(start).Seconds()*1000, "ms-to-alert")
			b.ReportMetric(float64(sentBytes)/agents/seconds, "B/node/s")
			b.ReportMetric(float64(rawBytes)/float64(sentBytes), "x-fewer-bytes")
		})
	}
}
