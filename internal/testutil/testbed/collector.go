package testbed

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// metricsConfig is the collector's default, on another port.
const metricsConfig = `yaml:service::telemetry::metrics::readers: [{pull: {exporter: {prometheus:
  {host: %s, port: %s, without_scope_info: true, without_units: true, without_type_suffix: true}}}}]`

// Collector is a collector binary and its store. Its exported fields may change between starts.
type Collector struct {
	// Process is the latest start.
	*Process

	Binary string
	// Config is the YAML. Args follow it, so "--set=a.b=c" or another "--config" overrides a key.
	Config string
	Args   []string
	// Env has NAME=value entries, to which JOBWATCH_DATA=Data is added.
	Env  []string
	Data string
	// ScrapeAt is for Args that move the metrics to another address.
	ScrapeAt string
	// CapMiB, if set, ends the process with "out of memory" once it asks for more. The kernel counts all the
	// private memory that was ever mapped for writing, whether or not it is resident, and no mapped file.
	CapMiB int

	t              testing.TB
	metricsAddress string
}

// NewCollector returns otelcol-jobwatch with an empty store, not yet started.
func NewCollector(t testing.TB, config string, env ...string) *Collector {
	t.Helper()
	return newCollector(t, CollectorPackage, config, env)
}

// StartCollector starts otelcol-jobwatch with an empty store.
func StartCollector(t testing.TB, config string, env ...string) *Collector {
	t.Helper()
	return NewCollector(t, config, env...).Start()
}

// StartStock starts the stock collector.
func StartStock(t testing.TB, config string, env ...string) *Collector {
	t.Helper()
	return newCollector(t, StockPackage, config, env).Start()
}

func newCollector(t testing.TB, pkg, config string, env []string) *Collector {
	return &Collector{Binary: Binary(t, pkg), Config: config, Env: env, Data: t.TempDir(), t: t, metricsAddress: FreeAddress(t)}
}

// Launch starts the process and does not wait for it.
func (c *Collector) Launch() *Collector {
	c.t.Helper()
	config := filepath.Join(c.t.TempDir(), "config.yaml")
	require.NoError(c.t, os.WriteFile(config, []byte(c.Config), 0o600))
	host, port, err := net.SplitHostPort(c.metricsAddress)
	require.NoError(c.t, err)
	args := []string{"--config", config, "--config", fmt.Sprintf(metricsConfig, host, port)}
	command := slices.Concat(c.capCommand(), []string{c.Binary}, args, c.Args)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{"JOBWATCH_DATA=" + c.Data}, c.Env)
	c.Process = StartProcess(c.t, cmd)
	return c
}

// capCommand returns the words that put the command after them under CapMiB, in the same process.
func (c *Collector) capCommand() []string {
	if c.CapMiB == 0 {
		return nil
	}
	// A build with cgo maps a stack of this size for each thread, which by default would count 8 MiB.
	const stack = 512 << 10
	return []string{Program(c.t, "prlimit", "install util-linux"), fmt.Sprint("--data=", c.CapMiB<<20), fmt.Sprint("--stack=", stack)}
}

// Start starts the process and waits until its pipelines run.
func (c *Collector) Start() *Collector {
	c.t.Helper()
	c.Launch().WaitForLog("Everything is ready")
	return c
}

// Crash kills the process and starts another on the same store.
func (c *Collector) Crash() {
	c.t.Helper()
	c.Kill()
	c.Start()
}

// MeasureRestart is [Collector.Crash], and returns the peak of the anonymous memory until the new
// process has done all that its start left to do.
func (c *Collector) MeasureRestart() (peakMiB float64) {
	c.t.Helper()
	c.Kill()
	peak := c.Launch().WatchAnonymous()
	c.WaitForLog("Everything is ready")
	Eventually(c.t, "the collector is idle", func() bool {
		before := c.CPU()
		time.Sleep(2 * time.Second)
		return c.CPU()-before < time.Second/10
	})
	return peak()
}

// WaitUntilDrained waits until each of some gauges in turn is 0. Its [Patience] begins anew whenever one moves.
func (c *Collector) WaitUntilDrained(gauges ...string) {
	c.t.Helper()
	for _, name := range gauges {
		for left := c.Metric(name); left > 0; left = c.Metric(name) {
			Eventually(c.t, name+" moves", func() bool {
				time.Sleep(time.Second / 2)
				return c.Metric(name) != left
			})
		}
	}
}

// Metrics scrapes the collector's own metrics.
func (c *Collector) Metrics() map[string]*dto.MetricFamily {
	c.t.Helper()
	response, err := http.Get("http://" + cmp.Or(c.ScrapeAt, c.metricsAddress) + "/metrics")
	require.NoError(c.t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(c.t, err)
	return families
}

// Metric sums the series of a counter or gauge that have all the labels, each written name=value.
func (c *Collector) Metric(name string, labels ...string) (sum float64) {
	c.t.Helper()
	for _, series := range c.Metrics()[name].GetMetric() {
		matched := 0
		for _, label := range series.GetLabel() {
			if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
				matched++
			}
		}
		if matched == len(labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum
}

// Stores reports whether any file of the store contains text.
func (c *Collector) Stores(text string) bool {
	c.t.Helper()
	files, err := filepath.Glob(filepath.Join(c.Data, "*"))
	require.NoError(c.t, err)
	slices.Reverse(files) // A store's log is read first, since what that holds may move into the store meanwhile.
	return slices.ContainsFunc(files, func(file string) bool {
		data, err := os.ReadFile(file)
		if !os.IsNotExist(err) {
			require.NoError(c.t, err)
		}
		return bytes.Contains(data, []byte(text))
	})
}
