package seen

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Recent is a [Set] that remembers each id for between one and two generations of awake time, unless
// its limit comes first.
type Recent struct {
	*Set

	generation time.Duration
	rotatedAt  store.Cell[clock.Awake]
}

// NewRecent returns an empty set, and adds it to parts under name and name + "/rotated".
func NewRecent(limit int, generation time.Duration, name string, parts map[string]store.Part) *Recent {
	r := &Recent{Set: NewSet(limit), generation: generation}
	parts[name], parts[name+"/rotated"] = r.Set, &r.rotatedAt
	return r
}

// Age rotates the set if a generation has passed. Call it on every tick.
func (r *Recent) Age(now clock.Awake) {
	switch last := r.rotatedAt.Get(); {
	case last == 0 || r.filled:
		// A generation begins when the limit forces a rotation too. Otherwise a timed one could
		// follow at once, and forget ids that are seconds old.
		r.filled = false
		r.rotatedAt.Set(now)
	case now >= last.Add(r.generation):
		r.Rotate()
		r.rotatedAt.Set(now)
	}
}
