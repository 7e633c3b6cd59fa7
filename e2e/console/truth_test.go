package console

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestThePageNeverCallsAFailureToldThatDidNotArrive(t *testing.T) {
	s := startJobs(t, "", "settle", "payout", "backup", "rebuild")
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.failRun("ledger is corrupt", "settle")
	s.failRun("the provider refused", "payout")
	s.failRun("disk is full", "backup")
	s.waitForRows("", 3, 3)
	s.waitForDeliveries(console.Pending, 0)
	b := s.browse()
	b.waitForText("3 open incidents")
	b.visit("#/incidents")
	b.waitUntil(`document.body.innerText.match(/not delivered to webhook/g)?.length === 3`)
	b.waitForText("1–3 of 3")

	s.hook.SetAnswer(nil)
	s.endRun("settle", checkin.Success, "")
	b.visit("#/incidents?state=resolved")
	b.waitForText("1–1 of 1")
	b.waitForTextIn(".rows .meta", "not delivered to webhook")

	s.endRun("rebuild", checkin.Failure, "the index is locked")
	s.waitUntilTold("rebuild", alert.Firing)
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.endRun("rebuild", checkin.Failure, "another fault altogether")
	b.visit("#/incidents?q=rebuild")
	b.waitForText("sent to webhook; its latest alert: not delivered to webhook")
}

func TestAJobShowsItsLastResultAndItsLatenessAndHasAPage(t *testing.T) {
	s := newSite(t)
	s.configure(`connectors: {heartbeat: {jobs: [{name: "eu/backup", game: arena-eu, every: 1h}, {name: "eu/backup", game: arena-us, every: 1h},
		{name: tick, every: 1s, grace: 1h}]}}`)
	s.Start()
	s.checkIn(runs("eu/backup", "xx")...)
	s.checkIn(checkin.CheckIn{Job: "eu/backup", Game: "arena-us", Status: checkin.Failure, Output: "another game's fault"})
	b := s.browse()
	b.visit("#/jobs?state=late")
	b.waitForTextIn(".rows", "tick")

	b.visit("#/jobs?q=backup+on+arena-eu")
	b.click("eu/backup")
	b.waitForTextIn("[data-key=Incidents]", "No space left on device")
	assert.NotContains(t, b.text(), "another game's fault")
	assert.Regexp(t, `failure\s+\w+ \d+, \d\d:\d\d:\d\d.*\s42s`, b.text())
	b.click("Pause")
	b.waitForText("Paused eu/backup on arena-eu.")
	b.click("Undo")
	b.waitForTextIn("h1 .badge", "failed")

	b.visit("#/actions")
	b.click("eu/backup on arena-eu")
	b.waitForTextIn("h1 .badge", "failed")
	s.endRun("eu/backup", checkin.Start, "")
	b.click("Pause")
	b.click("Resume")
	b.waitForTextIn("h1 .badge", "running")
	b.visit("#/jobs/typo")
	b.waitForText(`no job has the name "typo"`)
}

func TestAPollThatIsRetryingSaysWhyAndPollNowTriesAtOnce(t *testing.T) {
	s := newSite(t)
	s.configure(`receivers: {log_poll: {interval: 10h, retry_on_failure: {initial_interval: 1h, max_interval: 1h, max_elapsed_time: 5h}}}`)
	s.apiBroken.Store(true)
	s.Start()
	b := s.browse()
	b.waitForTextIn("h1", "log_poll is retrying")
	b.waitForTextIn("[data-key=Retrying]", "the API answered 500")
	assert.Contains(t, s.jobwatch(1, "status"), "retrying (the API answered 500")

	s.apiBroken.Store(false)
	b.click("Poll now")
	b.waitForText("Nothing is wrong")
}

func TestARequestThatFailsIsShownAsAFailureWithARetry(t *testing.T) {
	s := startSite(t)
	s.fail("timed out", "settle")
	var broken atomic.Bool
	broken.Store(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.address})
	b := openBrowser(t, testbed.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() && strings.HasSuffix(r.URL.Path, "/why") {
			http.Error(w, "bad gateway", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	})))
	b.visit("#/incidents/" + url.QueryEscape(s.hook.WaitFor(ruleName, alert.Firing).IncidentKey))
	b.waitForText("This cannot be shown: the request was answered with HTTP 502. Try again")
	broken.Store(false)
	b.waitForText("Latest error")
}

func TestAReplaySaysWhatCameOfItAndADestinationWhatItWaitsFor(t *testing.T) {
	s := startSite(t)
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail("timed out", "settle", "payout", "backup")
	s.waitForDeliveries(console.Failed, 3)
	b := s.browse()
	b.visit("#/deliveries?q=settle")
	b.click("Replay")
	b.waitForTextIn("#toast .bad", "1 failed again")

	// Someone else discards it between the page's last refresh and the click.
	evaluate[any](b, "window.stale = [...document.querySelectorAll('.rows button')].find((b) => b.textContent === 'Replay'); 0")
	s.post("deliveries/discard", consoleapi.Selection{All: true})
	evaluate[any](b, "stale.click(); 0")
	b.waitForText("Nothing was replayed")

	b.visit("#/")
	b.waitForText("webhook counts as failing until it accepts an alert. Once it is mended, send a test.")
	s.hook.SetAnswer(func(_ sample.Request, header http.Header) int {
		header.Set("Retry-After", "600")
		return http.StatusTooManyRequests
	})
	b.click("Send a test")
	b.waitForTextIn("[data-key=Waits]", "webhook has asked for a pause, so every alert and test waits until")
}
