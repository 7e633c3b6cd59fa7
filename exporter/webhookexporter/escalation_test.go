package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

const escalating = "escalate_after: 15m\n"

func TestOnlyWhatIsStillOpenAndUnacknowledgedIsEscalated(t *testing.T) {
	run(t, escalating+"retention: 1m", func(t *testing.T, h *harness) {
		due := time.Now().Add(15 * time.Minute)
		h.send(firing("open"), firing("over"), firing("taken"))
		assert.Equal(t, hold.Waiting, h.delivery("open:1").Hold.Reason)
		assert.WithinDuration(t, due, h.delivery("open:1").Hold.Until, 0)
		time.Sleep(5 * time.Minute)
		h.crash()
		h.send(resolved(firing("over")), acknowledged(firing("taken"), time.Hour), version(firing("open"), 2))
		assert.Equal(t, 2, h.list(console.Query{State: console.Waiting}).Total)
		assert.Equal(t, "its incident resolved before it was escalated", h.delivery("over:1").Hold.Detail)
		h.crash()

		time.Sleep(time.Until(due) - time.Second)
		assert.Empty(t, h.hook.requests())
		time.Sleep(time.Second)
		assert.Equal(t, []string{"open:2"}, keys(h.hook.requests()))

		h.crash()
		h.send(version(firing("open"), 3), resolved(version(firing("open"), 3)), resolved(version(firing("taken"), 2)), resolved(firing("unknown")))
		time.Sleep(2 * time.Hour)
		assert.Equal(t, []string{"open:2", "open:3", "open:4"}, keys(h.hook.requests()))
	})
}

func TestTheWaitCountsFromTheFirstAlertWhenAnAcknowledgementEnds(t *testing.T) {
	run(t, escalating, func(t *testing.T, h *harness) {
		for _, job := range []string{"early", "late", "worse", "lapsed"} {
			h.send(firing(job), acknowledged(firing(job), time.Hour))
		}
		h.send(version(firing("early"), 3))
		time.Sleep(20 * time.Minute)
		assert.Equal(t, []string{"early:3"}, keys(h.hook.requests()))
		h.send(version(firing("late"), 3))
		h.send(severe(version(firing("worse"), 3), alert.Critical))
		assert.Equal(t, []string{"early:3", "late:3", "worse:3"}, keys(h.hook.requests()))
		time.Sleep(41 * time.Minute) // Its source says nothing more.
		assert.Equal(t, []string{"early:3", "late:3", "worse:3", "lapsed:1"}, keys(h.hook.requests()))
	})
}

func TestEachCauseOfAnIncidentIsEscalatedOnce(t *testing.T) {
	run(t, escalating, func(t *testing.T, h *harness) {
		repeat := saying(version(firing("a"), 3), "exit status 1")
		repeat.Repeats = 2
		h.send(saying(firing("a"), "disk is full"), saying(version(firing("a"), 2), "ledger is corrupt"), severe(repeat, alert.Warning))
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.requests()))
	})
}

func TestAWaitingAlertIsNeitherABacklogNorLate(t *testing.T) {
	run(t, escalating+withFallback+"sending_queue: {queue_size: 1}", func(t *testing.T, h *harness) {
		h.send(many(3)...)
		time.Sleep(10 * time.Minute)
		status := h.outbox().Destination()
		assert.Equal(t, []int{3, 0, 0}, []int{status.Waiting, status.Pending, status.Failed})
		assert.Zero(t, h.metric("otelcol_webhook_oldest_pending_seconds"))
		time.Sleep(10 * time.Minute)
		assert.EqualValues(t, 3, h.metric("otelcol_webhook_deliveries", "state=delivered", "on_time=true"))
		assert.Zero(t, h.outbox().Destination().Waiting)
		assert.Empty(t, h.fallback.requests())
	})
}

func TestAFailedEscalationGoesToTheFallbackAtOnce(t *testing.T) {
	run(t, escalating+withFallback, func(t *testing.T, h *harness) {
		h.hook.always(answer{status: 400})
		h.send(firing("a"))
		time.Sleep(15 * time.Minute)
		assert.Equal(t, []string{"a:1"}, keys(h.fallback.requests()))
	})
}

func TestWhatIsEscalatedTogetherFoldsAndResolves(t *testing.T) {
	run(t, escalating+pagerDuty, func(t *testing.T, h *harness) {
		alerts := brokenByOutage(40)
		h.send(alerts...)
		time.Sleep(15*time.Minute + time.Second)
		paged, _ := pages(t, h)
		assert.Equal(t, 4, paged)
		for _, a := range alerts {
			h.send(resolved(a))
		}
		time.Sleep(time.Minute)
		_, open := pages(t, h)
		assert.Empty(t, open)
	})
}

func TestDowntimeAndAChangedWaitCount(t *testing.T) {
	for name, test := range map[string]struct {
		config   string
		downtime time.Duration
		left     time.Duration
	}{
		"downtime": {escalating, time.Hour, 0},
		"shorter":  {"escalate_after: 5m", time.Minute, 4 * time.Minute},
		"longer":   {"escalate_after: 1d", time.Hour, 23 * time.Hour},
		"removed":  {"", time.Minute, 0},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, escalating, func(t *testing.T, h *harness) {
				h.send(firing("a"))
				h.stop()
				time.Sleep(test.downtime)
				h.configure(test.config)
				h.start()
				due := time.Now().Add(test.left)
				time.Sleep(48 * time.Hour)
				require.Len(t, h.hook.requests(), 1)
				assert.WithinDuration(t, due, h.hook.requests()[0].At, 0)
			})
		})
	}
}

func TestAnIncidentThatOpensAgainWaitsAgain(t *testing.T) {
	run(t, escalating, func(t *testing.T, h *harness) {
		h.send(firing("a"))
		time.Sleep(time.Hour)
		h.send(resolved(firing("a")), version(firing("a"), 3))
		time.Sleep(14 * time.Minute)
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.requests()))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a:1", "a:2", "a:3"}, keys(h.hook.requests()))
	})
}
