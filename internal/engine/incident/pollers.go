package incident

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// pollerGrace is how long a poller may be overdue, or stopped, before it counts as gone.
	pollerGrace = time.Minute
	maxPollers  = 10_000
)

// poller is what check-ins have shown of a log_poll receiver. Its times are on the awake clock.
type poller struct {
	// Looked is when its last good poll began.
	Looked int64 `cbor:"looked"`
	GoneAt int64 `cbor:"goneAt"`
}

func (e *Engine) takeCheckIn(r record.Record, now time.Time) {
	if e.config.Role == Agent {
		e.forwardCheckIn(r, now)
		return
	}
	if r.Text(record.PollSource) == "" {
		return
	}
	c, _ := checkin.FromRecord(r, now) // Heartbeat reports a malformed one.
	source, awake := e.redactor.Attribute(record.PollSource, c.Poll.Source), e.awake(now)
	p := e.pollers.Get(source)
	if p == nil {
		if e.pollers.Len() >= maxPollers {
			return
		}
		p = &poller{}
	}
	switch c.Status {
	case checkin.Stop:
		p.GoneAt = awake + int64(pollerGrace)
	case checkin.Success:
		p.Looked = max(p.Looked, awake-int64(c.Duration))
		fallthrough
	default:
		p.GoneAt = awake + int64(2*pollPeriod(c, now)+pollerGrace)
	}
	e.pollers.Put(source, p)
	for g := range e.waiting[source] {
		if g.rule != nil {
			e.visitAt(g, now.UnixNano())
		}
	}
	delete(e.waiting, source)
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

// holdForPoller keeps a quiet group until a good poll has seen the quiet. It returns when its poller
// will count as gone, or 0 if nothing holds it.
func (e *Engine) holdForPoller(g *group, now time.Time) int64 {
	source := g.Sample.Source
	p := e.pollers.Get(source)
	if p == nil || p.Looked >= g.quietAt() || p.GoneAt <= e.awake(now) {
		return 0
	}
	if e.waiting[source] == nil {
		e.waiting[source] = map[*group]bool{}
	}
	e.waiting[source][g] = true
	return e.wall(p.GoneAt)
}
