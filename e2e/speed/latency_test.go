package speed

import (
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	vmalertRules = `
groups:
  - name: jobs
    type: vlogs
    interval: 1s
    eval_delay: 0s
    rules: [{alert: JobFailed, expr: '_time:10m error.type:* | stats by (job.name) count() as failures'}]
`
	alertmanagerRoute = `
route: {receiver: hook, group_by: ['...'], group_wait: 0s}
receivers: [{name: hook, webhook_configs: [{url: HOOK}]}]
`
)

// startPeer runs VictoriaLogs, vmalert at 1 s and Alertmanager with no group wait, and returns their OTLP URL.
func startPeer(b *testing.B, hook string) string {
	alertmanager := testbed.Program(b, "prometheus-alertmanager", "run .ci/install/alertmanager.sh")
	victoriaLogs := testbed.Program(b, "victoria-logs", "run .ci/install/victorialogs.sh")
	install := exec.Command("go", "install", "github.com/VictoriaMetrics/VictoriaMetrics/app/vmalert@v1.151.0")
	install.Env = append(os.Environ(), "GOBIN="+testbed.Path("bin/peers"))
	output, err := install.CombinedOutput()
	require.NoError(b, err, "%s", output)

	write := func(text string) string {
		path := filepath.Join(b.TempDir(), "config.yaml")
		require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	start := func(program, addressFlag string, args ...string) string {
		address := testbed.FreeAddress(b)
		testbed.StartProcess(b, exec.Command(program, append(args, addressFlag+"="+address)...))
		testbed.Eventually(b, program+" listens", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
		return "http://" + address
	}
	logs := start(victoriaLogs, "-httpListenAddr", "-storageDataPath="+b.TempDir())
	notifier := start(alertmanager, "--web.listen-address", "--cluster.listen-address=", "--storage.path="+b.TempDir(),
		"--config.file="+write(strings.Replace(alertmanagerRoute, "HOOK", hook, 1)))
	start(testbed.Path("bin/peers/vmalert"), "-httpListenAddr", "-rule="+write(vmalertRules), "-datasource.url="+logs, "-notifier.url="+notifier)
	return logs + "/insert/opentelemetry/v1/logs"
}

// BenchmarkRecordToWebhook times errors, each of a new group and sent alone after a random pause,
// from before the OTLP request to the alert's arrival. jobwatch has fsync on.
func BenchmarkRecordToWebhook(b *testing.B) {
	const rounds, oursPerRound = 21, 25
	arrivals := make(chan time.Time, 1)
	hook := testbed.Serve(b, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrivals <- time.Now() }))
	ours, peer := "http://"+testbed.StartOTLP(b, &testbed.Webhook{URL: hook}).Address+"/v1/logs", startPeer(b, hook)
	sent := 0
	measure := func(url string, pause time.Duration) float64 {
		time.Sleep(rand.N(pause))
		sent++
		body, start := testbed.EncodeErrors(b, sent, 1, testbed.Timeouts(1e6)), time.Now()
		testbed.Post(b, url, "application/x-protobuf", body)
		return testbed.Receive(b, "the alert arrives", arrivals).Sub(start).Seconds() * 1000
	}
	var ourTimes, peerTimes []float64
	for range rounds {
		peerTimes = append(peerTimes, measure(peer, time.Second))
		for range oursPerRound {
			ourTimes = append(ourTimes, measure(ours, 20*time.Millisecond))
		}
	}
	slices.Sort(ourTimes)
	slices.Sort(peerTimes)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ourTimes[len(ourTimes)/2], "median-ms")
	b.ReportMetric(ourTimes[len(ourTimes)*99/100], "p99-ms")
	b.ReportMetric(peerTimes[rounds/2], "peer-median-ms")
	b.ReportMetric(peerTimes[rounds/2]/ourTimes[len(ourTimes)/2], "x-sooner")
}
