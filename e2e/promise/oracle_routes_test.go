package promise

import (
	"slices"
	"strings"
	"time"
)

// These checks take the alerts as they left their source, and follow them to each destination.

// meets reports whether an alert meets an outlet's own keys.
func (o *outlet) meets(a message) bool {
	return o.route.isMetBy(a.fields()) && (!isList(a) || o.format != pager && o.escalateAfter == 0)
}

// firstTaken returns the index of the first alert of an incident that an outlet takes, or -1. The manual
// leaves open whether a default takes an alert that another destination takes only for an earlier one's
// sake, so surely says which answer is wanted.
func (d *day) firstTaken(o *outlet, s spell, surely bool) int {
	for i, a := range s {
		considered := s[i : i+1]
		if surely {
			considered = s[:i+1]
		}
		isTakenAtOnce := slices.ContainsFunc(d.outlets, func(other *outlet) bool {
			return other.format != stock && !other.isDefault && other.escalateAfter == 0 && slices.ContainsFunc(considered, other.meets)
		})
		if a.fires && o.meets(a) && (!o.isDefault || !isTakenAtOnce) {
			return i
		}
	}
	return -1
}

// quietFor returns an outlet's quiet hours that cover an alert at some time.
func (o *outlet) quietFor(a message, when span) (holds []hold) {
	for _, quiet := range o.quietHours {
		if quiet.isMetBy(a.fields()) && quiet.overlaps(when) {
			holds = append(holds, hold{quiet.span, silenced})
		}
	}
	return holds
}

// destinationHolds returns what may keep an alert from an outlet that has taken its incident since a time.
func (d *day) destinationHolds(o *outlet, s spell, a message, since time.Duration) []hold {
	holds, sendable := o.quietFor(a, span{0, never}), []message{a}
	// After a wait, the newest alert that says the same is sent in its place.
	if o.escalateAfter > 0 || len(during(holds, span{timeOf(a), timeOf(a)})) > 0 {
		sendable = d.restatements(s, a)
	}
	for _, quiet := range d.silences {
		applies := quiet.paused == nil || o.escalateAfter > 0
		if applies && slices.ContainsFunc(sendable, func(each message) bool { return quiet.isMetBy(each.fields()) }) {
			holds = append(holds, hold{quiet.span, silenced})
		}
	}
	if o.escalateAfter > 0 {
		holds = append(append(holds, s.taken()...), hold{span{since, since + o.escalateAfter}, waiting})
	}
	for _, down := range d.downtimes {
		if o.escalateAfter > 0 && a.Job != "" {
			holds = append(holds, hold{span{down.to, down.to + pausesUnknown}, silenced})
		}
	}
	return holds
}

// restatements returns an alert, and the later ones of its incident that give each of its causes.
func (d *day) restatements(s spell, a message) []message {
	return slices.DeleteFunc(slices.Clone(s), func(other message) bool {
		lacks := func(word string) bool { return !strings.Contains(other.text, word) }
		return other.id != a.id && (other.version() < a.version() || !other.fires || slices.ContainsFunc(d.wordsIn(a), lacks))
	})
}

// afterHolds returns by when an outlet must have what is owed from a time on, and whether anything held it.
func (d *day) afterHolds(o *outlet, owed time.Duration, holds []hold) (deadline time.Duration, wasHeld bool) {
	deadline = d.delivered(o, owed)
	for _, h := range during(holds, span{owed, deadline}) {
		if h.to > owed {
			deadline, _ = d.afterHolds(o, h.to, holds)
			return deadline, true
		}
	}
	return deadline, false
}

// misrouted checks that each alert reaches every destination that takes it: at once, or when the holds
// there have ended, if its incident is still open. So does the news that someone has taken it.
func misrouted(d *day, seen transcript) (breaches []breach) {
	for _, o := range d.outlets {
		for _, s := range seen.spells {
			first := d.firstTaken(o, s, true)
			// Whoever took an incident also takes the alert that opens it again, so a default need not.
			if first < 0 || o.format == stock || o.isDefault && s[0].version() > 1 {
				continue
			}
			for _, a := range s[first:] {
				holds := d.destinationHolds(o, s, a, timeOf(s[first]))
				deadline, wasHeld := d.afterHolds(o, timeOf(a), holds)
				if a.resolves || deadline > d.ends() || wasHeld && s.open().to <= deadline {
					continue
				}
				if a.fires && !d.hasReached(o, a, seen.messages[o], deadline, wasHeld) {
					breaches = append(breaches, d.breachAt(o, a, "after the holds %v, it does not have by %s", during(holds, span{timeOf(a), deadline}), clockOf(deadline)))
				}
				if a.acknowledges && s.upTo(deadline).last().id == a.id && lacksAcknowledgement(a, seen.messages[o], deadline) {
					breaches = append(breaches, d.breachAt(o, a, "it was sent the failure, and does not have by %s", clockOf(deadline)))
				}
			}
			if reason := d.unnamedHold(o, s, seen); first == 0 && reason != "" {
				breaches = append(breaches, d.breachAt(o, s[0], "the console does not name the hold %q of", reason))
			}
		}
	}
	return breaches
}

// hasReached reports whether the messages have an alert by a deadline. Where another message may stand
// for it, they must give its job and each of its causes.
func (d *day) hasReached(o *outlet, a message, messages []message, deadline time.Duration, wasHeld bool) bool {
	if !o.digests {
		messages = slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.incident() != a.IncidentKey })
	}
	if !o.digests && !o.smallQueue && !wasHeld && a.Repeats == 0 {
		return slices.ContainsFunc(messages, func(m message) bool { return m.id == a.id && timeOf(m) <= deadline })
	}
	return !slices.ContainsFunc(append(d.wordsIn(a), ""), func(word string) bool {
		s := &sighting{fault: fault{word: word}, happened: timeOf(a), fields: a.fields()}
		if a.Repeats > 0 {
			s.happened = 0 // The version that it repeats may have resolved since.
		}
		if a.Job != "" {
			s.run = &run{job: d.jobNamed(a.Job)}
		}
		return !isTold(s, messages, deadline)
	})
}

// lacksAcknowledgement reports whether the last message of an incident is still a failure, a while after it came.
func lacksAcknowledgement(a message, messages []message, deadline time.Duration) bool {
	own := slices.DeleteFunc(spell(messages).upTo(deadline), func(m message) bool { return m.incident() != a.IncidentKey })
	return len(own) > 0 && own.last().fires && timeOf(own.last()) < deadline-pace && deadline < a.AcknowledgedUntil.Sub(midnight)
}

// unnamedHold returns the reason that the console should have given for keeping an incident's first alert from an outlet, if it did not.
func (d *day) unnamedHold(o *outlet, s spell, seen transcript) string {
	a, at := s[0], timeOf(s[0])
	reason := waiting
	if o.escalateAfter == 0 {
		reason = silenced
		if !slices.ContainsFunc(o.quietFor(a, span{at, at}), func(h hold) bool { return h.to > at+pace }) {
			return ""
		}
	}
	i := slices.IndexFunc(d.sightings, func(each *sighting) bool {
		return each.arrives == at && each.fields["job"] == a.Job && each.fields["type"] == a.Type && slices.Equal(d.wordsIn(a), []string{each.word})
	})
	if i < 0 || d.up(at+time.Second) > at+time.Second || s.open().to < at+pace || slices.Contains(seen.why[d.sightings[i]], reason) {
		return ""
	}
	return reason
}

// unwanted checks each message that a destination has got, for any reason why it should not have.
func unwanted(d *day, seen transcript) (breaches []breach) {
	for _, o := range d.outlets {
		if o.format == stock {
			continue
		}
		for i, m := range seen.messages[o] {
			s, a := seen.sourceOf(m)
			if objection := d.objection(o, m, seen.messages[o][:i], s, a); objection != "" {
				b := d.breachAt(o, a, "at %s it gets %s", clockOf(timeOf(m)), objection)
				b.at = timeOf(m)
				breaches = append(breaches, b)
			}
		}
	}
	return breaches
}

// sourceOf returns the incident and the alert that a message is. For a digest those are nil and the message itself.
func (seen transcript) sourceOf(m message) (spell, message) {
	for _, s := range seen.spells {
		if i := slices.IndexFunc(s, func(a message) bool { return a.id == m.id }); i >= 0 {
			return s, s[i]
		}
	}
	return nil, m
}

// objection returns what is wrong with a message after the earlier ones, if anything is.
func (d *day) objection(o *outlet, m message, earlier []message, s spell, a message) string {
	at := timeOf(m)
	isQuiet := slices.ContainsFunc(o.quietHours, func(quiet *silence) bool {
		return quiet.contains(at) && quiet.contains(at-time.Second) && quiet.isMetBy(a.fields()) && a.Severity != ""
	})
	isHeard := slices.ContainsFunc(open(earlier), func(other message) bool { return other.IncidentKey == m.IncidentKey })
	switch {
	case s == nil && !strings.HasPrefix(m.id, "digest:"):
		return "an alert that no source has emitted"
	case m.fires && !m.resolves && isQuiet:
		return "an alert in its quiet hours"
	case !m.fires && !isHeard && !d.mayHaveHeard(o, s, at):
		return "news of an incident that it has not heard of"
	case s == nil || !m.fires:
		return ""
	}
	first := d.firstTaken(o, s, false)
	switch {
	case s[0].version() > 1:
		return "" // A destination that took an incident also takes the alert that opens it again.
	case first < 0 || s[first].version() > a.version():
		return "an alert that it does not take"
	case o.escalateAfter > 0 && !isHeard && !d.isEscalated(o, s, timeOf(s[first])+o.escalateAfter, at, earlier):
		return "an escalation that is not due"
	case o.format == pager && a.Game != "" && d.isSecondPage(m, earlier, s):
		return "a second page for the same thing"
	}
	return ""
}

// mayHaveHeard reports whether jobwatch cannot know if a destination got a firing alert, as when it
// stopped before it had an answer.
func (d *day) mayHaveHeard(o *outlet, s spell, at time.Duration) bool {
	if s == nil {
		s = spell{{at: midnight}}
	}
	return d.reachable(o, timeOf(s[0]), at-timeOf(s[0])) != timeOf(s[0])
}

// isEscalated reports whether an incident was open, and nobody had it, at some time after it was due from
// which a message can have taken until now.
func (d *day) isEscalated(o *outlet, s spell, due, now time.Duration, earlier []message) bool {
	isBehindDigest := slices.ContainsFunc(earlier, func(m message) bool { return strings.HasPrefix(m.id, "digest:") && timeOf(m) >= due })
	isWaiting := func(at time.Duration) bool {
		return slices.ContainsFunc(s.taken(), func(h hold) bool { return h.from < at && at < h.to })
	}
	for at := due; at <= now+time.Second && at <= s.open().to; at += time.Second {
		if !isWaiting(at) && (d.delivered(o, at) >= now || isBehindDigest || o.smallQueue) {
			return true
		}
	}
	return false
}

// isSecondPage reports whether a message opens a further page with no other cause, no higher severity,
// and no acknowledgement since the last.
func (d *day) isSecondPage(m message, earlier []message, s spell) bool {
	paged := spell(slices.DeleteFunc(slices.Clone(earlier), func(other message) bool { return other.incident() != m.incident() || !other.fires }))
	if len(paged) == 0 || slices.ContainsFunc(paged, func(other message) bool { return other.IncidentKey == m.IncidentKey }) {
		return false
	}
	words := d.wordsIn(m)
	isAnotherCause := slices.ContainsFunc(words, func(word string) bool { return !paged.says(word) }) ||
		len(words) == 0 && !slices.ContainsFunc(paged, func(other message) bool { return len(d.wordsIn(other)) == 0 })
	wasTaken := slices.ContainsFunc(s, func(a message) bool { return a.acknowledges && a.version() > paged.last().version() })
	// Errors that began before a failed run do not stand for it, and the source says so.
	isOtherSide := m.Repeats == 0 && m.Type == failed && !slices.ContainsFunc(paged, func(other message) bool { return other.Type == failed })
	return !isAnotherCause && !isOtherSide && !wasTaken && rank(m.Severity) <= paged.rank()
}
