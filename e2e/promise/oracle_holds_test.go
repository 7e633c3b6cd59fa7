package promise

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A hold is a time in which the manual lets jobwatch keep a sighting to itself.
type hold struct {
	span
	reason string
}

const (
	silenced     = "silenced"
	acknowledged = "acknowledged"
	inhibited    = "inhibited"
	tolerated    = "tolerated"
	waiting      = "waiting"
	// closed is a resolve by hand, after which nothing is owed.
	closed = "closed"
)

// toleratedFor is how long a job without a schedule has for its next run, after a tolerated one.
const toleratedFor = time.Hour

func (h hold) String() string {
	return fmt.Sprintf("%s %s-%s", h.reason, clockOf(h.from), clockOf(h.to))
}

func during(holds []hold, when span) []hold {
	return slices.DeleteFunc(slices.Clone(holds), func(h hold) bool { return !h.overlaps(when) })
}

// A spell is the alerts of one incident, up to its resolve.
type spell []message

func spellsOf(alerts []message) (spells []spell) {
	current := map[string]int{}
	for _, a := range alerts {
		i, isKnown := current[a.IncidentKey]
		if !isKnown || spells[i].last().resolves {
			i, current[a.IncidentKey] = len(spells), len(spells)
			spells = append(spells, nil)
		}
		spells[i] = append(spells[i], a)
	}
	return spells
}

const never = 1000 * time.Hour

func (s spell) last() message { return s[len(s)-1] }

// open returns from when to when the incident was told and not resolved.
func (s spell) open() span {
	if !s.last().resolves {
		return span{timeOf(s[0]), never}
	}
	return span{timeOf(s[0]), timeOf(s.last())}
}

// upTo returns the alerts that had been emitted at a time.
func (s spell) upTo(at time.Duration) spell {
	return slices.DeleteFunc(slices.Clone(s), func(a message) bool { return timeOf(a) > at })
}

// taken returns the times in which its newest alert said that someone had it.
func (s spell) taken() (holds []hold) {
	for i, a := range s {
		if !a.acknowledges {
			continue
		}
		h := hold{span{timeOf(a), a.AcknowledgedUntil.Sub(midnight)}, acknowledged}
		if i+1 < len(s) {
			h.to = min(h.to, timeOf(s[i+1]))
		}
		holds = append(holds, h)
	}
	return holds
}

func (s spell) says(word string) bool {
	return slices.ContainsFunc(s, func(a message) bool { return strings.Contains(a.text, word) })
}

func (s spell) rank() (highest int) {
	for _, a := range s {
		highest = max(highest, rank(a.Severity))
	}
	return highest
}

func rank(severity string) int {
	return slices.Index([]string{"info", "warning", "error", "critical"}, severity)
}

// wordsIn returns the words of the faults that a message gives.
func (d *day) wordsIn(m message) (words []string) {
	for _, s := range d.sightings {
		if s.word != "" && !slices.Contains(words, s.word) && strings.Contains(m.LatestError, s.word) {
			words = append(words, s.word)
		}
	}
	return words
}

// sides returns the fields by which a matcher may know an incident. That of a job can join its
// failed runs and its errors, and has the fields of both.
func (d *day) sides(own map[string]string) []map[string]string {
	sides := []map[string]string{own}
	for _, s := range d.sightings {
		if s.run != nil && s.run.job.name == own["job"] && s.run.outcome == failed {
			sides = append(sides, s.fields)
		}
	}
	return sides
}

// ripe returns when a sighting that nothing holds from a time on has done its waiting: for the end of
// its run, if its job has fail_after, and for a cause.
func (d *day) ripe(s *sighting, at time.Duration) time.Duration {
	if s.awaitsItsRun() {
		wait := grace
		if !s.run.job.sendsStart {
			wait = maxRuntime
		}
		at = max(at, d.up(s.run.foundBad()), d.awake(s.arrives, wait))
	}
	return d.awake(at, d.waitForCause(s.fields))
}

// awake returns when jobwatch has run for that long since a time.
func (d *day) awake(from, length time.Duration) time.Duration {
	if length == 0 {
		return from
	}
	return d.reachable(witness, from, length) + length
}

func (s *sighting) awaitsItsRun() bool {
	return s.isLogged() && s.run != nil && s.run.job.failAfter > 1
}

func (d *day) waitForCause(fields map[string]string) (wait time.Duration) {
	for _, rule := range d.inhibitions {
		if slices.ContainsFunc(d.sides(fields), rule.hold.isMetBy) {
			wait = max(wait, rule.wait)
		}
	}
	return wait
}

// delays returns the reasons that the console may give while a sighting waits.
func (d *day) delays(s *sighting) (reasons []string) {
	if s.awaitsItsRun() {
		reasons = append(reasons, tolerated)
	}
	if d.waitForCause(s.fields) > 0 {
		reasons = append(reasons, inhibited)
	}
	if s.run != nil && causesSoFar(s.run) > freeCauses {
		reasons = append(reasons, "folded")
	}
	return reasons
}

// otherHolds returns all that may hold a sighting at its source, apart from silences.
func (d *day) otherHolds(s *sighting, seen transcript) []hold {
	isOwn := func(cause spell) bool {
		isSameKind := func(a message) bool { return a.Job == s.fields["job"] && a.Type == s.fields["type"] }
		return s.run == nil && slices.ContainsFunc(cause, isSameKind) && cause.says(s.word) && cause[0].Deployment == s.fields["deployment"]
	}
	causes := slices.DeleteFunc(slices.Clone(seen.spells), isOwn)
	return slices.Concat(d.tolerance(s), d.deedHolds(s, seen), d.explanations(s.fields, causes))
}

// tolerance holds a bad run and its errors until the job has had fail_after of them in a row, or a good one.
func (d *day) tolerance(s *sighting) []hold {
	if s.run == nil || s.run.outcome == good {
		return nil
	}
	j, inARow := s.run.job, 0
	for i, r := range j.runs {
		inARow++
		if r.outcome == good || d.mayNotCount(r) {
			inARow = 0
		}
		end := d.up(r.foundBad())
		switch {
		case r.from < s.run.from:
		case r == s.run && inARow >= j.failAfter, j.failAfter == 1:
			return nil
		case r.outcome == good:
			return []hold{{span{s.happened, never}, tolerated}}
		case inARow >= j.failAfter:
			return []hold{{span{s.happened, end}, tolerated}}
		case j.schedule == "" && i+1 < len(j.runs) && j.runs[i+1].from > d.awake(end, toleratedFor):
			return []hold{{span{s.happened, d.awake(end, toleratedFor)}, tolerated}}
		}
	}
	return []hold{{span{s.happened, never}, tolerated}}
}

// mayNotCount reports whether a bad run went unwatched, or a pause may have made its job begin afresh.
func (d *day) mayNotCount(r *run) bool {
	i := slices.Index(r.job.runs, r)
	since := span{r.job.runs[max(0, i-1)].from, r.foundBad()}
	return slices.ContainsFunc(d.sightings, func(s *sighting) bool { return s.run == r && d.couldNotWatch(s) }) ||
		slices.ContainsFunc(d.silences, func(quiet *silence) bool { return quiet.paused == r.job && quiet.overlaps(since) })
}

// deedHolds returns the acknowledgements and resolves of those who could know of a sighting's fault.
func (d *day) deedHolds(s *sighting, seen transcript) (holds []hold) {
	for _, done := range seen.deeds {
		isKnown := slices.ContainsFunc(d.sightings, func(earlier *sighting) bool {
			return earlier.arrives <= done.at && earlier.fields["job"] == s.fields["job"] && (earlier.word == s.word || s.word == "")
		})
		if !isKnown || done.Job != s.fields["job"] || done.Job == "" && done.sighting.word != s.word {
			continue
		}
		switch done.verb {
		case ack:
			holds = append(holds, hold{seen.lasted(done), acknowledged})
		case resolve:
			holds = append(holds, hold{span{done.at, done.at}, closed})
		}
	}
	return holds
}

// lasted returns the longest that an acknowledgement can have lasted.
func (seen transcript) lasted(taken deed) span {
	lasted := span{taken.at, taken.at + taken.lasts}
	for _, later := range seen.deeds {
		if later.IncidentKey == taken.IncidentKey && later.at > taken.at {
			lasted.to = min(lasted.to, later.at)
		}
	}
	for _, a := range seen.messages[witness] {
		if a.IncidentKey == taken.IncidentKey && a.resolves && timeOf(a) > taken.at {
			lasted.to = min(lasted.to, timeOf(a))
		}
	}
	return lasted
}

// explanations returns the times in which one of the incidents may inhibit one with those fields: it has
// been told, is open, is at least as severe, and no silence covers all of it.
func (d *day) explanations(fields map[string]string, causes []spell) (holds []hold) {
	for _, rule := range d.inhibitions {
		if !slices.ContainsFunc(d.sides(fields), rule.hold.isMetBy) {
			continue
		}
		for _, cause := range causes {
			meetsRule := slices.ContainsFunc(cause, func(a message) bool { return slices.ContainsFunc(d.sides(a.fields()), rule.while.isMetBy) })
			if !meetsRule || rule.spares(fields, cause) || cause.rank() < rank(fields["severity"]) || rule.sameGame && cause[0].Game != fields["game"] {
				continue
			}
			for _, part := range d.unsilenced(cause) {
				holds = append(holds, hold{part, inhibited})
			}
		}
	}
	return holds
}

// spares reports whether a rule makes causes of two incidents of one job.
func (rule inhibition) spares(fields map[string]string, cause spell) bool {
	return fields["job"] != "" && fields["job"] == cause[0].Job && rule.while.isMetBy(fields)
}

// unsilenced returns the parts of an incident's time in which no silence covers its job or its game.
func (d *day) unsilenced(s spell) []span {
	parts := []span{s.open()}
	for _, quiet := range d.silences {
		if quiet.field != "job" && quiet.field != "game" || !quiet.isMetBy(s[0].fields()) {
			continue
		}
		var rest []span
		for _, part := range parts {
			rest = append(rest, span{part.from, min(part.to, quiet.from)}, span{max(part.from, quiet.to), part.to})
		}
		parts = slices.DeleteFunc(rest, func(part span) bool { return part.from > part.to })
	}
	return parts
}
