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
func runSetBack(t *testing.T, yaml string, ahead, corrected func(*testing.T, *rig)) {
	t.Helper()
	var stored *storetest.Host
	run(t, yaml, func(t *testing.T, r *rig) {
		r.stop()
		time.Sleep(year)
		r.start()
		ahead(t, r)
		r.stop()
		stored = r.host.Crash()
		r.start()
	})
	run(t, yaml, func(t *testing.T, r *rig) {
		r.stop()
		r.host = stored
		r.start()
		corrected(t, r)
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
			runSetBack(t, test.yaml, func(_ *testing.T, r *rig) {
				r.hook.always(test.answer)
				r.send(many(3)...)
			}, func(t *testing.T, r *rig) {
				time.Sleep(test.wait - 1)
				assert.Empty(t, r.hook.requests(), "nor does it shrink")
				assert.InDelta(t, test.wait.Seconds(), r.metric("otelcol_webhook_oldest_pending_seconds"), 1)
				time.Sleep(test.wait/10 + 1)
				assert.Equal(t, 3, r.list(console.Query{State: console.Delivered}).Total)
			})
		})
	}
}

func TestDigestsAndRetentionGoOnWhenTheClockIsSetBack(t *testing.T) {
	runSetBack(t, pagerDuty+"retention: 1h", func(_ *testing.T, r *rig) {
		r.send(many(4)...)
		r.send(firing("fifth"))
	}, func(t *testing.T, r *rig) {
		time.Sleep(10 * time.Minute)
		r.send(firing("later"))
		assert.Equal(t, console.Delivered, r.delivery("later:1").State, "the window has closed")
		assert.Contains(t, string(r.hook.requests()[0].Body), "2 more related alerts")
		time.Sleep(time.Hour)
		assert.Zero(t, r.list(console.Query{}).Total)
	})
}

func TestTheFallbackIsToldOfAnOutageWhenTheClockIsSetBack(t *testing.T) {
	runSetBack(t, withFallback, func(_ *testing.T, r *rig) {
		r.hook.always(unavailable)
		r.send(firing("a"))
	}, func(t *testing.T, r *rig) {
		r.hook.always(unavailable)
		time.Sleep(5 * time.Minute)
		assert.Equal(t, []string{"destination_failing firing"}, heard(r))
	})
}

func TestAClockThatLeapsAheadForgetsNothingForADay(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, r *rig) {
		r.hook.first(badRequest)
		r.send(firing("failed"))
		r.send(many(3)...)
		r.stop()
		time.Sleep(year)
		r.start()
		time.Sleep(time.Hour)
		r.crash()

		assert.Equal(t, console.Failed, r.delivery("failed:1").State)
		for _, a := range many(3) {
			r.send(resolved(a))
		}
		_, open := pages(t, r)
		assert.Empty(t, open, "the digest has resolved too")
		time.Sleep(23 * time.Hour)
		assert.Zero(t, r.outbox().Destination().Failed)
	})
}
