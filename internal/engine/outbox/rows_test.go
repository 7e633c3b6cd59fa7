package outbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// A change to a row that is not put is lost when the row is packed, and tests seldom have enough rows for that.
func TestPackingTheRowsChangesNothing(t *testing.T) {
	for seed := range uint64(20) {
		unpacked := playAtRandom(t, seed, func(stored) {})
		packed := playAtRandom(t, seed, func(s stored) { s.rows.table.Pack() })
		for step := range unpacked {
			require.Equal(t, unpacked[step], packed[step], "seed %d, step %d", seed, step)
		}
	}
}

// playAtRandom returns, for each step, what was sent and what the console shows.
func playAtRandom(t *testing.T, seed uint64, afterStep func(stored)) (steps []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	s := newStored(randomSettings(oneIn))
	at, versions := now, map[string]int64{}
	var silences silence.List
	var inFlight []Send
	for range 300 {
		at = at.Add(time.Duration(random.Int64N(int64(time.Minute))))
		var work Work
		switch n := random.IntN(40); {
		case n < 10:
			incident := fmt.Sprint("incident-", random.IntN(8))
			versions[incident]++
			s.Add(randomArrival(incident, versions[incident], at, oneIn), silences, at)
		case n < 22:
			work = s.Dispatch(silences, at)
			s.Supply(work, make([][]byte, len(work.Wanted)))
			inFlight = append(inFlight, work.Sends...)
		case n < 34 && len(inFlight) > 0:
			classes := []retry.Class{retry.Delivered, retry.Delivered, retry.Delivered, retry.ServerError, retry.RateLimited, retry.Rejected}
			s.Record(Result{Send: inFlight[0], Began: at, At: at, Class: classes[random.IntN(len(classes))]})
			inFlight = inFlight[1:]
		case n == 34:
			s.Replay(nil, at)
		case n == 35:
			s.Discard([]string{fmt.Sprintf("incident-%d:%d", random.IntN(8), random.IntN(8))})
		case n == 36:
			silences = silence.NewList(silence.Silence{ID: "all"})
		case n == 37 || n == 38:
			silences = silence.List{}
		case n == 39:
			s, inFlight = s.restarted(t, at), nil
		}
		s.write(t)
		afterStep(s)
		list, search := s.List(console.Query{Limit: 1000}).list, s.List(console.Query{Text: "payout firing:"}).list
		step, err := json.Marshal([]any{work, s.Status(at), list, search.Total})
		require.NoError(t, err)
		steps = append(steps, string(step))
	}
	return steps
}

func randomSettings(oneIn func(int) bool) Settings {
	settings := Settings{
		Capacity: 6, Consumers: 2, MaxAttempts: Caps{ServerError: 2, RateLimited: 2}, Retention: time.Hour, History: 20,
		Pages: oneIn(2), Threads: oneIn(2), OnEnd: func(Ending) {},
	}
	settings.Retry.Enabled, settings.Retry.Multiplier = true, 1
	settings.Retry.InitialInterval, settings.Retry.MaxInterval = time.Minute, time.Minute
	if oneIn(2) {
		settings.Digest = &DigestPolicy{After: 1, Window: 10 * time.Minute, Chat: oneIn(2)}
	}
	if oneIn(3) {
		settings.EscalateAfter = 5 * time.Minute
	}
	return settings
}

func randomArrival(incident string, version int64, at time.Time, oneIn func(int) bool) Arrival {
	arrival := message(incident, version, alert.Firing)
	a := &arrival.Alert
	a.LatestError = "the ledger is down"
	switch {
	case oneIn(4):
		a.Status = alert.Resolved
	case oneIn(6):
		a.AcknowledgedUntil = at.Add(10 * time.Minute)
	case oneIn(4):
		a.Repeats = version - 1
	case oneIn(4):
		a.Severity, a.LatestError = alert.Critical, "out of memory"
	}
	return arrival
}

// A stored outbox has its parts at hand, as a store does.
type stored struct {
	*Outbox
	layout store.Layout
}

func newStored(settings Settings) stored {
	layout := store.Layout{Parts: map[string]store.Part{}, Blobs: &store.Blobs{}}
	return stored{New(settings, layout), layout}
}

// write ends an update.
func (s stored) write(t testing.TB) {
	*s.layout.Blobs = store.Blobs{}
	for _, part := range s.layout.Parts {
		require.NoError(t, part.WriteChanges(new(bytes.Buffer)))
	}
}

func (s stored) restarted(t testing.TB, at time.Time) stored {
	next := newStored(s.settings)
	for name, part := range s.layout.Parts {
		var snapshot bytes.Buffer
		require.NoError(t, part.WriteSnapshot(&snapshot))
		if snapshot.Len() > 0 {
			require.NoError(t, next.layout.Parts[name].Replay(snapshot.Bytes()))
		}
	}
	next.Resume(clock.Gap{From: at, To: at})
	return next
}
