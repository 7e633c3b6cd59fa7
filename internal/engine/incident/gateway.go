package incident

import (
	"iter"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// gateway is the role that raises incidents. It connects the parts that each decide one thing, and
// visits each group when it may have gone quiet.
type gateway struct {
	clock   *clock.Clock
	console lifecycle.Console
	counter *counting.Counter

	agents    *fleet.Gateway
	sources   *sources
	incidents *incidents
	runs      *failedRuns
	carried   carriedOver
	holds     lifecycle.HoldWatch

	// unbreached has the groups that are under their threshold, by when they may be forgotten.
	unbreached agenda.Agenda[store.Ref]
}

func newGateway(config Config, counter *counting.Counter, around Surroundings, parts map[string]store.Part) *gateway {
	gw := &gateway{clock: around.Clock, console: around.Console, counter: counter, agents: fleet.NewGateway(counter, parts)}
	gw.incidents = newIncidents(config, counter, around, parts)
	gw.runs = newFailedRuns(config, gw.incidents, around.Clock, parts)
	gw.sources = newSources(around.Clock, gw.visitSoon, parts)
	return gw
}

// load indexes what was stored, and forgets the groups whose rule is gone.
func (gw *gateway) load(orphans []string, now time.Time) {
	gw.carried = gw.incidents.load(now)
	gw.runs.load()
	for _, key := range orphans {
		gw.forget(gw.counter.Group(key), "its rule has been removed", now)
		gw.incidents.packIfMany()
	}
}

func (gw *gateway) Resume(gap clock.Gap) {
	gw.agents.Resume()
	// A lower threshold, or what this store counted as an agent's, may be a breach now. A breach also
	// lacks its incident if that row was unreadable.
	for key := range gw.withoutIncidents(nil) {
		g := gw.counter.Group(key)
		if !g.Breached {
			gw.counter.FindBreach(g)
		}
		if g.Breached {
			gw.counter.KeepAlive(g, gw.clock.Awake(gap.To))
			gw.incidents.open(g, gap.To)
		}
		gw.incidents.packIfMany()
	}
	gw.Skip(gap)
}

// withoutIncidents yields the keys of the groups that have none.
func (gw *gateway) withoutIncidents(giveWay console.GiveWay) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range gw.counter.Keys() {
			if gw.incidents.byGroup[store.RefOf(key)] == 0 && !yield(key) {
				return
			}
			giveWay.Call()
		}
	}
}

// Skip visits everything, since each wait on the awake clock now ends at another wall time.
func (gw *gateway) Skip(gap clock.Gap) {
	for key := range gw.withoutIncidents(nil) {
		gw.unbreached.Advance(store.RefOf(key), gap.To)
	}
	for key := range gw.incidents.rows.Keys() {
		gw.incidents.agenda.Advance(store.RefOf(key), gap.To)
	}
}

func (gw *gateway) visitSoon(group store.Ref, now time.Time) {
	if inc := gw.incidents.byGroup[group]; inc != 0 {
		gw.incidents.agenda.Advance(inc, now)
	} else {
		gw.unbreached.Advance(group, now)
	}
}

func (gw *gateway) Counted(groups []*counting.Group, now time.Time) {
	var breached, unheardOf []*counting.Group
	for _, g := range groups {
		wasBreached := g.Breached
		gw.counter.ApplyThreshold(g, gw.clock.Awake(now))
		switch {
		case g.Breached && !wasBreached && gw.incidents.ofGroup(g) == nil: // It has one if its breach was unreadable.
			gw.counter.TakeSample(g)
			gw.unbreached.Remove(g.Ref())
			breached = append(breached, g)
		case gw.incidents.isIdle(g, now):
		case gw.incidents.hasUnheardOf(g):
			gw.counter.OfferSample(g) // It has the run's id.
			unheardOf = append(unheardOf, g)
		}
	}
	gw.open(breached, now)
	// Such errors would be told now, as a second incident of the run that has logged them again.
	for _, g := range unheardOf {
		gw.runs.joinLateErrors(g, unheardOf, now)
	}
	for g := range annex.ReadAhead(gw.counter.Texts, slices.Values(groups), (*counting.Group).Texts) {
		gw.counted(g, now)
	}
}

// counted acts on what a batch has added to a group.
func (gw *gateway) counted(g *counting.Group, now time.Time) {
	if gw.incidents.isIdle(g, now) {
		if gw.counter.OfferSample(g) {
			gw.incidents.addToChart(gw.incidents.ofGroup(g), now)
		}
		return
	}
	switch inc := gw.incidents.ofGroup(g); {
	case inc != nil:
		gw.incidents.counted(inc, now)
		gw.incidents.agenda.Advance(inc.ref(), gw.clock.Wall(g.QuietAt()))
	case !g.Breached:
		gw.counter.OfferSample(g)
		gw.unbreached.Advance(g.Ref(), gw.clock.Wall(g.QuietAt()))
	}
}

// open gives each group an incident: the one that it had before an upgrade, that of the failed run
// which logged it, or else its own.
func (gw *gateway) open(breached []*counting.Group, now time.Time) {
	for _, g := range breached {
		gw.incidents.lifecycle.Faults.Expect(g.FaultKey(), now)
	}
	for _, g := range breached {
		if inc := gw.carried.take(g, gw.incidents); inc != nil {
			gw.incidents.regroup(inc, g)
		} else if !gw.runs.joinLateErrors(g, breached, now) {
			gw.incidents.open(g, now).StartsFlapping = gw.runs.startsFlapping(g, now)
		}
	}
}

func (gw *gateway) TakeAlert(a alert.Alert, now time.Time) { gw.runs.take(a, now) }

func (gw *gateway) TakeReport(data []byte, now time.Time) {
	if node := gw.agents.Merge(data, gw.clock.Awake(now)); node != "" {
		gw.sources.nodeReported(node, now)
	}
}

func (gw *gateway) TakeCheckIn(r record.Record, now time.Time) {
	if r.Text(record.PollSource) == "" && r.Text(record.Job) != checkin.AgentJob {
		return
	}
	c, _ := checkin.FromRecord(r, now) // Heartbeat reports a malformed one.
	redactor := gw.counter.Redactor
	switch {
	case c.Job != checkin.AgentJob:
		gw.sources.pollerCheckedIn(pollerKey(redactor.Attribute(record.PollSource, c.Poll.Source), redactor.Attribute(record.RunID, c.Poll.ID)), c, now)
	case c.Status == checkin.Stop:
		gw.sources.nodeStopped(redactor.Attribute(record.Host, c.Host), now)
	}
}

func (gw *gateway) Tick(now time.Time) {
	if gw.holds.Update(gw.console, now) {
		gw.incidents.sweep.AddAll()
	}
	// Those that are swept wait for an empty agenda, so that they never come before one that is due.
	if next := gw.incidents.agenda.Next(); next.IsZero() || next.After(now) {
		gw.visitNextSlice(now)
	}
	for inc := range gw.incidents.each(gw.incidents.keysOf(gw.incidents.agenda.Due(now, lifecycle.Slice))) {
		gw.visit(inc, now)
	}
	for ref := range gw.unbreached.Due(now, lifecycle.Slice) {
		if g := gw.counter.GroupAt(ref); g != nil {
			gw.unbreached.Advance(ref, gw.forgetIfQuiet(g, now))
		}
	}
	gw.incidents.untold.tick(now)
	awake := gw.clock.Awake(now)
	gw.agents.Expire(awake)
	gw.sources.expire(awake)
	gw.runs.expire(now)
}

func (gw *gateway) visitNextSlice(now time.Time) {
	s := gw.incidents
	for _, key := range s.sweep.Take(&s.rows) {
		s.agenda.Advance(store.RefOf(key), now)
	}
}

func (gw *gateway) Next() time.Time {
	return agenda.Earliest(gw.incidents.agenda.Next(), gw.unbreached.Next(), gw.incidents.untold.at, gw.runs.next(),
		gw.holds.Next(), gw.incidents.sweep.Next())
}

func (gw *gateway) visit(inc *incident, now time.Time) {
	if gw.incidents.tolerated(inc).Stage == console.Recovered {
		gw.incidents.resolve(inc, jobRecovered, now)
		return
	}
	// What was never told goes out before the resolve, and a mere reminder does not.
	untold := inc.owesErrors() || inc.owesFailure()
	if untold {
		gw.incidents.review(inc, now)
	}
	// Tolerated errors outlast their quiet time, since the run that decides about them may come later.
	if inc.group != nil && !inc.isTolerated() {
		gw.incidents.agenda.Advance(inc.ref(), gw.forgetIfQuiet(inc.group, now))
	}
	if !untold && gw.incidents.isOpen(inc) {
		gw.incidents.review(inc, now)
	}
	gw.incidents.expireRelayed(inc, now)
}

// forgetIfQuiet returns when to look at the group again, or the zero time if it is forgotten or an
// event will bring that about.
func (gw *gateway) forgetIfQuiet(g *counting.Group, now time.Time) time.Time {
	if gw.clock.Awake(now) < g.QuietAt() {
		return gw.clock.Wall(g.QuietAt())
	}
	if g.Breached && gw.runs.isBroken(g) {
		return time.Time{}
	}
	if blind := gw.sources.blindSource(g, now); blind != nil {
		return gw.sources.await(blind, g)
	}
	gw.forget(g, "it has been quiet for "+g.Config().ResolveAfter.String(), now)
	return time.Time{}
}

func (gw *gateway) forget(g *counting.Group, why string, now time.Time) {
	if inc := gw.incidents.ofGroup(g); inc != nil {
		gw.incidents.endErrors(inc, why, now)
	} else {
		gw.counter.Forget(g)
	}
}
