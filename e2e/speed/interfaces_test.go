package speed

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const groups = 100

// A way sets a collector up for so many errors, and returns what sends them.
type way func(b *testing.B, c *testbed.Collector, address string, total int) (send func())

func batches(b *testing.B, total, size int) (bodies [][]byte) {
	for first := 0; first < total; first += size {
		bodies = append(bodies, testbed.EncodeErrors(b, first, size, testbed.Timeouts(groups)))
	}
	return bodies
}

func requests(b *testing.B, total int) (all []plogotlp.ExportRequest) {
	for _, body := range batches(b, total, 1000) {
		all = append(all, plogotlp.NewExportRequest())
		require.NoError(b, all[len(all)-1].UnmarshalProto(body))
	}
	return all
}

func post(b *testing.B, address, contentType string, bodies [][]byte, senders int) func() {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	return func() {
		var running sync.WaitGroup
		for sender := range senders {
			running.Go(func() {
				for i := sender; i < len(bodies); i += senders {
					response, err := client.Post("http://"+address+"/v1/logs", contentType, bytes.NewReader(bodies[i]))
					if !assert.NoError(b, err) {
						return
					}
					_, _ = io.Copy(io.Discard, response.Body)
					assert.NoError(b, response.Body.Close())
				}
			})
		}
		running.Wait()
	}
}

func overHTTP(size, senders int) way {
	return func(b *testing.B, _ *testbed.Collector, address string, total int) func() {
		return post(b, address, "application/x-protobuf", batches(b, total, size), senders)
	}
}

func asJSON(b *testing.B, _ *testbed.Collector, address string, total int) func() {
	var bodies [][]byte
	for _, request := range requests(b, total) {
		body, err := request.MarshalJSON()
		require.NoError(b, err)
		bodies = append(bodies, body)
	}
	return post(b, address, "application/json", bodies, 1)
}

func overGRPC(b *testing.B, c *testbed.Collector, _ string, total int) func() {
	address, all := testbed.FreeAddress(b), requests(b, total)
	c.Args = []string{"--set=receivers.otlp.protocols.grpc.endpoint=" + address}
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, conn.Close()) })
	return func() {
		for _, request := range all {
			_, err := plogotlp.NewGRPCClient(conn).Export(b.Context(), request)
			require.NoError(b, err)
		}
	}
}

func fromFile(b *testing.B, c *testbed.Collector, _ string, total int) func() {
	var text bytes.Buffer
	for n := range total {
		fmt.Fprintf(&text, "%s ERROR settling match %d: connection timed out after 5000 ms\n", time.Now().Format(time.RFC3339Nano), n)
	}
	path := filepath.Join(b.TempDir(), "game.log")
	c.Config, c.Env = testbed.Read(b, "examples/log-files.yaml"), append(c.Env, "GAME_LOGS="+path, "JOBWATCH_CONSOLE="+testbed.FreeAddress(b))
	return func() { require.NoError(b, os.WriteFile(path, text.Bytes(), 0o600)) }
}

func onPostgres(inner way) way {
	return func(b *testing.B, c *testbed.Collector, address string, total int) func() {
		c.Args = []string{"--config", "yaml:{extensions: {postgres_storage: {dsn: '" + testbed.StartPostgres(b).NewDatabase() + "'}}, service: {extensions: [postgres_storage]}}"}
		return inner(b, c, address, total)
	}
}

// BenchmarkInterfaces counts errors of 100 groups through each way in, on a small input and one ten
// times its size. CPU time is the collector's alone, and its senders share the machine.
func BenchmarkInterfaces(b *testing.B) {
	for _, test := range []struct {
		name  string
		small int
		way   way
	}{
		{"HTTP", 100_000, overHTTP(1000, 1)},
		{"HTTP JSON", 50_000, asJSON},
		{"gRPC", 50_000, overGRPC},
		{"one a request from 64 senders", 10_000, overHTTP(1, 64)},
		{"log_tail", 100_000, fromFile},
		{"HTTP on PostgreSQL", 100_000, onPostgres(overHTTP(1000, 1))},
		{"one a request on PostgreSQL", 10_000, onPostgres(overHTTP(1, 64))},
	} {
		for _, total := range []int{test.small, 10 * test.small} {
			b.Run(fmt.Sprint(test.name, "/", total), func(b *testing.B) {
				address := testbed.FreeAddress(b)
				c := testbed.NewCollector(b, testbed.Read(b, "examples/otlp.yaml"), "JOBWATCH_OTLP="+address, "ALERT_WEBHOOK="+testbed.StartWebhook(b).URL)
				send := test.way(b, c, address, total)
				cpu, start := c.Start().CPU(), time.Now()
				send()
				for c.Metric("otelcol_incident_records") < float64(total) && time.Since(start) < testbed.Patience {
					time.Sleep(100 * time.Millisecond)
				}
				require.GreaterOrEqual(b, c.Metric("otelcol_incident_records"), float64(total))
				_, peak := c.Memory()
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(total)/time.Since(start).Seconds(), "records/s")
				b.ReportMetric(float64(total)/(c.CPU()-cpu).Seconds(), "records/CPU-s")
				b.ReportMetric(peak, "peak-MiB")
			})
		}
	}
}

// BenchmarkStartUp kills a collector that has open incidents, their deliveries and ten ids for each,
// and times the next start.
func BenchmarkStartUp(b *testing.B) {
	for _, incidents := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(incidents), func(b *testing.B) {
			c := testbed.StartOTLP(b, &testbed.Webhook{URL: testbed.Serve(b, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))})
			for first := 0; first < 10*incidents; first += 1000 {
				testbed.PostLogs(b, c.Address, testbed.EncodeErrors(b, first, 1000, testbed.Timeouts(incidents)))
			}
			for c.Metric("otelcol_incident_pending") > 0 {
				time.Sleep(time.Second)
			}
			c.Kill()
			start := time.Now()
			c.Start()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(start).Seconds(), "start-s")
			require.EqualValues(b, incidents, c.Metric("otelcol_incident_open"))
		})
	}
}
