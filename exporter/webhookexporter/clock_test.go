package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const year = 365 * 24 * time.Hour

// runSetBack calls ahead on a clock that is a year fast, and then corrected on what that stored.
func runSetBack(t *testing.T, yaml string, ahead, corrected func(*testing.T, *harness)) {
	t.Helper()
	var stored *storetest.Host
	run(t, yaml, func(t *testing.T, h *harness) {
		h.stop()
		time.Sleep(year)
		h.start()
		ahead(t, h)
		h.stop()
		stored = h.host.Crash()
		h.start()
	})
	run(t, yaml, func(t *testing.T, h *harness) {
		h.stop()
		h.host = stored
		h.start()
		corrected(t, h)
	})
}

func TestNoWaitGrowsWhenTheClockIsSetBack(t *testing.T) {
	for name, test := range map[string]struct {
		yaml   string
		answer answer
		wait   time.Duration
	}{
		"a pause":   {answer: retryAfter("30"), wait: 30 * time.Second},
		"a backoff": {yaml: "retry_on_failure: {initial_interval: 30s, randomization_factor: 0}", answer: unavailable, wait: 30 * time.Second},
		"a quota":   {yaml: "rate_limit: [{requests: 2, per: 1m}]", wait: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			runSetBack(t, test.yaml, func(_ *testing.T, h *harness) {
				h.hook.always(test.answer)
				h.send(many(3)...)
			}, func(t *testing.T, h *harness) {
				h.crash() // The moved times are stored too.
				time.Sleep(test.wait - 1)
				assert.Empty(t, h.hook.requests(), "nor does it shrink")
				assert.InDelta(t, test.wait.Seconds(), h.metric("otelcol_webhook_oldest_pending_seconds"), 1)
				time.Sleep(test.wait/10 + 1)
				assert.Equal(t, 3, h.list(console.Query{State: console.Delivered}).Total)
			})
		})
	}
}

func TestDigestsAndRetentionGoOnWhenTheClockIsSetBack(t *testing.T) {
	runSetBack(t, pagerDuty+"retention: 1h", func(_ *testing.T, h *harness) {
		h.send(many(4)...)
		h.send(firing("fifth"))
	}, func(t *testing.T, h *harness) {
		time.Sleep(10 * time.Minute)
		h.send(firing("later"))
		assert.Equal(t, console.Delivered, h.delivery("later:1").State, "the window has closed")
		assert.Contains(t, string(h.hook.requests()[0].Body), "5 jobs failed")
		time.Sleep(time.Hour)
		assert.Zero(t, h.list(console.Query{}).Total)
	})
}

func TestTheFallbackIsToldOfAnOutageWhenTheClockIsSetBack(t *testing.T) {
	runSetBack(t, withFallback, func(_ *testing.T, h *harness) {
		h.hook.always(unavailable)
		h.send(firing("a"))
	}, func(t *testing.T, h *harness) {
		h.hook.always(unavailable)
		time.Sleep(5 * time.Minute)
		assert.Equal(t, []string{"destination_failing firing"}, heard(h))
	})
}

func TestAClockThatLeapsAheadForgetsNothingForADay(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		h.hook.first(badRequest)
		h.send(firing("failed"))
		h.send(many(3)...)
		h.stop()
		time.Sleep(year)
		h.start()
		time.Sleep(time.Hour)
		h.crash()

		assert.Equal(t, console.Failed, h.delivery("failed:1").State)
		for _, a := range many(3) {
			h.send(resolved(a))
		}
		_, open := pages(t, h)
		assert.Empty(t, open, "the digest has resolved too")
		time.Sleep(23 * time.Hour)
		assert.Zero(t, h.outbox().Destination().Failed)
	})
}
