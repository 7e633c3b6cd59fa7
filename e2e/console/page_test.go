package console

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestAFailedDeliveryAppearsIsReplayedWithAClickAndArrives(t *testing.T) {
	s := startSite(t)
	b := s.browse()
	b.waitForText("Nothing is wrong")
	b.waitForText("check now that one would reach you")
	b.photograph("empty")

	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail("connection timed out", "match-settlement")
	b.waitForText("not delivered to webhook")
	b.click("1 alert to replay or discard")
	b.waitForText("400 rejected")

	s.hook.SetAnswer(nil)
	b.click("Replay")
	assert.Equal(t, s.hook.Requests()[0].Key(), s.hook.WaitFor(ruleName, alert.Firing).IdempotencyKey())
	b.waitForText(": 1 delivered.")
	b.waitForText("Nothing matches")
	b.click("Actions")
	b.waitForText("1 alert to webhook: " + s.hook.Requests()[0].Key())

	s.Stop()
	b.waitForText("This page is out of date")
	s.Start()
	b.waitUntil("document.getElementById('offline').hidden")
}

func TestDiscardingAllTakesAYesAndWorksBehindAProxy(t *testing.T) {
	s := startSite(t)
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail("connection timed out", "settle", "payout")
	s.waitForDeliveries(console.Failed, 2)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.address})
	b := openBrowser(t, testbed.Serve(t, http.StripPrefix("/ops/jobwatch", proxy))+"/ops/jobwatch/")
	b.visit("#/deliveries")

	evaluate[any](b, "window.confirm = (question) => { window.asked = question; return false }; 0")
	b.click("Discard all failed")
	b.waitUntil("window.asked === 'Discard all 2 failed alerts?'")
	b.waitForRefresh()
	assert.Equal(t, 2, s.status().Destinations[0].Failed)

	evaluate[any](b, "window.confirm = () => true; 0")
	b.click("Discard all failed")
	b.waitForText("Discarded 2 alerts")
	s.waitForDeliveries(console.Discarded, 2)
}

func TestTextFromLogsStaysText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"><b id="bold">&amp;</b></pre>`
	s := startSite(t)
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail(markup+" for player@example.invalid", markup)
	s.post("silences", consoleapi.NewSilence{Match: matcher.Of(map[string]string{"team": markup}), Duration: "1h", Comment: markup})
	failed := s.waitForDeliveries(console.Failed, 1)[0]

	b := s.browse()
	for _, hash := range []string{
		"#/incidents/" + url.QueryEscape(failed.Alert.IncidentKey), "#/deliveries/" + url.QueryEscape(failed.Key),
		"#/", "#/incidents", "#/deliveries", "#/silences", "#/actions",
	} {
		b.visit(hash)
		b.waitForText(markup)
		assert.Zero(t, evaluate[int](b, "document.querySelectorAll('main img, #bold').length"), hash)
		assert.NotContains(t, evaluate[string](b, "document.body.innerText"), "player@example.invalid", hash)
	}
}

func TestAnIncidentIsFoundAndSilencedByKeyboard(t *testing.T) {
	s := startSite(t)
	var jobs []string
	for i := range 30 {
		jobs = append(jobs, "job-"+strconv.Itoa(i))
	}
	s.fail("connection timed out", jobs...)
	b := s.browse()
	b.visit("#/incidents")
	b.click("Next")
	b.waitForText("26–30 of 30")

	b.pressShortcut("/")
	b.press("job-")
	b.waitForRefresh()
	b.press("17")
	b.waitForText("1–1 of 1")
	b.press(kb.Tab)
	b.waitForRefresh()
	b.press(kb.Enter)
	b.waitForText("Latest error")
	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.waitForText("New silence")
	b.photograph("silence-form")
	b.press("fix is rolling out" + kb.Enter)
	b.waitForText("It matches 1 open incident")

	silences := s.status().Silences.Items
	require.Len(t, silences, 1)
	assert.Regexp(t, `^game=arena-eu groupKey=\w+ job=job-17$`, silences[0].Matchers)
	b.visit("#/silences")
	b.click("Cancel")
	b.waitForText("Cancelled the silence")
	assert.Zero(t, s.status().Silences.Total)
}

func TestThePageSignsInPollsPausesAndSendsATest(t *testing.T) {
	s := newSite(t)
	s.configure(`
connectors: {heartbeat: {jobs: [{name: backup, every: 1h}]}}
extensions: {basicauth: {htpasswd: {inline: "oncall:sesame"}}, alert_console: {auth: {authenticator: basicauth}}}
service: {extensions: [alert_console, basicauth, file_storage]}`)
	s.Start()
	b := openBrowser(t, "http://oncall:sesame@"+s.address)
	b.waitForText("behind")

	s.api.Add(rows("store-payout", "PaymentDeclined", "the provider refused", 3)...)
	b.click("Poll now")
	b.waitUntil(`document.querySelector('dd .clipped')?.textContent.includes('store-payout')`)

	b.click("Send a test")
	s.hook.WaitFor(consoleapi.TestAlertType, alert.Firing)
	b.waitForText("To webhook")
	b.click("Incident")
	b.waitForText("The collector keeps no incident with this key")

	b.visit("#/jobs?q=backup")
	b.click("Pause")
	b.click("Resume")
	b.waitForText("Watching backup again")
	b.visit("#/actions")
	b.waitForText("by oncall")
}

func TestOnlyAWebAddressBecomesARunbookLink(t *testing.T) {
	s := newSite(t)
	s.configure(`processors: {incident: {rules: [{name: game_job_failure, runbook: "{{ .Job }}"}]}}`)
	s.Start()
	s.fail("connection timed out", "javascript:void(0)")
	b := s.browse()
	b.visit("#/incidents/" + url.QueryEscape(s.hook.WaitFor(ruleName, alert.Firing).IncidentKey))
	b.waitUntil(`document.querySelector('[data-key=Runbook] dd')?.textContent.startsWith('javascript')`)
	assert.Zero(t, evaluate[int](b, `document.querySelectorAll('main a:not([href^="#/"])').length`))
}

func TestTheIncidentsPageSaysWhyNoOneWasToldAndItsSilenceCoversTheWholeRun(t *testing.T) {
	s := startJobs(t, `exporters: {webhook: {conditions: ['log.attributes["job"] == "settle"']}}`, "settle")
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.failRun("ledger is corrupt", "settle")
	row := s.waitForRows("", 1, 1)[0]
	b := s.browse()
	b.waitForText("1 open incident\u00a0")
	b.visit("#/incidents/" + url.QueryEscape(row.Joined))
	b.waitForText("No one was told: not delivered to webhook.")
	b.waitForText("the run that logged these errors has failed")
	b.waitForText("after 1 attempt (400 rejected)")
	b.photograph("timeline")

	b.click("Silence")
	b.press("looking into it" + kb.Enter)
	b.waitForText("It matches 1 open incident")
	sent := len(s.hook.Requests())
	s.endRun("settle", checkin.Failure, "another fault altogether")
	s.waitForDeliveries(console.Silenced, 1)
	assert.Len(t, s.hook.Requests(), sent)

	s.fail("lobby is down", "lobby")
	b.visit("#/")
	b.waitForText("1 alert that no destination takes")
	b.photograph("unrouted")
	b.click("See what no destination takes")
	b.waitForText("message 1 to no destination")
	evaluate[any](b, "window.confirm = () => true; 0")
	b.click("Discard")
	b.waitForText("Discarded 1 alert")
	assert.Zero(t, s.status().Unrouted)
}
