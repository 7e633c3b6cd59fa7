package console

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

func TestTheSilenceFormShowsWhatItMatchesAndEachFieldsOwnError(t *testing.T) {
	s := startSite(t)
	s.fail("timed out", "settle", "payout")
	b := s.browse()
	b.visit("#/silences")
	b.click("New silence")
	for _, c := range [][2]string{
		{`job="settle"`, "It would cover 1 open incident"},
		{"job=settle, payout", "It would cover 2 open incidents"},
		{"game==arena-eu job=payout", "It would cover 1 open incident"},
		{"job=other", "It matches no incident that is open now"},
	} {
		b.fill("match", c[0])
		b.waitForTextIn(".preview", c[1])
	}
	b.fill("match", "gmae=arena-eu")
	b.fill("duration", "soon")
	b.save()
	b.waitForTextIn("#match-error", "game")
	b.waitForTextIn("#duration-error", "30m, 2h or 7d")
	b.photograph("silence-form-errors")

	b.fill("match", "job=settle")
	b.fill("duration", "2h30m")
	b.fill("comment", strings.Repeat("a long story ", 60)+"with an end")
	for start, want := range map[string]string{"20270-01-01T03:00": "a year of four digits", "2001-01-01T03:00": "would already be over"} {
		b.fill("start", start)
		b.save()
		b.waitForTextIn("#start-error", want)
	}
	require.Zero(t, get[console.List[consoleapi.Silence]](s, "silences").Total)

	day := time.Now().AddDate(0, 0, 3)
	b.fill("start", day.Format(time.DateOnly)+"T12:00")
	b.save()
	b.waitForTextIn(".rows", day.Format("Jan 2")+", 12:00")
	assert.Regexp(t, `12:00.–.14:30.*\(2h 30m\)`, b.text())
	assert.True(t, evaluate[bool](b, "(({scrollHeight, clientHeight}) => scrollHeight === clientHeight)(document.querySelector('.rows .title'))"), "the comment is whole")
}

func TestTheSilenceFormAddsQuietHoursAndConfiguredOnesCannotBeCancelled(t *testing.T) {
	s := newSite(t)
	s.configure(`extensions: {alert_console: {silences: [{match: {game: arena-us}, schedule: "0 3 * * 2", timezone: Europe/Berlin, for: 2h, comment: weekly patch}]}}`)
	s.Start()
	b := s.browse()
	b.visit("#/silences")
	b.waitForText("set in the configuration")
	assert.Zero(t, evaluate[int](b, "document.querySelectorAll('.rows button').length"))

	day := time.Now().AddDate(0, 0, 2)
	for repeat, schedule := range map[string]string{"daily": "30 22 * * *", "weekly": fmt.Sprint("30 22 * * ", int(day.Weekday())), "cron": "0 4 1 * *"} {
		b.click("New silence")
		b.fill("destination", "webhook")
		b.fill("start", day.Format(time.DateOnly)+"T22:30")
		b.fill("repeat", repeat)
		b.fill("schedule", "0 4 1 * *")
		b.fill("comment", "quiet-"+repeat)
		b.waitForTextIn(".preview", "for 2h at "+schedule)
		b.photograph("silence-form-" + repeat)
		b.save()
		b.waitForText("Added the silence “quiet-" + repeat)
		added := get[console.List[consoleapi.Silence]](s, "silences?q=quiet-"+repeat).Items[0]
		assert.Equal(t, []string{"destination=webhook", schedule}, []string{added.Matchers, added.Schedule})
	}
}

func TestAMessagesLinkOpensASilenceForThatIncidentAndNoOther(t *testing.T) {
	s := startJobs(t, "", "settle")
	s.fail("lobby is down", "", "payout")
	jobless := s.waitForRows("q=lobby", 2, 0)
	s.checkIn(checkin.CheckIn{Job: "settle", Game: game, Status: checkin.Failure, ExitStatus: 1, Output: "disk is full"})
	failed := s.hook.WaitFor(alert.TypeFailed, alert.Firing)
	b := s.browse()
	for _, key := range []string{jobless[0].IncidentKey, jobless[1].IncidentKey, failed.IncidentKey} {
		b.visit("#/incidents/" + url.QueryEscape(key) + "?silence")
		b.waitForTextIn(".preview", "It would cover 1 open incident")
		b.fill("comment", key)
		b.save()
		b.waitForText(key + "”. It matches 1 open incident")
		b.refresh()
		b.waitUntil("!document.querySelector('dialog')")
	}

	s.checkIn(checkin.CheckIn{Job: "settle", Game: game, Status: checkin.Failure, ExitStatus: 2, Output: "another fault altogether"})
	assert.Equal(t, "settle", s.waitForDeliveries(console.Silenced, 1)[0].Alert.Job)
	s.fail("lobby is down", "backup")
	s.waitUntilTold("backup", alert.Firing)
}
