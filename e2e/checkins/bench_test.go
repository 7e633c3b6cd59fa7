package checkins

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	connections = 64
	benchJobs   = 1000
	rounds      = 10
	// pingsPerRound is for each connection.
	pingsPerRound = 400
)

// target is a server under load, and what the load has cost so far.
type target struct {
	base    string
	process *testbed.Process
	client  *http.Client
	elapsed time.Duration
	cpu     time.Duration
}

func newTarget(base string, process *testbed.Process) *target {
	transport := &http.Transport{MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections}
	return &target{base: base, process: process, client: &http.Client{Transport: transport}}
}

func (t *target) round(b *testing.B) {
	start, cpu := time.Now(), t.process.CPU()
	var senders sync.WaitGroup
	for connection := range connections {
		senders.Go(func() {
			for i := range pingsPerRound {
				if !assert.NoError(b, t.ping((connection*pingsPerRound+i)%benchJobs)) {
					return
				}
			}
		})
	}
	senders.Wait()
	t.elapsed, t.cpu = t.elapsed+time.Since(start), t.cpu+t.process.CPU()-cpu
}

func (t *target) ping(job int) error {
	response, err := t.client.Get(t.base + "/job-" + strconv.Itoa(job))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, err := io.ReadAll(response.Body); err != nil || string(answer) != "OK" {
		return errors.Join(err, fmt.Errorf("the answer is %s %q", response.Status, answer))
	}
	return nil
}

// BenchmarkDurablePings sends the same pings for 1,000 jobs, from 64 connections of Go's HTTP
// client on this machine, to examples/checkins.yaml (heartbeat and incident on file_storage with
// fsync) and to a bare net/http process. They take turns, so that both run under the same load.
func BenchmarkDurablePings(b *testing.B) {
	jobs := make([]string, benchJobs)
	for i := range jobs {
		jobs[i] = fmt.Sprintf("{name: job-%d, every: 1h}", i)
	}
	s := newSite(b, "--config", "yaml:connectors::heartbeat::jobs: ["+strings.Join(jobs, ", ")+"]")
	ours := newTarget(s.base, s.collector.Start().Process)
	address := testbed.FreeAddress(b)
	bare := newTarget("http://"+address+"/ping/"+pingKey, testbed.StartProcess(b, exec.Command(testbed.Binary(b, "e2e/checkins/bare"), address)))
	bare.process.WaitForLog("ready")

	for range rounds {
		ours.round(b)
		bare.round(b)
	}
	const pings = rounds * connections * pingsPerRound
	require.InDelta(b, pings, s.collector.Metric("otelcol_heartbeat_checkins"), 0)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(pings/ours.elapsed.Seconds(), "pings/s")
	b.ReportMetric(pings/bare.elapsed.Seconds(), "bare-pings/s")
	b.ReportMetric(bare.elapsed.Seconds()/ours.elapsed.Seconds(), "x-bare")
	b.ReportMetric(float64(ours.cpu.Microseconds())/pings, "CPU-µs/ping")
	b.ReportMetric(float64(bare.cpu.Microseconds())/pings, "bare-CPU-µs/ping")
}
