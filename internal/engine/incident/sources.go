package incident

import (
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

const (
	// pollerGrace is how long a poller may be overdue, or stopped, before it counts as gone.
	pollerGrace = time.Minute
	// nodeGrace is how long an agent may be cut off before it counts as gone.
	nodeGrace = 24 * time.Hour
	// A node that nothing waits for is stored only this often, since each reports several times a minute.
	nodeSavePeriod = time.Hour
	maxSources     = 100_000
)

// A source is a poller or an agent: something that errors come through, and that can go blind.
type source struct {
	// Looked is the time up to which it has passed on all that there was.
	Looked clock.Awake `cbor:"looked"`
	GoneAt clock.Awake `cbor:"goneAt"`

	reportedAt clock.Awake
	waiting    map[store.Ref]bool // groups
}

// sources knows whether a group is quiet, or only unheard. Blindness is not recovery.
type sources struct {
	clock *clock.Clock
	// wake is called for each group that waited for a source, once that has been heard from.
	wake func(group store.Ref, now time.Time)
	rows *retention.Table[source]
}

func newSources(c *clock.Clock, wake func(group store.Ref, now time.Time), parts map[string]store.Part) *sources {
	s := &sources{clock: c, wake: wake, rows: retention.NewTable(retention.Policy[source]{
		Since: func(row *source) time.Time { return row.GoneAt.Time() }, Limit: maxSources,
	})}
	parts["sources"] = s.rows
	return s
}

func pollerKey(name, id string) string { return name + id }

func nodeKey(id uint32) string { return "node " + strconv.FormatUint(uint64(id), 16) }

func (s *sources) row(key string) *source {
	if row := s.rows.Get(key); row != nil {
		return row
	}
	return &source{}
}

func (s *sources) pollerCheckedIn(key string, c checkin.CheckIn, now time.Time) {
	row, awake := s.row(key), s.clock.Awake(now)
	row.GoneAt = awake.Add(2*pollPeriod(c, now) + pollerGrace)
	switch c.Status {
	case checkin.Stop:
		row.GoneAt = awake.Add(pollerGrace)
	case checkin.Success:
		row.Looked = max(row.Looked, awake.Add(-c.Duration))
	}
	s.save(key, row, now)
}

// pollPeriod returns how long the poller may take to be heard from again.
func pollPeriod(c checkin.CheckIn, now time.Time) time.Duration {
	switch {
	case c.Schedule.Every > 0:
		return c.Schedule.Every
	case c.Deadline.IsZero():
		return 35 * 24 * time.Hour // It has just started, and its first slot could be a month away.
	}
	return max(0, c.Deadline.Sub(now))
}

// nodeReported notes a report. That may be old, as the first after an outage is, but it was made
// after the one before it was accepted.
func (s *sources) nodeReported(node string, now time.Time) {
	key, awake := nodeKey(counting.NodeID(node)), s.clock.Awake(now)
	row := s.row(key)
	row.Looked, row.reportedAt = max(row.Looked, row.reportedAt), awake
	if len(row.waiting) > 0 || row.GoneAt < awake.Add(nodeGrace) {
		row.GoneAt = awake.Add(nodeGrace + nodeSavePeriod)
		s.save(key, row, now)
	}
}

func (s *sources) nodeStopped(node string, now time.Time) {
	key := nodeKey(counting.NodeID(node))
	if row := s.rows.Get(key); row != nil {
		row.GoneAt = s.clock.Awake(now)
		s.save(key, row, now)
	}
}

func (s *sources) save(key string, row *source, now time.Time) {
	s.rows.Put(key, row)
	for group := range row.waiting {
		s.wake(group, now)
	}
	row.waiting = nil
}

// blindSource returns a source of the group's errors that has not seen its quiet, or nil.
func (s *sources) blindSource(g *counting.Group, now time.Time) *source {
	isBlind := func(row *source) bool {
		return row != nil && row.Looked < g.QuietAt() && row.GoneAt > s.clock.Awake(now)
	}
	if poller := s.rows.Get(pollerKey(g.Sample.Source, g.Sample.PollID)); isBlind(poller) {
		return poller
	}
	for _, id := range g.Nodes() {
		if node := s.rows.Get(nodeKey(id)); isBlind(node) {
			return node
		}
	}
	return nil
}

// await has the group woken when the source is next heard from, and returns when that will count as gone.
func (s *sources) await(row *source, g *counting.Group) time.Time {
	if row.waiting == nil {
		row.waiting = map[store.Ref]bool{}
	}
	row.waiting[g.Ref()] = true
	return s.clock.Wall(row.GoneAt)
}

func (s *sources) expire(now clock.Awake) { s.rows.Expire(now.Time(), nil) }
