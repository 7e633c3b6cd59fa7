package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func TestFailedAlertsAreFoundAndReplayedFromATerminal(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.jobwatch(2, "status"), "is the collector running")
	s.Start()
	assert.Contains(t, s.jobwatch(0, "status"), "Nothing is wrong")
	assert.Equal(t, "[]\n", s.jobwatch(0, "deliveries", "--json"))

	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail("timed out", "settle", "payout", "backup")
	s.waitForDeliveries(console.Failed, 3)
	assert.Contains(t, s.jobwatch(1, "status"), "3 open incidents; 3 alerts not delivered")
	assert.Equal(t, 3, decode[consoleapi.Status](t, s.jobwatch(1, "status", "--json")).Destinations[0].Failed)
	assert.Regexp(t, `(?s)^KEY.*400 rejected.*and 2 more\n$`, s.jobwatch(0, "deliveries", "--limit", "1"))
	failed := decode[[]console.Delivery](t, s.jobwatch(0, "deliveries", "--state", "failed", "--json"))
	require.Len(t, failed, 3)
	assert.Equal(t, retry.Rejected, failed[0].Attempts[0].Class)
	assert.Equal(t, failed[1:2], get[console.List[console.Delivery]](s, "deliveries?offset=1&limit=1").Items)
	assert.Contains(t, s.jobwatch(0, "deliveries", failed[0].Key), "ATTEMPT")
	assert.Contains(t, s.jobwatch(0, "__complete", "replay", ""), failed[0].Key)
	assert.Contains(t, s.jobwatch(1, "test", "--wait", testbed.Patience.String()), "400 rejected")

	s.hook.SetAnswer(nil)
	s.jobwatch(1, "deliveries", "no-such-key")
	s.jobwatch(2, "replay")
	assert.Contains(t, s.jobwatch(2, "deliveries", "--state", "faild"), "must be one of")
	assert.Regexp(t, `^Discarded 1 alert\.\n.*no resolve follows`, s.jobwatch(0, "discard", failed[1].Key))
	assert.Equal(t, "Replayed 1 alert.\nNo failed delivery has the key typo.\n", s.jobwatch(1, "replay", failed[0].Key, "typo"))
	assert.Equal(t, failed[0].Key, s.hook.WaitForAlerts(1)[0].IdempotencyKey())
	assert.Equal(t, "Replayed 2 alerts.\n", s.jobwatch(0, "replay", "--all"))
	s.waitForDeliveries(console.Delivered, 3)
	s.waitForDeliveries(console.Discarded, 1)
}

func TestTheCommandLineSignsInAndShowsNoCredential(t *testing.T) {
	const token = "open-sesame"
	s := newSite(t)
	s.configure(`
extensions: {bearertokenauth: {token: %s}, alert_console: {auth: {authenticator: bearertokenauth}}}
service: {extensions: [alert_console, bearertokenauth, file_storage]}`, token)
	s.Start()
	refusal := s.jobwatch(2, "status", "--console", "http://oncall:wrong-word@"+s.address)
	assert.Equal(t, "jobwatch: the console needs a valid user and password, or token\n", refusal)
	s.Env = append(s.Env, "JOBWATCH_CONSOLE_TOKEN="+token)
	s.jobwatch(0, "status")
}

func TestTheStarterConfigurationRunsAsItIs(t *testing.T) {
	s := newSite(t)
	s.Config = s.jobwatch(0, "init")
	assert.NotEqual(t, s.Config, s.jobwatch(0, "init"), "each has its own ping key")
	pings := testbed.FreeAddress(t)
	ports := []string{"JOBWATCH_OTLP=" + s.otlp, "JOBWATCH_CONSOLE=" + s.address, "JOBWATCH_CHECKIN=" + pings}
	s.Env = ports
	s.Start()
	s.jobwatch(0, "status")
	s.Stop()

	s.Env = append(ports, "ALERT_WEBHOOK="+s.hook.URL)
	s.Start()
	assert.Contains(t, s.jobwatch(0, "test", "--wait", testbed.Patience.String()), "to webhook: delivered")
	s.fail("timed out", "settle")
	s.hook.WaitFor(ruleName, alert.Firing)
	_, key, _ := strings.Cut(s.Config, "JOBWATCH_PING_KEY:-")
	key, _, _ = strings.Cut(key, "}")
	testbed.Post(t, "http://"+pings+"/ping/"+key+"/match-settlement/fail?create=1", "text/plain", nil)
	s.hook.WaitFor(alert.TypeFailed, alert.Firing)
}

func TestInitPrintsAWorkingConfigurationForTheSourcesThatItIsGiven(t *testing.T) {
	s, dir := newSite(t), filepath.Join(t.TempDir(), `a "${b}": c`)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "jobs.yaml"), []byte("jobs: [{name: payout, every: 1s, grace: 1s}]"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "game.log"), []byte("ERROR ledger write failed\n"), 0o600))
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `[{"id": "1", "occurredAt": %q, "job": %q, "message": "timed out"}]`, time.Now().Format(time.RFC3339), r.Header.Get("X-Studio"))
	}))
	defer api.Close()

	s.Config = s.jobwatch(0, "init", "--logs", filepath.Join(filepath.Dir(dir), "*", "*.log"), "--jobs", filepath.Join(dir, "jobs.yaml"),
		"--poll", api.URL, "--poll-header", "X-Studio", "--format", "JSON")
	assert.NotContains(t, s.Config, "otlp")
	s.Env = []string{"JOBWATCH_CONSOLE=" + s.address, "JOBWATCH_CHECKIN=" + testbed.FreeAddress(t), "ALERT_WEBHOOK=" + s.hook.URL, "POLL_X_STUDIO=north"}
	s.Start()
	s.hook.WaitFor(alert.TypeMissedStart, alert.Firing)
	testbed.Eventually(t, "the file's error and the API's are told", func() bool {
		told := fmt.Sprint(s.hook.Alerts())
		return strings.Contains(told, "ledger write failed") && strings.Contains(told, "north")
	})
}
