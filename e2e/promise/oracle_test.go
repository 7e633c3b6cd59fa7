package promise

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The oracle knows the day and the manual, and nothing of how jobwatch decides.

// What the manual lets a message wait for.
const (
	// pace covers rate limits, and the gathering of what a silence has left.
	pace = time.Minute
	// pausesUnknown is how long after a start an escalation may wait, in case its job is paused.
	pausesUnknown = 10 * time.Second
	// backoff is how long after an outage the next attempt may come.
	backoff = 2 * time.Minute
	// digestWindow is the longest between a digest's updates.
	digestWindow = 10 * time.Minute
	// gathering is how long further causes are gathered, once a broken job has had freeCauses.
	gathering  = 15 * time.Minute
	freeCauses = 5
	// nextRunDecides is how long after a silence a scheduled job may wait for its next run to end.
	nextRunDecides = 30 * time.Minute
)

// A job that breaks flaps times within flapWindow stays broken until it has had steadyRuns good runs.
const (
	flaps      = 3
	flapWindow = time.Hour
	steadyRuns = 3
)

// A breach is a promise that was not kept.
type breach struct {
	outlet *outlet
	at     time.Duration
	// job and word say whose story it is.
	job, word string
	what      string
}

func timeOf(m message) time.Duration { return m.at.Sub(midnight) }

// isUnrouted reports whether no destination takes any part of a sighting's incident. That includes
// each failed run that has logged its fault.
func (d *day) isUnrouted(s *sighting) bool {
	for _, other := range d.sightings {
		isSameFault := other == s || s.word != "" && other.word == s.word && other.fields["job"] == s.fields["job"]
		if isSameFault && slices.ContainsFunc(d.twins(other), d.isRouted) {
			return false
		}
	}
	return true
}

func (d *day) isRouted(s *sighting) bool {
	return slices.ContainsFunc(d.outlets, func(o *outlet) bool { return o.route.matches(s) || o.route.field == "novelty" })
}

// untold checks that each fault's word reaches every destination that its route selects, or is under a
// hold that the day justifies and the console names. For destinations that are not direct, it checks
// that the fault leaves its source, and misrouted takes it from there.
func untold(d *day, seen transcript) (breaches []breach) {
	for _, s := range d.sightings {
		if d.couldNotWatch(s) {
			continue
		}
		report := func(o *outlet, format string, args ...any) {
			what := fmt.Sprintf("%s %q of %s ", s.fields["type"], s.text, clockOf(s.happened)) + fmt.Sprintf(format, args...)
			breaches = append(breaches, breach{o, s.arrives, s.fields["job"], s.word, what})
		}
		// A destination that has taken an incident also takes its later versions, whatever its route.
		isTaken := slices.ContainsFunc(d.outlets, func(o *outlet) bool { return isTold(s, seen.messages[o], d.deadline(o, s, s.arrives)) })
		ripe, others := d.ripe(s, s.arrives), d.otherHolds(s, seen)
		isHeld := len(d.holds(s, span{s.happened, s.arrives + time.Second})) > 0 || ripe > s.arrives || len(during(others, span{s.arrives, s.arrives + time.Second})) > 0
		if d.isUnrouted(s) && !isTaken && !d.awaitsEscalation(s, seen) && !isHeld && !slices.Contains(seen.why[s], "unrouted") {
			report(nil, "has no route, and the console names the holds %q", seen.why[s])
		}
		for _, o := range append([]*outlet{witness}, d.outlets...) {
			if !o.isDirect() || !o.route.matches(s) || o.refusesForGood() {
				continue
			}
			deadline := d.deadline(o, s, ripe)
			if isTold(s, seen.messages[o], deadline) {
				continue
			}
			holds := append(d.holds(s, span{s.happened, d.sendable(o, s, ripe) + pace}), during(others, span{s.arrives, d.sendable(witness, s, ripe)})...)
			if len(holds) == 0 {
				report(o, "is not told by %s, and nothing holds it", clockOf(deadline))
				continue
			}
			if o == witness && !d.isNamed(s, holds, seen) {
				report(o, "is held, and the console names the holds %q", seen.why[s])
			}
			if deadline, owed := d.owedAfterHolds(o, s, holds, others); owed && !isTold(s, seen.messages[o], deadline) {
				report(o, "is still broken after the holds %v, and not told by %s", holds, clockOf(deadline))
			}
		}
	}
	return breaches
}

// awaitsEscalation reports whether a second line has taken the incident that tells a sighting, as it
// may for the errors of an earlier run.
func (d *day) awaitsEscalation(s *sighting, seen transcript) bool {
	return slices.ContainsFunc(seen.spells, func(whole spell) bool {
		soFar := whole.upTo(s.arrives + time.Second)
		return whole.open().contains(s.arrives) && whole[0].Job == s.fields["job"] && soFar.says(s.word) &&
			slices.ContainsFunc(d.outlets, func(o *outlet) bool { return o.escalateAfter > 0 && d.firstTaken(o, soFar, false) >= 0 })
	})
}

// isTold reports whether a message gave the sighting's word and job by the deadline, in an incident
// that had not ended before the sighting happened.
func isTold(s *sighting, messages []message, deadline time.Duration) bool {
	for i, m := range messages {
		if !m.fires || timeOf(m) > deadline || !strings.Contains(m.text, s.word) || !strings.Contains(m.text, s.fields["job"]) {
			continue
		}
		happened := s.happened.Truncate(time.Second) // An e-mail's time is in whole seconds.
		isOver := slices.ContainsFunc(messages[i:], func(later message) bool {
			return later.IncidentKey == m.IncidentKey && later.resolves && timeOf(later) < happened && !goesOnAlone(s, later, messages)
		})
		// Nothing resolves the list of what a silence has left.
		isOldList := isList(m) && timeOf(m) < s.happened-resolveAfter
		if !isOver && !isOldList {
			return true
		}
	}
	return false
}

// goesOnAlone reports whether a digest has resolved because the sighting's job left it, with another
// cause, for a message of its own that is still open.
func goesOnAlone(s *sighting, resolve message, messages []message) bool {
	if s.run == nil || !strings.HasPrefix(resolve.IncidentKey, "digest:") {
		return false
	}
	soFar := slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return timeOf(m) > s.happened })
	return slices.ContainsFunc(saying(s.run.job.name, open(soFar)), func(m message) bool { return m.at.After(resolve.at.Add(-pace)) })
}

// couldNotWatch reports whether a run was missed while jobwatch was down, or did not expect it.
func (d *day) couldNotWatch(s *sighting) bool {
	if s.isLogged() || s.run.outcome == failed {
		return false
	}
	watched := span{s.happened - grace, s.arrives}
	return slices.ContainsFunc(d.downtimes, func(down downtime) bool { return down.overlaps(watched) }) ||
		slices.ContainsFunc(d.silences, func(quiet *silence) bool { return quiet.paused == s.run.job && quiet.overlaps(watched) })
}

// refusesForGood reports whether it is a stock exporter that throws alerts away, and so is owed none.
func (o *outlet) refusesForGood() bool {
	return slices.ContainsFunc(o.outages, func(out outage) bool { return out.status == http.StatusBadRequest })
}

// sendable returns when a message that is owed from a time has nothing more to wait for.
func (d *day) sendable(o *outlet, s *sighting, at time.Duration) time.Duration {
	if !s.isLogged() && causesSoFar(s.run) > freeCauses {
		at += gathering
	}
	return d.reachable(o, at, 0)
}

// reachable returns the first time from which a destination can be reached for that long on end.
func (d *day) reachable(o *outlet, at, length time.Duration) time.Duration {
	for _, down := range d.downtimes {
		if down.from <= at+length && at < down.to {
			return d.reachable(o, down.to, length)
		}
	}
	for _, out := range o.outages {
		if out.from <= at+length && at < out.to+backoff {
			return d.reachable(o, out.to+backoff, length)
		}
	}
	return at
}

func (d *day) deadline(o *outlet, s *sighting, owed time.Duration) time.Duration {
	return d.delivered(o, d.sendable(o, s, owed))
}

// delivered returns by when a destination must have what nothing holds from a time on.
func (d *day) delivered(o *outlet, at time.Duration) time.Duration {
	wait := pace
	if o.digests {
		wait += digestWindow
	}
	return d.reachable(o, at, wait) + wait
}

// recoveries returns the good runs that end a job's incidents. It needs recover_after of them in a
// row, or three if it has broken for the third time in an hour.
func recoveries(j *job) (ends []*run) {
	var breaks []time.Duration
	var goodRunsOwed, goodRunsNeeded int
	for _, r := range j.runs {
		if r.outcome == good {
			goodRunsOwed = max(0, goodRunsOwed-1)
			if goodRunsOwed == 0 {
				ends = append(ends, r)
			}
			continue
		}
		if goodRunsOwed == 0 {
			breaks, goodRunsNeeded = append(breaks, r.foundBad()), j.recoverAfter
			if len(breaks) >= flaps && r.foundBad()-breaks[len(breaks)-flaps] <= flapWindow {
				goodRunsNeeded = steadyRuns
			}
		}
		goodRunsOwed = goodRunsNeeded
	}
	return ends
}

// foundBad returns when a bad run shows itself.
func (r *run) foundBad() time.Duration {
	switch r.outcome {
	case missedStart:
		return r.from.Truncate(time.Minute) + grace
	case missedFinish:
		return r.from + maxRuntime
	}
	return r.to
}

// causesSoFar counts the different outputs of a job's failed runs since it last recovered.
func causesSoFar(r *run) int {
	causes, ends := map[string]bool{}, recoveries(r.job)
	for _, earlier := range r.job.runs[:slices.Index(r.job.runs, r)+1] {
		if slices.Contains(ends, earlier) {
			clear(causes)
		} else if _, cause, found := strings.Cut(earlier.output, "fatal: "); found {
			causes[cause] = true
		}
	}
	return len(causes)
}

// twins returns the sighting and those that are one incident with it: a failed run and the errors
// that it logged.
func (d *day) twins(s *sighting) []*sighting {
	if s.run == nil || s.run.outcome != failed {
		return []*sighting{s}
	}
	return slices.DeleteFunc(slices.Clone(d.sightings), func(other *sighting) bool { return other.run != s.run })
}

// earlierErrors returns, for a failed run that prints nothing, those of the failed runs since its job
// last recovered. It is no news to their incident.
func (s *sighting) earlierErrors() (logged []*sighting) {
	if s.word != "" || s.run.outcome != failed {
		return nil
	}
	runs, ends := s.run.job.runs, recoveries(s.run.job)
	for _, earlier := range runs[:slices.Index(runs, s.run)] {
		if slices.Contains(ends, earlier) {
			logged = nil
		} else if earlier.outcome == failed {
			logged = append(logged, earlier.logged...)
		}
	}
	return logged
}

// holds returns the silences that cover a sighting at some time. One that covers an error also covers
// a failed run that has no other cause.
func (d *day) holds(s *sighting, when span) (holds []hold) {
	sides := append(d.twins(s), s.earlierErrors()...)
	for _, quiet := range d.silences {
		covers := slices.ContainsFunc(sides, func(twin *sighting) bool {
			return quiet.matches(twin) && (twin == s || twin.isLogged() && !s.isLogged() && (s.word == "" || s.word == twin.word))
		})
		if covers && quiet.overlaps(when) {
			holds = append(holds, hold{quiet.span, silenced})
		}
	}
	return holds
}

// isNamed reports whether the console has named a hold that the day justifies, if one held the sighting when it was asked.
func (d *day) isNamed(s *sighting, holds []hold, seen transcript) bool {
	asked := d.up(s.arrives + time.Second)
	if !slices.ContainsFunc(holds, func(h hold) bool { return h.contains(s.arrives) && h.contains(asked+time.Second) }) {
		return true
	}
	// A failed run and its errors are one row, which shows the hold of either.
	for _, twin := range d.twins(s) {
		holds = slices.Concat(holds, d.holds(twin, span{asked, asked}), during(d.deedHolds(twin, seen), span{asked, asked}))
	}
	reasons := d.delays(s)
	for _, h := range holds {
		reasons = append(reasons, h.reason)
	}
	return slices.ContainsFunc(reasons, func(reason string) bool { return slices.Contains(seen.why[s], reason) })
}

// owedAfterHolds returns by when a held sighting must be told, if it is still broken by then.
func (d *day) owedAfterHolds(o *outlet, s *sighting, holds, others []hold) (deadline time.Duration, owed bool) {
	ended, wasSilenced := s.arrives, false
	for {
		for _, h := range holds {
			if h.reason == closed {
				return 0, false
			}
			ended, wasSilenced = max(ended, d.up(h.to)), wasSilenced || h.reason == silenced
		}
		decided := ended + pace
		if wasSilenced && s.run != nil && (s.run.job.schedule == "*/10 * * * *" || nextSlotIsNear(s.run.job, ended)) {
			decided = ended + nextRunDecides
		}
		decided = d.sendable(o, s, d.ripe(s, decided))
		holds = append(d.holds(s, span{ended, decided}), during(others, span{s.arrives, decided})...)
		holds = slices.DeleteFunc(holds, func(h hold) bool { return h.to <= ended && h.reason != closed })
		if len(holds) > 0 {
			continue
		}
		// An error that may have passed is only listed, in an info message with no game or labels.
		onlyListed := wasSilenced && s.isLogged() && !s.fatal
		getsList := o.route == matcher{} && o.format != pager
		return d.deadline(o, s, decided), d.isStillBroken(s, decided) && (!onlyListed || getsList)
	}
}

func nextSlotIsNear(j *job, at time.Duration) bool {
	return j.schedule != "" && slices.ContainsFunc(j.runs, func(r *run) bool { return span{at - grace, at + nextRunDecides}.contains(r.from) })
}

// isStillBroken reports whether nothing up to a time has shown that the sighting's fault is over. To pause
// a job that has failed is to say so.
func (d *day) isStillBroken(s *sighting, at time.Duration) bool {
	if s.isLogged() && at >= s.arrives+resolveAfter {
		return false
	}
	if s.run == nil {
		return true
	}
	since := span{s.happened, at}
	return !slices.ContainsFunc(s.run.job.runs, func(r *run) bool { return r != s.run && r.outcome == good && since.contains(r.to) }) &&
		!slices.ContainsFunc(d.silences, func(quiet *silence) bool { return quiet.paused == s.run.job && since.contains(quiet.from) })
}

// doubled checks that one run never opens two incidents at one destination. Each further error that it
// logs is a fault of its own.
func doubled(d *day, seen transcript) (breaches []breach) {
	// A chat's messages do not say which run they are about, but another destination's may.
	first := map[string]message{}
	for _, messages := range seen.messages {
		for _, m := range messages {
			if strings.HasSuffix(m.id, ":1") && m.Type != "" {
				first[m.IncidentKey] = m
			}
		}
	}
	for o, messages := range seen.messages {
		opened := map[*run][]string{}
		for _, m := range messages {
			r := d.failedRunOf(first[m.IncidentKey])
			if r == nil || slices.Contains(opened[r], m.IncidentKey) {
				continue
			}
			// A failure that was held until the run's errors had resolved has no incident left to join.
			if opener := first[m.IncidentKey]; opener.Type == failed && timeOf(opener) >= r.from+resolveAfter {
				continue
			}
			// An incident that was inhibited is first told with its latest run, though an earlier one opened it.
			if i := slices.Index(r.job.runs, r); len(d.inhibitions) > 0 && i > 0 && r.job.runs[i-1].outcome == failed {
				continue
			}
			// Errors that come after a resolve by hand count anew.
			if slices.ContainsFunc(seen.deeds, func(done deed) bool {
				return done.verb == resolve && done.Job == r.job.name && (span{r.from, timeOf(m)}).contains(done.at)
			}) {
				continue
			}
			opened[r] = append(opened[r], m.IncidentKey)
			if len(opened[r]) > incidentsAllowed(r) {
				what := fmt.Sprintf("the run of %s has opened %v", clockOf(r.from), opened[r])
				breaches = append(breaches, breach{outlet: o, at: timeOf(m), job: r.job.name, what: what})
			}
		}
	}
	return breaches
}

// incidentsAllowed is one for each error that a failed run logged, since its failure joins one of them.
// An incident takes one group of errors, so it cannot if a later run's have overtaken them, or if it has
// taken those of the tolerated runs before it.
func incidentsAllowed(r *run) int {
	if len(r.logged) == 0 {
		return 1
	}
	if r.job.failAfter > 1 {
		return len(r.logged) + 1
	}
	for _, later := range r.job.runs[slices.Index(r.job.runs, r)+1:] {
		if later.outcome == failed && len(later.logged) > 0 && later.logged[0].arrives < r.logged[0].arrives {
			return len(r.logged) + 1
		}
	}
	return len(r.logged)
}

func (d *day) failedRunOf(m message) *run {
	for _, j := range d.jobs {
		for _, r := range j.runs {
			isAboutRuns := m.Type == failed || m.Type == errorRule || m.Type == fatalRule
			if isAboutRuns && m.Job == j.name && r.outcome == failed && (span{r.from, r.to + time.Second}).contains(m.LatestSeen.Sub(midnight)) {
				return r
			}
		}
	}
	return nil
}

// addedBySilence checks that a silence adds no message while it lasts, and that none which it matches gets through.
func addedBySilence(d *day, quiet *silence, with, without transcript) (breaches []breach) {
	for _, o := range d.outlets {
		during := func(seen transcript) []message {
			return slices.DeleteFunc(slices.Clone(seen.messages[o]), func(m message) bool {
				return !m.fires || isList(m) || !quiet.contains(timeOf(m)) || !quiet.contains(timeOf(m)+time.Second) // An e-mail's time is in whole seconds.
			})
		}
		messages, otherwise := during(with), during(without)
		// A silence on a cause lets through what that would have held, and one that leaves a fault new changes routes.
		isComparable := o.isDirect() && len(d.inhibitions) == 0 && len(d.reactions) == 0
		isSteady := isComparable && !o.digests && d.reachable(o, quiet.from-backoff, quiet.to-quiet.from+backoff) == quiet.from-backoff
		if isSteady && len(messages) > len(otherwise) {
			what := fmt.Sprintf("it gets %d messages in the silence of %s, and %d without it: %v", len(messages), clockOf(quiet.from), len(otherwise), otherwise)
			breaches = append(breaches, breach{outlet: o, at: quiet.to, job: messages[0].Job, what: what})
		}
		// What had left its source, or was on its way to a digest, is beyond a stock exporter's silence or a pause.
		if o.format == stock || quiet.paused != nil {
			messages = slices.DeleteFunc(messages, func(m message) bool { return d.reachable(o, quiet.from, 0)+pace > timeOf(m) })
		}
		for _, m := range messages {
			if m.Type != "digest" && quiet.isMetBy(m.fields()) {
				breaches = append(breaches, breach{outlet: o, at: timeOf(m), job: m.Job, what: fmt.Sprint("a silence covers ", m)})
			}
		}
	}
	return breaches
}

// stranded checks that every firing that was delivered gets its resolve.
func stranded(seen transcript) (breaches []breach) {
	for o, messages := range seen.messages {
		for _, m := range open(messages) {
			if !o.refusesForGood() {
				breaches = append(breaches, breach{outlet: o, at: timeOf(m), job: m.Job, what: fmt.Sprint("nothing resolves ", m)})
			}
		}
	}
	return breaches
}
