package webhookexporter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

const outage = "loading guilds\nconnection refused"

func brokenByOutage(n int) []alert.Alert {
	alerts := many(n)
	for i := range alerts {
		alerts[i].LatestError = outage
	}
	return alerts
}

func TestAnOutagesDigestSaysItsCauseAndHidesNoOther(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		h.send(brokenByOutage(30)...)
		classed := saying(firing("classed"), outage)
		classed.ErrorClass = "LedgerDown"
		staging := saying(firing("staging"), outage)
		staging.Labels = map[string]string{"deployment.environment.name": "staging"}
		h.send(saying(firing("payout"), "ledger mismatch"), saying(firing("alike"), "ledger is corrupt\nconnection refused"), classed, staging)

		paged, open := pages(t, h)
		assert.Equal(t, 4+4, paged)
		member := h.delivery("job-29:1")
		assert.Equal(t, hold.Folded, member.Hold.Reason)
		assert.Equal(t, "30 jobs failed: connection refused", open[member.Into].Payload.Summary)
		assert.Contains(t, open[member.Into].Payload.Details.LatestError, outage+"\njob-3 on arena-eu\n")
	})
}

func TestMissedRunsOfOneGameAreOneCause(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := distinct(20)
		for i := range alerts {
			alerts[i].Type = alert.TypeMissedStart
		}
		alerts[19].Game = "arena-us"
		h.send(alerts...)
		paged, open := pages(t, h)
		assert.Equal(t, 4+1, paged)
		assert.Equal(t, "19 jobs did not start: job_missed_start on arena-eu", open[h.delivery("job-3:1").Into].Payload.Summary)
	})
}

func TestTwelveVariantsAreFourPagesThatGiveEach(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := many(12)
		for i := range alerts {
			alerts[i].LatestError, alerts[i].ErrorClass = "cannot save the inventory of "+word(i), fmt.Sprintf("%016x", i)
			h.send(alerts[i])
			h.crash()
		}
		time.Sleep(time.Hour)
		paged, _ := pages(t, h)
		assert.Equal(t, 4, paged)
		for _, a := range alerts {
			assert.Contains(t, h.hook.text(), a.LatestError)
		}
	})
}

func TestAMemberWithAnotherCauseLeavesItsDigest(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := brokenByOutage(6)
		h.send(alerts...)
		other := saying(version(alerts[5], 2), "ledger mismatch")
		h.send(version(alerts[4], 2), other)
		assert.Equal(t, console.Folded, h.delivery("job-4:2").State)
		assert.Equal(t, console.Delivered, h.delivery("job-5:2").State)

		h.send(resolved(alerts[3]), resolved(version(alerts[4], 2)), resolved(other))
		_, open := pages(t, h)
		assert.Len(t, open, 3)
	})
}

func TestADigestIsNotResolvedWhileThoseThatLeftItAreBroken(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := brokenByOutage(6)
		h.send(alerts...)
		for i := range alerts {
			alerts[i] = saying(version(alerts[i], 2), "rolling back")
		}
		h.send(alerts...)
		h.crash()
		time.Sleep(time.Hour)
		_, open := pages(t, h)
		assert.Equal(t, "6 jobs failed: connection refused", open[h.delivery("job-5:1").Into].Payload.Summary)

		for _, a := range alerts {
			h.send(resolved(a))
		}
		_, open = pages(t, h)
		assert.Empty(t, open)
	})
}

func TestMembersThatEscalateAreOneMorePage(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := brokenByOutage(20)
		h.send(alerts...)
		for _, a := range alerts[3:] {
			h.send(severe(version(a, 2), alert.Critical))
		}
		time.Sleep(time.Hour)
		paged, open := pages(t, h)
		assert.Equal(t, 4+1, paged)
		digest := open[h.delivery("job-3:2").Into+":2"].Payload
		assert.Equal(t, alert.Critical, digest.Details.Severity)
		assert.Equal(t, "20 jobs failed: connection refused", digest.Summary)
	})
}

func TestAFloodIsOneDigestAndThenWhatIsStillOpen(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := distinct(40)
		alerts[39].Severity = alert.Critical
		began := time.Now()
		h.send(alerts...)
		paged, _ := pages(t, h)
		assert.Equal(t, 10+1+1, paged)
		for _, a := range alerts {
			require.Contains(t, h.hook.text(), a.LatestError)
		}
		assert.True(t, h.delivery("job-10:1").Hold.Until.Equal(began.Add(10*time.Minute)))

		for _, a := range alerts[15:39] {
			h.send(resolved(a))
		}
		h.send(version(alerts[14], 2))
		h.crash()
		time.Sleep(10*time.Minute - 1)
		paged, _ = pages(t, h)
		assert.Equal(t, 12, paged)
		time.Sleep(time.Second)
		paged, open := pages(t, h)
		assert.Equal(t, 12+5, paged)
		assert.Len(t, open, 15+1, "the digest has resolved")
		assert.EqualValues(t, 2, open["job-14"].Payload.Details.Version)
	})
}

func TestALateMemberOfAFloodIsUnannouncedUntilTheDigestsNextMessage(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := distinct(12)
		h.send(alerts[:11]...)
		time.Sleep(time.Second)
		h.send(alerts[11])
		require.NotContains(t, h.hook.text(), alerts[11].LatestError)
		assert.True(t, h.delivery("job-11:1").Unannounced)

		time.Sleep(time.Minute)
		require.Contains(t, h.hook.text(), alerts[11].LatestError)
		assert.False(t, h.delivery("job-11:1").Unannounced)
	})
}

func TestAnOutageDuringAFloodIsStillFourPagesAfterIt(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		h.send(distinct(10)...)
		h.send(brokenByOutage(50)[10:]...)
		time.Sleep(time.Hour)
		paged, open := pages(t, h)
		assert.Equal(t, 10+1+4, paged)
		assert.Len(t, open, 10+4)
	})
}
