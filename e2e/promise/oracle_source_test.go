package promise

import (
	"fmt"
	"slices"
	"time"
)

// These checks are of the alerts as they leave their source.

const reminderInterval = 24 * time.Hour

func (d *day) breachAt(o *outlet, a message, format string, args ...any) breach {
	b := breach{outlet: o, at: timeOf(a), job: a.Job, what: fmt.Sprintf(format, args...) + fmt.Sprint(": ", clockOf(timeOf(a)), " ", a)}
	if words := d.wordsIn(a); len(words) > 0 {
		b.word = words[0]
	}
	return b
}

// silencesOf returns the silences that may cover an incident.
func (d *day) silencesOf(a message) (holds []hold) {
	for _, quiet := range d.silences {
		if slices.ContainsFunc(d.sides(a.fields()), quiet.isMetBy) {
			holds = append(holds, hold{quiet.span, silenced})
		}
	}
	return holds
}

// holdsOf returns what may keep the next alert of an incident that has been told.
func (d *day) holdsOf(s spell, seen transcript) []hold {
	others := slices.DeleteFunc(slices.Clone(seen.spells), func(other spell) bool { return other[0].id == s[0].id })
	holds := d.silencesOf(s[0])
	for _, a := range s {
		holds = append(holds, d.explanations(a.fields(), others)...)
	}
	return holds
}

// isFollowed reports whether an incident has a further alert, once that is due and nothing holds it.
func (d *day) isFollowed(s spell, i int, due time.Duration, holds []hold) bool {
	deadline := d.delivered(witness, due)
	for _, h := range during(holds, span{due, deadline}) {
		if h.reason == silenced {
			h.to += nextRunDecides
		}
		if h.to > due {
			return d.isFollowed(s, i, h.to, holds)
		}
	}
	return deadline > d.ends() || i+1 < len(s) && timeOf(s[i+1]) <= deadline
}

// unheeded checks that those who were told of an incident hear when someone takes it or resolves it,
// and hear of it again when nobody has it any more.
func unheeded(d *day, seen transcript) (breaches []breach) {
	for _, s := range seen.spells {
		for _, done := range seen.deeds {
			if done.IncidentKey != s[0].IncidentKey || !s.open().contains(done.at) && s.open().to != done.at {
				continue
			}
			newest := s.upTo(done.at + pace)
			isTold := slices.ContainsFunc(newest, func(a message) bool {
				return timeOf(a) >= done.at && (done.verb == ack && a.acknowledges || a.resolves)
			})
			if done.verb != unack && !isTold {
				breaches = append(breaches, d.breachAt(witness, newest.last(), "the %s of %s is not told", done.verb, clockOf(done.at)))
			}
		}
		for i, a := range s {
			if !a.acknowledges {
				continue
			}
			lasted := seen.lasted(deed{reaction{at: timeOf(a), lasts: a.AcknowledgedUntil.Sub(a.at)}, incident{IncidentKey: a.IncidentKey}})
			// An error that has not recurred since a silence waits for that.
			mayHavePassed := len(during(d.silencesOf(a), span{timeOf(s[0]), lasted.to + pace})) > 0 && !s.isOfBrokenJob()
			if !mayHavePassed && !d.isFollowed(s, i, lasted.to, d.holdsOf(s, seen)) {
				breaches = append(breaches, d.breachAt(witness, a, "nothing is told after an acknowledgement ends at %s", clockOf(lasted.to)))
			}
		}
	}
	return breaches
}

func (s spell) isOfBrokenJob() bool {
	return slices.ContainsFunc(s, func(a message) bool { return a.Type == failed || a.Type == missedStart || a.Type == missedFinish })
}

// unreminded checks that a broken job which nobody has is told once a day, and no more often while nothing happens.
func unreminded(d *day, seen transcript) (breaches []breach) {
	for _, s := range seen.spells {
		if !s.isOfBrokenJob() || d.holiday == 0 || seen.hasSibling(s) {
			continue
		}
		holds := d.holdsOf(s, seen)
		for i, a := range s {
			if !a.fires {
				continue
			}
			due := timeOf(a) + reminderInterval
			if !d.isFollowed(s, i, due, holds) && !d.jobNamed(a.Job).hasLastRunWell(due) {
				breaches = append(breaches, d.breachAt(witness, a, "a day passes with no reminder of"))
			}
			// A reminder of its errors does not put off the job's.
			if i+1 == len(s) || !s[i+1].fires || !(spell{a}).isOfBrokenJob() || i > 0 && d.hasLoggedAgain(s[i-1], a) {
				continue
			}
			next := timeOf(s[i+1])
			// The day counts from when an inhibited or acknowledged alert was raised, and not from when it was let through.
			wasHeld := len(during(holds, span{next - pace, next})) > 0 || len(during(holds, span{timeOf(a) - pace, timeOf(a)})) > 0 ||
				d.waitForCause(a.fields()) > 0 || i > 0 && s[i-1].acknowledges
			if next > dayEnds && next < due-pace && !wasHeld {
				breaches = append(breaches, d.breachAt(witness, s[i+1], "a reminder comes early"))
			}
		}
	}
	return breaches
}

// hasLoggedAgain reports whether an alert may be a reminder of errors, which has the type of whatever opened its incident.
func (d *day) hasLoggedAgain(former, a message) bool {
	return slices.ContainsFunc(d.sightings, func(s *sighting) bool {
		return s.isLogged() && s.fields["job"] == a.Job && span{timeOf(former), timeOf(a)}.contains(s.arrives)
	})
}

func (j *job) hasLastRunWell(at time.Duration) bool {
	next := slices.IndexFunc(j.runs, func(r *run) bool { return r.from > at })
	return next < 0 || j.runs[next-1].outcome == good
}

// hasSibling reports whether another incident of the same job's failed runs is the one that is reminded of.
func (seen transcript) hasSibling(s spell) bool {
	latest := func(s spell) (at time.Duration) {
		for _, a := range s {
			if a.fires || a.acknowledges {
				at = timeOf(a)
			}
		}
		return at
	}
	return slices.ContainsFunc(seen.spells, func(other spell) bool {
		return other[0].id != s[0].id && other[0].Job == s[0].Job && other.isOfBrokenJob() && other.open().overlaps(s.open()) && latest(other) >= latest(s)
	})
}

// leaked checks that no alert is emitted that the manual says is not, and that each has the right novelty.
func leaked(d *day, seen transcript) (breaches []breach) {
	for _, s := range seen.spells {
		report := func(a message, what string) { breaches = append(breaches, d.breachAt(witness, a, "%s", what)) }
		first := s[0]
		if !first.fires {
			report(first, "an incident begins with")
		}
		if cause := d.sureCause(first, seen); cause != nil && first.version() == 1 {
			report(first, cause[0].IncidentKey+" does not hold")
		}
		if first.version() == 1 && d.isTooSoon(first) {
			report(first, "fail_after does not hold")
		}
		if d.hasRecoveredTooSoon(s) {
			report(s.last(), "recover_after does not hold")
		}
		if want := d.novelties(first, seen); first.version() == 1 && want != nil && !slices.Contains(want, first.Novelty) {
			report(first, fmt.Sprint("the novelty is not among ", want))
		}
		for i, a := range s[1:] {
			taken := s[i]
			if taken.acknowledges && a.fires && a.By == "" && a.at.Before(taken.AcknowledgedUntil.Add(-time.Second)) && !d.isNews(a, s[:i+1], seen) {
				report(a, "an acknowledgement does not hold")
			}
		}
	}
	return breaches
}

// isNews reports whether something has happened that ends the acknowledgement with which the earlier alerts end.
func (d *day) isNews(a message, earlier spell, seen transcript) bool {
	since := span{timeOf(earlier.last()), timeOf(a) + time.Second}
	// Errors do not explain the failure of a run that they began before, or that prints nothing.
	isUnexplained := func(s *sighting) bool {
		return s.fields["type"] == failed && !earlier.isOfBrokenJob() && (timeOf(earlier[0]) < s.run.from || s.word == "")
	}
	isAnotherWay := slices.ContainsFunc(d.sightings, func(s *sighting) bool {
		return s.run != nil && s.run.job.name == a.Job && since.contains(s.arrives) && (s.word != "" && !earlier[:len(earlier)-1].says(s.word) || isUnexplained(s))
	})
	// A tolerated run's cause is first told with a later run.
	isUnheardOf := slices.ContainsFunc(d.wordsIn(a), func(word string) bool {
		return !slices.ContainsFunc(seen.spells, func(s spell) bool { return s.upTo(since.from).says(word) })
	})
	isLetGo := slices.ContainsFunc(seen.deeds, func(done deed) bool { return done.verb == unack && done.Job == a.Job && since.contains(done.at) })
	return isAnotherWay || isUnheardOf || isLetGo || rank(a.Severity) > rank(earlier.last().Severity) || a.Novelty != earlier.last().Novelty
}

// sureCause returns an incident that must have inhibited an alert, or nil.
func (d *day) sureCause(a message, seen transcript) spell {
	if a.Game == "" {
		return nil // It is about jobwatch itself.
	}
	// A failed run and its errors have the higher of their severities.
	at, severity := timeOf(a), 0
	for _, side := range d.sides(a.fields()) {
		severity = max(severity, rank(side["severity"]))
	}
	for _, rule := range d.inhibitions {
		for _, whole := range seen.spells {
			cause := whole.upTo(at - time.Second)
			if len(cause) == 0 || !whole.open().contains(at) || !rule.hold.isMetBy(a.fields()) || cause[0].Game == "" {
				continue
			}
			isFit := !d.mayBeSilenced(cause, at) && at-timeOf(cause.last()) < reminderInterval
			isSpared := slices.ContainsFunc(d.sides(a.fields()), func(side map[string]string) bool { return rule.spares(side, cause) })
			isAlike := !isSpared && (!rule.sameGame || cause[0].Game == a.Game)
			isUnlike := func(each message) bool {
				return !rule.while.isMetBy(each.fields()) || rank(each.Severity) < severity
			}
			if isFit && isAlike && !slices.ContainsFunc(cause, isUnlike) {
				return cause
			}
		}
	}
	return nil
}

// mayBeSilenced reports whether a silence has covered an incident since its last alert, or an error that
// has arrived since. It may then be waiting for another failure.
func (d *day) mayBeSilenced(s spell, at time.Duration) bool {
	sinceTold := span{min(at-pace, timeOf(s.last())), at}
	from := sinceTold.from
	for _, late := range d.sightings {
		if late.isLogged() && s.says(late.word) && sinceTold.contains(late.arrives) {
			from = min(from, late.happened)
		}
	}
	return len(during(d.silencesOf(s[0]), span{from, at})) > 0
}

func (d *day) jobNamed(name string) *job {
	return d.jobs[slices.IndexFunc(d.jobs, func(j *job) bool { return j.name == name })]
}

// isTooSoon reports whether a job's incident is told though the job has not had fail_after bad runs in a row since it last recovered.
func (d *day) isTooSoon(a message) bool {
	if !(spell{a}).isOfBrokenJob() || d.jobNamed(a.Job).failAfter == 1 {
		return false
	}
	j, at := d.jobNamed(a.Job), timeOf(a)
	inARow, longest, ends := 0, 0, recoveries(j)
	for _, r := range j.runs {
		switch {
		case r.outcome == good && d.up(r.to) < at:
			inARow = 0
			if slices.Contains(ends, r) {
				longest = 0
			}
		case r.outcome != good && r.foundBad() <= at:
			inARow++
			longest = max(longest, inARow)
			if at >= r.foundBad()+toleratedFor {
				longest = j.failAfter
			}
		}
	}
	return longest < j.failAfter
}

// hasRecoveredTooSoon reports whether a job's failure has resolved by itself before recover_after good runs in a row.
func (d *day) hasRecoveredTooSoon(s spell) bool {
	end := s.last()
	hasErrors := slices.ContainsFunc(s, func(a message) bool { return a.Type != failed })
	if !end.resolves || hasErrors || end.By != "" || s[0].version() > 1 {
		return false
	}
	j, inARow := d.jobNamed(end.Job), 0
	for _, r := range j.runs {
		switch {
		case r.outcome == good && r.to <= timeOf(end):
			inARow++
		case r.outcome == failed && d.up(r.to) < timeOf(end):
			inARow = 0
		}
	}
	isPaused := slices.ContainsFunc(d.silences, func(quiet *silence) bool { return quiet.paused == j && quiet.contains(timeOf(end)) })
	return inARow < j.recoverAfter && !isPaused
}

// novelties returns those that an incident's first alert may have, or nil for any. Only telling makes a fault known.
func (d *day) novelties(a message, seen transcript) []string {
	words := d.wordsIn(a)
	if len(words) != 1 || isList(a) {
		return nil
	}
	var wasTold, wasToldToAll bool
	for _, whole := range seen.spells {
		earlier := whole.upTo(timeOf(a))
		if whole[0].id == a.id || whole[0].Job != a.Job || isList(whole[0]) || len(earlier) == 0 || a.Job == "" && !earlier.says(words[0]) {
			continue
		}
		wasTold = wasTold || earlier.says(words[0]) || d.hasJoined(earlier, words[0])
		wasToldToAll = wasToldToAll || !slices.ContainsFunc(d.outlets, func(o *outlet) bool {
			return len(o.quietFor(earlier[0], span{timeOf(earlier[0]), timeOf(earlier[0])})) > 0
		})
	}
	isMarked := slices.ContainsFunc(seen.deeds, func(done deed) bool {
		return done.fixed && done.at < timeOf(a) && done.Job == a.Job && (a.Job != "" || done.sighting.word == words[0])
	})
	switch {
	case isMarked && wasTold:
		return []string{"new", "recurring", "regressed"}
	case isMarked:
		return []string{"new", "regressed"}
	case !wasTold:
		return []string{"new"}
	case a.Job == "" && wasToldToAll:
		return []string{"recurring"}
	}
	return []string{"new", "recurring"}
}

// hasJoined reports whether a fault's sighting may have been told under the text of another side of an incident.
func (d *day) hasJoined(s spell, word string) bool {
	return s[0].Job != "" && slices.ContainsFunc(d.sightings, func(each *sighting) bool {
		return each.word == word && each.fields["job"] == s[0].Job && each.arrives <= timeOf(s.last()) && len(d.twins(each)) > 1
	})
}
