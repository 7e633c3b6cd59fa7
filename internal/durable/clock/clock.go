// Package clock is the one place that notices downtime and steps of the wall clock.
package clock

import (
	"bytes"
	"cmp"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// Part is the name under which a component stores its clock.
const Part = "uptime"

const (
	// A running component reads its clock more often than minStall, so a longer gap is downtime.
	minStall = 30 * time.Second
	// minSetBack is the least step back that is worth a pass over every stored time.
	minSetBack = time.Second
)

// Cause says why there was a gap.
type Cause string

// The causes of a gap.
const (
	Stop  Cause = "stop"
	Crash Cause = "crash"
	// A Stall is a gap within one run: storage failed, the process was frozen or the clock stepped.
	Stall Cause = "stall"
)

// A Gap lies between two readings of the clock, with no work done between them.
type Gap struct {
	From, To time.Time
	Cause    Cause
}

// Duration returns the length of the gap, which is negative if the clock was set back.
func (g Gap) Duration() time.Duration { return g.To.Sub(g.From) }

// SetBack reports whether the clock was set back.
func (g Gap) SetBack() bool { return g.Duration() <= -minSetBack }

// Move returns where a time belongs once the clock has been set back. A deadline keeps the wait that
// it had left, nothing has happened in the future, and an earlier time never becomes the later.
func (g Gap) Move(t time.Time) time.Time {
	switch {
	case !t.After(g.To):
		return t
	case !t.After(g.From):
		return g.To
	}
	return t.Add(g.Duration())
}

// State is what a clock stores.
type State struct {
	// Alive is the latest reading.
	Alive   time.Time `cbor:"alive"`
	Stopped bool      `cbor:"stopped"`
	// Down is the sum of all gaps.
	Down time.Duration `cbor:"down,omitempty"`
}

// Clock is a [store.Part] that knows when its component was at work. It is given the wall time, and
// the zero value has never run.
type Clock struct {
	state  State
	marked bool
}

// Resume takes the first reading of a run, and returns the gap before it. On the very first, that
// is a stop of no length.
func (c *Clock) Resume(now time.Time) Gap {
	gap := Gap{From: cmp.Or(c.state.Alive, now), To: now, Cause: Crash}
	if c.state.Stopped || c.state.Alive.IsZero() {
		gap.Cause = Stop
	}
	c.skip(gap)
	return gap
}

// Read takes a later reading, and returns the gap before it if there was one.
func (c *Clock) Read(now time.Time) (gap Gap, found bool) {
	gap = Gap{From: c.state.Alive, To: now, Cause: Stall}
	if gap.Duration() < minStall && !gap.SetBack() {
		c.state.Alive = now
		c.state.Down += min(gap.Duration(), 0) // Not even a small step back moves awake time.
		return Gap{}, false
	}
	c.skip(gap)
	return gap, true
}

func (c *Clock) skip(gap Gap) {
	c.state = State{Alive: gap.To, Down: c.state.Down + gap.Duration()}
	c.Mark()
}

// Mark has the latest reading stored, even if nothing else has changed.
func (c *Clock) Mark() { c.marked = true }

// Stop notes that the run ends on purpose.
func (c *Clock) Stop() {
	c.state.Stopped = true
	c.Mark()
}

// Awake converts a wall time to one that stands still in a gap and never goes back. Waits that
// downtime must not shorten, such as for an incident to go quiet, are measured on it.
func (c *Clock) Awake(wall time.Time) Awake { return Awake(wall.UnixNano() - int64(c.state.Down)) }

// Wall reverses [Clock.Awake], as long as there is no further gap.
func (c *Clock) Wall(awake Awake) time.Time { return time.Unix(0, int64(awake)+int64(c.state.Down)) }

// WriteChanges implements [store.Part].
func (c *Clock) WriteChanges(buf *bytes.Buffer) error {
	if !c.marked {
		return nil
	}
	return c.WriteSnapshot(buf)
}

// WriteSnapshot implements [store.Part].
func (c *Clock) WriteSnapshot(buf *bytes.Buffer) error {
	c.marked = false
	data, err := store.Marshal(c.state)
	buf.Write(data)
	return err
}

// Replay implements [store.Part].
func (c *Clock) Replay(data []byte) error {
	c.state = State{}
	return store.Unmarshal(data, &c.state)
}

// Awake is a time that [Clock.Awake] returned, in nanoseconds.
type Awake int64

// Add returns the time d later.
func (a Awake) Add(d time.Duration) Awake { return a + Awake(d) }

// Time returns it as a [time.Time], for comparing with other awake times only.
func (a Awake) Time() time.Time { return time.Unix(0, int64(a)) }
