//go:build unix

// Package install tests what users install: the packages, the service's files and the manifests.
// The tests that build jobwatch anew need the tag `install`, which `make test-install` sets.
package install

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const webhookSecret = "s3cret-path"

// service runs the notifier as systemd does after the collector is killed.
type service struct {
	t          *testing.T
	hook       *testbed.Webhook
	notifier   string
	runtimeDir string
}

func newService(t *testing.T) *service {
	testbed.Program(t, "curl", "run .ci/install/packaging.sh")
	return &service{t: t, hook: testbed.StartWebhook(t), notifier: testbed.Path("packaging/notify-death"), runtimeDir: t.TempDir()}
}

func (s *service) notify(env ...string) (status int, output string) {
	cmd := exec.Command(s.notifier)
	cmd.Env = slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "RUNTIME_DIRECTORY=" + s.runtimeDir, "INVOCATION_ID=0f3a",
		"SERVICE_RESULT=signal", "EXIT_CODE=killed", "EXIT_STATUS=KILL", "ALERT_WEBHOOK=" + s.hook.URL + "/" + webhookSecret,
	}, env)
	process := testbed.StartProcess(s.t, cmd)
	status = process.Wait()
	assert.NotContains(s.t, process.Log(), webhookSecret)
	return status, process.Log()
}

func (s *service) mustNotify(env ...string) {
	s.t.Helper()
	status, output := s.notify(env...)
	require.Zero(s.t, status, output)
}

func TestADeathIsOneAlertUntilTenMinutesHavePassed(t *testing.T) {
	s := newService(t)
	s.mustNotify()
	s.mustNotify("INVOCATION_ID=0f3b")

	requests := s.hook.Requests()
	require.Len(t, requests, 1)
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, alert.Alert{
		Type: "monitor_died", Status: alert.Firing, Severity: "critical", IncidentKey: "monitor_died:0f3a", Version: 1,
		Summary: "jobwatch died on " + host + " (signal: killed KILL). systemd is restarting it; see journalctl -u jobwatch",
		Nodes:   1, NodeNames: []string{host},
	}, requests[0].Alert)
	assert.Equal(t, requests[0].Alert.IdempotencyKey(), requests[0].Key())

	earlier := time.Now().Add(-11 * time.Minute)
	require.NoError(t, os.Chtimes(filepath.Join(s.runtimeDir, "death-notified"), earlier, earlier))
	s.mustNotify("INVOCATION_ID=0f3c", "SERVICE_RESULT=resources", "EXIT_CODE=", "EXIT_STATUS=")
	assert.Contains(t, s.hook.WaitForAlerts(2)[1].Summary, "(resources)")
}

func TestACleanStopOrNoWebhookSendsNothing(t *testing.T) {
	s := newService(t)
	s.mustNotify("SERVICE_RESULT=success")
	_, output := s.notify("ALERT_WEBHOOK=")
	assert.Contains(t, output, "ALERT_WEBHOOK is not set")
	assert.Empty(t, s.hook.Requests())
}

func TestADeathAlertIsRetriedAndCountsOnlyOnceDelivered(t *testing.T) {
	s := newService(t)
	answers := []int{http.StatusFound, http.StatusServiceUnavailable, http.StatusOK}
	s.hook.SetAnswer(func(sample.Request, http.Header) (status int) {
		status, answers = answers[0], answers[1:]
		return status
	})
	for _, env := range []string{"ALERT_WEBHOOK=http://[" + webhookSecret, "ALERT_FORMAT=json"} {
		status, output := s.notify(env)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "not delivered")
	}
	s.mustNotify()
	assert.Len(t, s.hook.Requests(), 3)
}

func TestADeathAlertHasItsDestinationsFormat(t *testing.T) {
	for format, want := range map[string]string{
		"Slack":        `^{"text":"jobwatch died`,
		"discord":      `^{"content":"jobwatch died`,
		"telegram":     `^{"chat_id":"-1001","text":"jobwatch died`,
		"teams":        `^{"type":"message".*"AdaptiveCard".*"text":"jobwatch died`,
		"pagerduty":    `^{"routing_key":"R0UTE","event_action":"trigger".*"summary":"jobwatch died`,
		"alertmanager": `^\[{"labels":{"alertname":"monitor_died".*"summary":"jobwatch died`,
	} {
		s := newService(t)
		s.mustNotify("ALERT_FORMAT="+format, "ALERT_CHAT_ID=-1001", "ALERT_ROUTING_KEY=R0UTE\r", `EXIT_STATUS="<\`)
		body := s.hook.Requests()[0].Body
		assert.True(t, json.Valid(body), "%s", body)
		assert.Regexp(t, want, string(body))
	}
}

func TestTheWebhookURLArrivesWholeAndIsOnNoCommandLine(t *testing.T) {
	s, wrappers := newService(t), t.TempDir()
	// The notifier can run only these programs, and each notes its arguments.
	for _, name := range []string{"curl", "find", "sed", "touch", "tr", "uname"} {
		wrapper := "#!/bin/sh\nprintf '%s\\n' \"$*\" >>" + wrappers + "/arguments\nexec " + testbed.Program(t, name, "install it") + ` "$@"`
		require.NoError(t, os.WriteFile(filepath.Join(wrappers, name), []byte(wrapper), 0o755))
	}
	const target = "/" + webhookSecret + `?sig=a%2Fb&list=[1]&odd="\$x`
	targets := make(chan string, 1)
	server := testbed.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { targets <- r.RequestURI }))
	s.mustNotify("PATH="+wrappers, "ALERT_WEBHOOK="+server+target, "ALERT_FORMAT=pagerduty", "ALERT_ROUTING_KEY="+webhookSecret)

	assert.Equal(t, target, testbed.Receive(t, "the notifier has posted", targets))
	arguments, err := os.ReadFile(filepath.Join(wrappers, "arguments"))
	require.NoError(t, err)
	assert.Contains(t, string(arguments), "--config -")
	assert.NotContains(t, string(arguments), webhookSecret)
}
