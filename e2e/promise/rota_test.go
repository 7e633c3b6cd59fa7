package promise

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// withoutSockets takes the place of an example's receiver, store and console port.
const withoutSockets = `
extensions: {alert_console: {endpoint: "127.0.0.1:65536"}}
service:
  extensions: [test_storage, network, alert_console]
  pipelines: {logs/checkins: {receivers: [game]}, logs/alerts: {receivers: [game, heartbeat]}}
`

var monday = time.Date(2000, 1, 3, 0, 0, 0, 0, berlin)

// A week is the studio of examples/rota.yaml, whose jobs run as they are due.
type week struct {
	*world
	// ailing has the outcome of each job that does not run well.
	ailing map[string]string
}

// until lets the week go on up to a time of a day, counted from Monday.
func (w *week) until(day time.Weekday, hour, minute int) {
	then := monday.AddDate(0, 0, (int(day)+6)%7).Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
	for slot := time.Now().Truncate(time.Hour).Add(time.Hour); slot.Before(then); slot = slot.Add(time.Hour) {
		time.Sleep(time.Until(slot))
		w.run("ranking")
		if slot.In(berlin).Hour() == 2 {
			w.run("payout")
		}
	}
	time.Sleep(time.Until(then))
}

func (w *week) run(job string) {
	switch w.ailing[job] {
	case good:
		w.sendEach(checkIn(job, "success"))
	case failed:
		w.sendEach(jobFails(job, corrupt))
	}
}

func TestAWeekOfTheRotaExample(t *testing.T) {
	lead := &destination{name: "lead", format: email}
	lead.listenForMail(t)
	all := []*destination{{name: "economy", format: chat}, {name: "live", format: chat}, {name: "pager", format: pager}, lead}
	for name, value := range map[string]string{
		"SLACK_ECONOMY_WEBHOOK": "https://economy.example.invalid/", "SLACK_LIVE_WEBHOOK": "https://live.example.invalid/",
		"PAGERDUTY_URL": "https://pager.example.invalid/", "PAGERDUTY_ROUTING_KEY": "R0UT1NGK3Y",
		"SMTP_URL": lead.mailURL, "SMTP_PASSWORD": "correct-horse", "JOBWATCH_DATA": t.TempDir(),
	} {
		t.Setenv(name, value)
	}

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(monday.Add(30 * time.Minute)))
		w := &week{startLayers(t, []string{testbed.Read(t, "examples/rota.yaml"), withoutSockets}, all), map[string]string{}}
		assert.Empty(t, get[struct{ Warnings []any }](w.world, "status").Warnings)

		w.until(time.Monday, 10, 20)
		w.sendEach(serverLogs("shop is down").with(pairs{"team": "economy"}))
		w.until(time.Monday, 23, 10)
		w.sendEach(serverLogs("no free port"))

		w.until(time.Tuesday, 3, 30)
		w.ailing["ranking"] = failed
		w.until(time.Tuesday, 5, 30)
		assert.Equal(t, []string{silenced}, w.why("job=ranking"))
		clear(w.ailing)

		w.until(time.Wednesday, 1, 30)
		w.ailing["payout"] = failed
		w.until(time.Wednesday, 2, 5)
		w.act(ack, w.onlyOpen().IncidentKey, nil)
		w.until(time.Wednesday, 9, 10)
		clear(w.ailing)
		w.run("payout")

		w.until(time.Friday, 3, 10)
		crash := serverLogs("out of memory").with(pairs{"team": "live"})
		crash.severity = plog.SeverityNumberFatal
		w.sendEach(crash)
		w.until(time.Friday, 3, 20)
		w.kill()
		w.start()

		w.until(time.Sunday, 13, 30)
		w.ailing["ranking"] = missedStart
		w.until(time.Sunday, 14, 30)
		clear(w.ailing)
		w.until(time.Sunday, 23, 59)

		assert.Equal(t, map[string][]string{
			"economy": {"Mon 10:20 shop is down", "Mon 22:20 resolved", "Wed 08:00 " + corrupt, "Wed 08:00 acknowledged", "Wed 09:10 resolved"},
			"live":    {"Tue 08:00 no free port", "Tue 11:10 resolved", "Sun 14:01 did not start", "Sun 15:00 resolved"},
			"pager":   {"Wed 02:00 " + corrupt, "Wed 02:05 acknowledged", "Wed 09:10 resolved", "Fri 03:10 out of memory", "Fri 03:40 resolved"},
			"lead":    {"Fri 03:25 out of memory", "Fri 03:40 resolved"},
		}, inboxes(all, "shop is down", "no free port", corrupt, "out of memory", "did not start"))
	})
}

// inboxes sums up each destination's messages: a failure by whichever of the texts it has, and else by all its text.
func inboxes(destinations []*destination, texts ...string) map[string][]string {
	lines := map[string][]string{}
	for _, d := range destinations {
		for _, m := range d.all() {
			what := m.text
			switch i := slices.IndexFunc(texts, spell{m}.says); {
			case m.resolves:
				what = "resolved"
			case m.acknowledges:
				what = acknowledged
			case i >= 0:
				what = texts[i]
			}
			lines[d.name] = append(lines[d.name], fmt.Sprint(m.at.In(berlin).Format("Mon 15:04 "), what))
		}
	}
	return lines
}
