// Package checkins tests each way of checking in, with its real client, against the built collector.
package checkins

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	pingKey   = "0123456789abcdefghijkl"
	secret    = "whsec_am9id2F0Y2ggZW5kIHRvIGVuZCB0ZXN0cw=="
	otlpToken = "otlp-token-for-tests"
)

// site is examples/checkins.yaml on loopback, and its webhook.
type site struct {
	t         testing.TB
	collector *testbed.Collector
	hook      *testbed.Webhook
	// origin is the receiver's URL, and base that of pings without the job's name.
	origin, base, otlp string
}

func newSite(t testing.TB, args ...string) *site {
	address := testbed.FreeAddress(t)
	s := &site{t: t, hook: testbed.StartWebhook(t), origin: "http://" + address, otlp: testbed.FreeAddress(t)}
	s.base = s.origin + "/ping/" + pingKey
	s.collector = testbed.NewCollector(t, testbed.Read(t, "examples/checkins.yaml"),
		"JOBWATCH_CHECKIN="+address, "JOBWATCH_OTLP="+s.otlp, "ALERT_WEBHOOK="+s.hook.URL,
		"JOBWATCH_PING_KEY="+pingKey, "JOBWATCH_SECRET="+secret, "JOBWATCH_OTLP_TOKEN="+otlpToken)
	s.collector.Args = args
	return s
}

func startSite(t *testing.T, args ...string) *site {
	t.Parallel()
	s := newSite(t, args...)
	s.collector.Start()
	return s
}

// waitFor waits for an alert about one job, and returns the first.
func (s *site) waitFor(job, alertType string, status alert.Status) alert.Alert {
	s.t.Helper()
	matches := func(a alert.Alert) bool { return a.Job == job && a.Type == alertType && a.Status == status }
	testbed.Eventually(s.t, job+" has "+alertType+" "+string(status), func() bool { return slices.ContainsFunc(s.hook.Alerts(), matches) })
	alerts := s.hook.Alerts()
	return alerts[slices.IndexFunc(alerts, matches)]
}

// command makes a command that has env and no other setting of jobwatch's, and uses no proxy.
func command(env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, env...)
	return cmd
}
