package console

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func probe(t *testing.T, url string) (status int, body string) {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func waitForHealth(t *testing.T, url string, status int, text string) {
	t.Helper()
	testbed.Eventually(t, url+" answers "+http.StatusText(status)+" "+text, func() bool {
		got, body := probe(t, url)
		return got == status && strings.Contains(body, text)
	})
}

func TestAFailingPollerOrDestinationShowsInHealthAndStopsTheWatchdog(t *testing.T) {
	const pingKey = "quietpingword"
	s, monitor, stock := newSite(t), testbed.StartWebhook(t), testbed.FreeAddress(t)
	s.configure(`
extensions: {alert_console: {watchdog: {url: %s/%s, interval: 1s}}, health_check: {endpoint: %s}}
service: {extensions: [alert_console, file_storage, health_check]}`, monitor.URL, pingKey, stock)
	s.Start()
	healthz := "http://" + s.address + "/healthz"
	expectPings := func() {
		waitForHealth(t, healthz, http.StatusOK, "ok")
		before := len(monitor.Requests())
		testbed.Eventually(t, "the monitor is pinged", func() bool { return len(monitor.Requests()) > before })
	}
	expectFailing := func(component string) {
		waitForHealth(t, healthz, http.StatusServiceUnavailable, component)
		testbed.Eventually(t, "pings are withheld", func() bool { return s.status().Watchdog.Problem == "withheld: "+component+" is failing" })
		assert.EqualValues(t, 1, s.Metric("otelcol_alert_console_failing_components"))
		status, _ := probe(t, "http://"+stock)
		assert.Equal(t, http.StatusOK, status, "as the docs say, the stock health_check ignores it")
	}
	expectPings()

	s.hook.SetAnswer(answerWith(http.StatusServiceUnavailable))
	s.fail("timed out", "settle")
	expectFailing("webhook")
	s.hook.SetAnswer(nil)
	expectPings()

	s.apiDown.Store(true)
	s.pollNow()
	expectFailing("log_poll")
	s.apiDown.Store(false)
	s.pollNow()
	expectPings()
	assert.NotContains(t, s.Log(), pingKey)
}

func TestTheStockHealthCheckFollowsComponentsOnceConfiguredAsDocumented(t *testing.T) {
	s, stock := newSite(t), testbed.FreeAddress(t)
	s.Args = []string{"--feature-gates=extension.healthcheck.useComponentStatus"}
	s.configure(`
extensions:
  health_check:
    component_health: {include_recoverable_errors: true, recovery_duration: 1ms}
    http: {endpoint: %s}
service: {extensions: [alert_console, file_storage, health_check]}`, stock)
	s.apiDown.Store(true)
	s.Start()
	waitForHealth(t, "http://"+stock+"/status", http.StatusInternalServerError, "")
	s.apiDown.Store(false)
	s.pollNow()
	waitForHealth(t, "http://"+stock+"/status", http.StatusOK, "")
}

func TestAConsoleWithoutItsStoreStopsTheStart(t *testing.T) {
	s := newSite(t)
	s.configure("extensions: {alert_console: {storage: file_storage/typo}}")
	assert.Equal(t, 1, s.Launch().Wait())
	assert.Contains(t, s.Log(), `"file_storage/typo" is not a running storage extension`)
}

func TestAFailingComponentsStatusHasItsNewestError(t *testing.T) {
	s := startSite(t)
	s.hook.SetAnswer(answerWith(http.StatusBadGateway))
	s.fail("timed out", "settle")
	shows := func(text string) func() bool {
		return func() bool {
			failures := s.status().Failures
			return len(failures) == 1 && strings.Contains(failures[0].Error, text)
		}
	}
	testbed.Eventually(t, "the first error shows", shows("502"))
	s.hook.SetAnswer(answerWith(http.StatusUnauthorized))
	testbed.Eventually(t, "the newest error shows", shows("401"))
}
