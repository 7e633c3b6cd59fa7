package promise

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// These tests play the manual's worked timelines. A bubble's clock begins at midnight.

// sleepUntil takes the time since midnight, such as 3h5m.
func sleepUntil(clock string) {
	since, err := time.ParseDuration(clock)
	if err != nil {
		panic(err)
	}
	time.Sleep(time.Until(time.Now().Truncate(24 * time.Hour).Add(since)))
}

// timeline gives each message that a destination has accepted as its time and status.
func timeline(d *destination) (lines []string) {
	for _, m := range d.accepted() {
		status := "firing"
		if m.resolves {
			status = "resolved"
		}
		lines = append(lines, m.at.UTC().Format("15:04:05 ")+status)
	}
	return lines
}

func TestTheManualsTimelineOfAMerge(t *testing.T) {
	all, team := &destination{name: "all", format: plain}, &destination{name: "team", format: plain, keys: "match: {team: economy}"}
	inWorld(t, payoutConfig, []*destination{all, team}, func(t *testing.T, w *world) {
		sleepUntil("3h")
		w.send(checkIn("payout", "start"))
		sleepUntil("3h7s")
		w.send(jobLogs("payout", "ledger write failed"))
		sleepUntil("3h8s")
		w.send(jobFails("payout", ""))
		sleepUntil("4h8s")
		w.send(checkIn("payout", "success"))
		time.Sleep(time.Minute)

		assert.Equal(t, []string{"03:00:07 firing", "04:00:08 resolved"}, timeline(all))
		assert.Equal(t, []string{"03:00:08 firing", "04:00:08 resolved"}, timeline(team))
	})
}

func TestTheManualsTimelineOfASilence(t *testing.T) {
	const jobs = "connectors::heartbeat::jobs: [{name: payout, game: arena, schedule: '0 3 * * *'}]"
	settle := pairs{"game.name": "arena", "job.schedule": "5-55/10 * * * *"}
	hook := &destination{name: "hook", format: plain}
	inWorld(t, jobs, []*destination{hook}, func(t *testing.T, w *world) {
		sleepUntil("2h")
		w.silence(pairs{"game": "arena"}, 2*time.Hour)
		sleepUntil("3h")
		w.send(jobFails("payout", "ledger mismatch"))
		sleepUntil("3h50m")
		w.send(serverLogs("connection refused"))
		sleepUntil("3h55m")
		w.send(jobFails("settle", "ledger is locked").with(settle))
		sleepUntil("4h5m")
		w.send(checkIn("settle", "success").with(settle))
		sleepUntil("4h10m")
		w.send(serverLogs("connection refused"))
		time.Sleep(time.Minute)

		assert.Equal(t, []string{"04:00:00 firing", "04:00:05 firing", "04:10:00 firing"}, timeline(hook))
		assert.Empty(t, saying("settle", hook.all()))
	})
}

func TestTheManualsTimelineOfADigest(t *testing.T) {
	hook := &destination{name: "pager", format: pager}
	inWorld(t, payoutConfig, []*destination{hook}, func(t *testing.T, w *world) {
		report := func(from, to int, r record) {
			for i := from; i < to; i++ {
				w.send(r.with(pairs{"job.name": fmt.Sprint("job-", i), "job.every": "24h"}))
			}
		}
		sleepUntil("3h")
		report(0, 3, jobFails("", "connection refused"))
		sleepUntil("3h5s")
		report(3, 4, jobFails("", "connection refused"))
		sleepUntil("3h30s")
		report(4, 40, jobFails("", "connection refused"))
		sleepUntil("3h2m")
		w.send(jobFails("payout", "ledger mismatch"))
		sleepUntil("3h10m")
		report(0, 40, checkIn("", "success"))
		time.Sleep(time.Minute)

		assert.Equal(t, []string{
			"03:00:00 firing", "03:00:00 firing", "03:00:00 firing", "03:00:05 firing", "03:01:05 firing", "03:02:00 firing",
			"03:10:00 resolved", "03:10:00 resolved", "03:10:00 resolved", "03:10:00 resolved",
		}, timeline(hook))
		assert.Len(t, hook.pages(), 5)
		assert.NotEmpty(t, saying("4 jobs failed: connection refused", hook.firing()))
		assert.NotEmpty(t, saying("40 jobs failed: connection refused", hook.firing()))
	})
}

func TestTheManualsTimelineOfAnEscalation(t *testing.T) {
	team, leads := &destination{name: "team", format: plain}, &destination{name: "leads", format: plain, keys: "escalate_after: 15m"}
	inWorld(t, payoutConfig, []*destination{team, leads}, func(t *testing.T, w *world) {
		sleepUntil("3h")
		w.send(jobFails("payout", "ledger mismatch"))
		sleepUntil("3h5m")
		w.act("ack", w.onlyOpen().IncidentKey, pairs{"for": "30m"})
		sleepUntil("4h")
		w.send(checkIn("payout", "success"))
		time.Sleep(time.Minute)

		assert.Equal(t, []string{"03:00:00 firing", "03:05:00 firing", "03:35:00 firing", "04:00:00 resolved"}, timeline(team))
		assert.Equal(t, []string{"03:35:00 firing", "04:00:00 resolved"}, timeline(leads))
	})
}
