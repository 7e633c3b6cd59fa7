package lifecycle

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

// holdPoll is how soon an incident is told after someone has ended its hold.
const holdPoll = 500 * time.Millisecond

// A HoldWatch notices when silences and pauses change. The zero value has seen none.
type HoldWatch struct {
	silences, spare []window
	pauses          console.PauseState
	checkedAt       time.Time
}

// A window is a silence, as far as a change of it matters.
type window struct {
	id  string
	end int64
}

// Update reports whether they have changed since the last call, so that open incidents need a review.
func (w *HoldWatch) Update(link Console, now time.Time) (changed bool) {
	// It is called for each slice of a sweep, so it reuses its two lists.
	silences := w.spare[:0]
	for s := range link.Silences(now, now).All() {
		silences = append(silences, window{s.ID, s.End.UnixMilli()})
	}
	pauses := link.PauseState()
	changed = pauses != w.pauses || !slices.Equal(silences, w.silences)
	*w = HoldWatch{silences: silences, spare: w.silences, pauses: pauses, checkedAt: now}
	return changed
}

// Next returns when to call [HoldWatch.Update] again, or the zero time if every tick is enough, as it
// is while nothing could be let go.
func (w *HoldWatch) Next() time.Time {
	if len(w.silences) == 0 && w.pauses.Count == 0 && w.pauses.Complete {
		return time.Time{}
	}
	return w.checkedAt.Add(holdPoll)
}
