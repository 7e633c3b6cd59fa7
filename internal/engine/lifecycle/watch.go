package lifecycle

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// holdPoll is how soon an incident is told after someone has ended its hold.
const holdPoll = 500 * time.Millisecond

// A HoldWatch notices when silences and pauses change. The zero value has seen none.
type HoldWatch struct {
	silences  []silence.Silence
	pauses    console.PauseState
	checkedAt time.Time
}

// Update reports whether they have changed since the last call, so that open incidents need a review.
func (w *HoldWatch) Update(link Console, now time.Time) (changed bool) {
	silences := slices.Collect(link.Silences(now, now).All())
	pauses := link.PauseState()
	changed = pauses != w.pauses || !slices.EqualFunc(silences, w.silences, func(a, b silence.Silence) bool {
		return a.ID == b.ID && a.End.Equal(b.End)
	})
	*w = HoldWatch{silences: silences, pauses: pauses, checkedAt: now}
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
