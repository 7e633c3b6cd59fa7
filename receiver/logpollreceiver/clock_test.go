package logpollreceiver

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// Each bubble begins at the same instant, so a second one on the storage of the first has its clock set back.

func TestAClockThatWasAheadLosesAndRepeatsNothing(t *testing.T) {
	for _, config := range []string{endpoint, bounded} {
		for _, ahead := range []time.Duration{4 * time.Hour, 50 * time.Hour} {
			var stored *storetest.Host
			bubble(t, func(r *harness) {
				r.gameAPI(row("read", ago(time.Minute)))
				r.start(config)
				r.wait(ahead)
				stored = r.host.Crash()
			})
			bubble(t, func(r *harness) {
				missed := series("missed-", 3, ago(90*time.Second), time.Hour)
				r.gameAPI(append(missed, row("read", ago(time.Minute)))...)
				r.host = stored
				r.wait(3 * time.Hour)
				r.start(config)
				r.requireOnce(missed)
				assert.Equal(r.t, ago(0), r.lastPoll().At.UTC())
			})
		}
	}
}

func TestAFirstStartUnderAClockThatWasAheadLeavesNoCursorOrPauseThere(t *testing.T) {
	var stored *storetest.Host
	bubble(t, func(r *harness) {
		r.wait(1000 * time.Hour)
		r.serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		r.start(endpoint)
		stored = r.host.Crash()
	})
	bubble(t, func(r *harness) {
		rows := series("evt-", 2, ago(59*time.Minute), time.Second)
		r.gameAPI(rows...)
		r.host = stored
		r.start(endpoint)
		r.requireOnce(rows)
	})
}

func TestASlotFromAClockThatWasAheadIsNotWaitedFor(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 1, ago(0), 0)
		r.gameAPI(rows...)
		r.start(endpoint + "schedule: '*/5 * * * *'")
		r.receiver.setNextPoll(ago(-1000 * time.Hour))
		r.wait(5 * time.Minute)
		r.requireOnce(rows)
	})
}

func TestAClockSetBackIsRememberedUntilTheNextPoll(t *testing.T) {
	var stored *storetest.Host
	bubble(t, func(r *harness) {
		r.gameAPI()
		r.start(endpoint)
		r.wait(4 * time.Hour)
		stored = r.host.Crash()
	})
	bubble(t, func(r *harness) {
		missed := series("missed-", 2, ago(0), time.Hour)
		r.gameAPI(missed...)
		r.host = stored
		r.wait(3 * time.Hour)
		r.start(endpoint + "schedule: 0 6 * * *")
		r.crash(endpoint + "schedule: 0 6 * * *")
		r.wait(4 * time.Hour)
		r.requireOnce(missed)
	})
}
