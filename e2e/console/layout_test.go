package console

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// rows returns n failures that have just occurred.
func rows(job, class, message string, n int) []sample.Row {
	rows := make([]sample.Row, n)
	for i := range rows {
		rows[i] = sample.Row{
			ID: rand.Text(), OccurredAt: time.Now(),
			Game: game, Job: job, ErrorClass: class, Message: message, Deployment: "2026.10.18-4",
		}
	}
	return rows
}

// runs returns a run for each character of history, in which x is a failure.
func runs(job, history string) (checkIns []checkin.CheckIn) {
	for i, outcome := range history {
		c := checkin.CheckIn{Job: job, Game: game, Status: checkin.Success, RunID: rand.Text(), Duration: 42 * time.Second}
		c.At = time.Now().Add(time.Duration(i-len(history)) * time.Millisecond)
		if outcome == 'x' {
			c.Status, c.ExitStatus, c.Output = checkin.Failure, 1, "pg_dump: error: could not write to output file: No space left on device"
		}
		checkIns = append(checkIns, c)
	}
	return checkIns
}

// startBadNight returns a site with something to show in every part of the page.
func startBadNight(t *testing.T) *site {
	s, pager := newSite(t), testbed.StartWebhook(t)
	s.configure(`
connectors: {heartbeat: {jobs: [
  {name: match-settlement, game: arena-eu, every: 10m}, {name: leaderboard-rebuild, game: arena-eu, every: 1h},
  {name: nightly-backup, game: arena-eu, schedule: "0 3 * * *", severity: critical}, {name: season-rewards, game: arena-us, schedule: "0 9 * * 1"}]}}
exporters: {webhook/pager: {url: %q, retry_on_failure: {initial_interval: 10ms}}}
extensions: {alert_console: {watchdog: {url: %q, interval: 1s}}}
service: {pipelines: {logs/alerts: {exporters: [webhook, webhook/pager]}}}`, pager.URL, testbed.StartWebhook(t).URL)
	refusals := []int{http.StatusServiceUnavailable, http.StatusBadGateway, http.StatusBadRequest}
	pager.SetAnswer(func(r sample.Request, _ http.Header) (status int) {
		status = http.StatusOK
		if r.Alert.Job == "store-payout" && len(refusals) > 0 {
			status, refusals = refusals[0], refusals[1:]
		}
		return status
	})
	s.Start()
	s.post("silences", consoleapi.NewSilence{Matchers: "game=arena-us", Duration: "2h", Comment: "Database upgrade"})
	s.checkIn(runs("match-settlement", "...........x........")...)
	s.checkIn(runs("leaderboard-rebuild", "....................")...)
	for i, n := range []int{2, 3, 5, 9, 11, 12} {
		if *screenshots != "" {
			time.Sleep(2 * time.Second) // Gives the charts a shape.
		}
		s.api.Add(rows("match-settlement", "DatabaseTimeout", "connection to the matches database timed out after 5000 ms", n)...)
		if i == 1 {
			s.api.Add(rows("store-payout", "PaymentDeclined", "the provider refused the payout for player@example.invalid", 4)...)
		}
		s.pollNow()
	}
	s.waitForDeliveries(console.Failed, 1)
	s.checkIn(runs("nightly-backup", "............xx")...)
	testbed.Eventually(t, "the watchdog pings again", func() bool { return s.status().Watchdog.Problem == "" })
	return s
}

// pollNow waits for one more poll than there has been.
func (s *site) pollNow() {
	polls := func() int { return len(s.status().Pollers[0].Polls) }
	testbed.Eventually(s.t, "the first poll has ended", func() bool { return polls() > 0 })
	before := polls()
	s.post("pollers/poll", consoleapi.Target{Name: "log_poll"})
	testbed.Eventually(s.t, "the poll has ended", func() bool { return polls() > before })
}

// With -screenshots, this test also makes the picture in docs.
func TestEveryViewFitsADeskAndAPhone(t *testing.T) {
	s := startBadNight(t)
	failed := s.waitForDeliveries(console.Failed, 1)[0]
	views := map[string]string{
		"overview": "#/", "incidents": "#/incidents", "jobs": "#/jobs", "deliveries": "#/deliveries", "silences": "#/silences", "actions": "#/actions",
		"job": "#/jobs/nightly-backup?game=" + game, "incident": "#/incidents/" + url.QueryEscape(failed.Alert.IncidentKey), "delivery": "#/deliveries/" + url.QueryEscape(failed.Key),
	}
	b := s.browse()
	visitAll := func(suffix string) {
		for name, hash := range views {
			b.visit(hash)
			assert.NotRegexp(t, `undefined|NaN|\[object|Invalid Date|cannot be shown`, evaluate[string](b, "document.body.innerText"), name)
			assert.Zero(t, evaluate[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), "%s scrolls sideways", name+suffix)
			b.photograph(name + suffix)
		}
	}
	b.emulate(1280, 800, "light")
	visitAll("")
	b.emulate(360, 740, "dark")
	visitAll("-phone")
	b.visit(views["incident"] + "?silence")
	b.waitForTextIn(".preview", "It would cover")
	assert.Zero(t, evaluate[int](b, "(({scrollWidth, clientWidth}) => scrollWidth - clientWidth)(document.querySelector('dialog'))"), "the form scrolls sideways")
	b.photograph("silence-form-phone")
	b.click("Close")

	s.fail(strings.Repeat("unbroken", 300), strings.Repeat("long", 100))
	s.apiDown.Store(true)
	s.pollNow()
	visitAll("-phone-failing")
	b.emulate(1280, 800, "dark")
	visitAll("-failing")
}
