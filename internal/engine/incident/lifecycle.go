package incident

import (
	"math"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// settle acts on what a batch has added to a group.
func (e *Engine) settle(g *group, now time.Time) {
	b, t, threshold := g.batch, g.tally, g.rule.Threshold
	e.tallies.Put(g.key, t)
	if e.config.Role == Agent {
		e.renewSample(g, now, false)
		for len(t.Window) > slotsPerSummary {
			t.Window.halve()
		}
		return
	}

	active := !g.open()
	switch {
	case !g.open():
		e.openIfBreached(g, now)
	case g.rule.immediate:
		active = b.failed
	case b.failed:
		// A trickle below the threshold does not keep an incident open.
		_, active = threshold.breach(t.Window, b.firstFailure, 0)
	}
	if active {
		t.Active = e.awake(now)
	}
	if t.Window = threshold.prune(t.Window, b.first); g.open() {
		t.Window = threshold.trim(t.Window)
	}

	recurred := g.Version > 0 && b.failed && e.recursAfterSilence(g, now)
	tell := recurred || g.open() && e.worthTelling(g, now)
	e.renewSample(g, now, tell)
	// The new sample may be one that the silence does not match, such as another deployment's.
	if tell || g.HeldBack && b.failed && e.recursAfterSilence(g, now) {
		e.tell(g, now)
	}
	e.schedule(g)
}

func (e *Engine) openIfBreached(g *group, now time.Time) {
	threshold := g.rule.Threshold
	if start, found := threshold.breach(g.tally.Window, math.MinInt64, threshold.For); found {
		for i := range g.tally.Window[start:] {
			e.include(g, &g.tally.Window[start+i])
		}
	}
	if g.tally.Count == 0 {
		return
	}
	s := e.self.Get()
	s.Episodes++
	e.self.Set(s)
	g.IncidentKey, g.Severity = alert.IncidentKey(g.Rule, g.key, now, s.Episodes), g.rule.Severity
	g.Chart = g.Chart.With(now, g.tally.Count)
	e.groups.Put(g.key, g)
	e.noteOpen(g)
}

func (e *Engine) noteOpen(g *group) {
	e.Stats.Open++
	if g.Names.Job != "" {
		e.job(g.Names.Job).groups[g] = true
	}
}

// worthTelling reports whether an open incident is untold, or due a reminder.
func (e *Engine) worthTelling(g *group, now time.Time) bool {
	if g.Version == 0 {
		// Errors from planned maintenance may be polled only after it has ended.
		excused := e.silenced(g, g.tally.First) && e.silenced(g, g.tally.Last) && !e.silenced(g, now.UnixNano())
		return !excused && !e.coverByJobFailure(g, now)
	}
	return g.remindAt() <= now.UnixNano()
}

func (e *Engine) silenced(g *group, at int64) bool {
	return e.silences.Cover(time.Unix(0, at), time.Unix(0, at), func() alert.Alert { return g.alert(alert.Firing) })
}

// recursAfterSilence reports whether the batch shows a fault to have outlasted its silence. Failures
// inside one are no reason for a reminder after it.
func (e *Engine) recursAfterSilence(g *group, now time.Time) bool {
	if e.silenced(g, g.batch.newest) {
		g.ToldCount = g.tally.Count
		e.groups.Put(g.key, g)
		return false
	}
	return e.silenceLifted(g, now)
}

func (e *Engine) silenceLifted(g *group, now time.Time) bool {
	return e.silences.Lifted(g.HeldBack, time.Unix(0, g.ToldAt), now, func() alert.Alert { return g.alert(alert.Firing) })
}

func (g *group) remindAt() int64 {
	if g.Version == 0 || g.rule.RepeatInterval == 0 || g.tally.Count == g.ToldCount {
		return math.MaxInt64
	}
	return g.ToldAt + int64(g.rule.RepeatInterval)
}

func (e *Engine) tell(g *group, now time.Time) {
	g.Version++
	g.Severity, g.ToldAt, g.ToldCount, g.Covered = g.rule.Severity, now.UnixNano(), g.tally.Count, false
	g.HeldBack = e.silenced(g, g.ToldAt)
	e.groups.Put(g.key, g)
	e.emit(g.alert(alert.Firing))
}

// quietAt returns when, on the awake clock, an incident may resolve or a mere window be forgotten.
func (g *group) quietAt() int64 {
	if g.open() {
		return g.tally.Active + int64(g.rule.ResolveAfter)
	}
	// The next part of a burst may come a whole poll later.
	return g.tally.Active + int64(max(2*g.rule.Threshold.Window+g.rule.Threshold.For, time.Hour))
}

func (e *Engine) schedule(g *group) { e.visitAt(g, min(e.wall(g.quietAt()), g.remindAt())) }

// visitAt only ever brings a visit forward. A visit that comes too early sets the next one, which
// spares the agenda a change for every batch.
func (e *Engine) visitAt(g *group, at int64) {
	if at != math.MaxInt64 && (g.due == 0 || at < g.due) {
		g.due = at
		e.agenda.Set(g, time.Unix(0, at))
	}
}

// review does what time alone has made due.
func (e *Engine) review(g *group, now time.Time) {
	// These lie ahead only if the clock has been set back.
	g.ToldAt, g.Sample.At = min(g.ToldAt, now.UnixNano()), min(g.Sample.At, now.Add(maxSkew).UnixNano())
	quiet := e.awake(now) >= g.quietAt()
	heldUntil := int64(0)
	if quiet {
		heldUntil = max(e.holdForJob(g), e.holdForPoller(g, now))
	}
	if g.open() && (g.Version == 0 || !quiet || heldUntil > 0) && e.worthTelling(g, now) {
		e.tell(g, now)
	}
	switch {
	case !quiet:
		e.schedule(g)
	case heldUntil > 0:
		e.visitAt(g, min(heldUntil, g.remindAt()))
	default:
		e.close(g, now)
	}
}

// close resolves the group's incident, if it has one, and forgets the group.
func (e *Engine) close(g *group, now time.Time) {
	if g.open() {
		if g.Version > 0 {
			g.Version++
			e.emit(g.alert(alert.Resolved))
		}
		incident := g.view(alert.Resolved, now)
		incident.ResolvedAt = now
		e.resolved.Add(incident)
		e.sweepAfterRetention(now)
		e.Stats.Open--
		e.leaveJob(g.Names.Job, g)
	}
	e.groups.Delete(g.key)
	e.tallies.Delete(g.key)
	e.reaches.Delete(g.key)
	e.agenda.Remove(g)
	delete(e.byHash, g.hash)
	g.rule = nil // A poller may still list it as waiting.
}
