package incident

import (
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// relay passes on an alert from upstream that is not joined to errors. If it could be a cause or be
// held, it goes through an incident of its own here, which only its source's alerts change.
func (s *incidents) relay(a alert.Alert, now time.Time) {
	inc := s.get(a.IncidentKey)
	if inc == nil && s.mustFollow(&a) {
		inc = &incident{State: lifecycle.Incident{Key: a.IncidentKey, Version: a.Version - 1}, Relayed: true}
		s.relayed++
	}
	switch {
	case inc == nil || !inc.Relayed:
		s.emit(a)
	case inc.Failure == nil || a.Version > inc.Failure.Version:
		s.follow(inc, a, now)
	}
}

func (s *incidents) mustFollow(a *alert.Alert) bool {
	opens := a.Status == alert.Firing && !a.IsAcknowledgement() && a.Type != alert.TypeSilenceEnded
	return opens && s.relayed < s.maxRelayed && s.inhibitor.Concerns(a)
}

func (s *incidents) isRelayed(key string) bool {
	inc := s.get(key)
	return inc != nil && inc.Relayed
}

func (s *incidents) follow(inc *incident, a alert.Alert, now time.Time) {
	action, plain := lifecycle.ActionIn(a)
	plain.Repeats = 0 // It names one of its source's versions, which are not those that are emitted here.
	plain = inc.withUntold(plain)
	former, wasAcknowledged := inc.Failure, inc.RelayedAcknowledged
	inc.Failure, inc.RelayedAcknowledged = &plain, a.IsAcknowledgement()
	s.lifecycle.Faults.Adopt(&inc.State.Verdict, plain, now)
	s.save(inc)
	if action.Verb != "" && former != nil {
		s.act(inc, action, now)
	}
	switch {
	case action.Verb == alert.Ack || action.Verb == alert.Resolve:
		return
	case a.Status == alert.Resolved:
		s.resolve(inc, "its source has resolved it", now)
		return
	case wasAcknowledged && cause.Repeats(a.LatestError, former.LatestError) && a.Severity == former.Severity:
		s.followEndOfAcknowledgement(inc, now)
	default:
		s.lifecycle.EndAcknowledgement(&inc.State, "its source has more to tell", now)
		inc.FailureTold = 0
	}
	s.review(inc, now)
	s.expireRelayed(inc, now)
}

// expireRelayed drops, without a resolve, a relayed incident of which nothing has been heard for long.
func (s *incidents) expireRelayed(inc *incident, now time.Time) {
	if !inc.Relayed || !s.isOpen(inc) {
		return
	}
	last := inc.State.Timeline[len(inc.State.Timeline)-1] // Its first review has noted one.
	forgetAt := time.UnixMilli(last.At).Add(openFailureLife)
	if now.Before(forgetAt) {
		s.agenda.Advance(inc.ref(), forgetAt)
	} else {
		s.remove(inc)
	}
}

// Relayed implements [console.Relay].
func (e *Engine) Relayed(keys []string) map[string]console.Incident {
	s, views := e.gateway.incidents, map[string]console.Incident{}
	for _, key := range keys {
		switch inc := s.peek(key); {
		case inc == nil:
			if view, kept := s.resolved.Relayed(key); kept {
				views[key] = view
			}
		case inc.Group == "" && s.metInhibition(inc):
			views[key] = s.view(inc, alert.Firing, time.Time{})
		}
	}
	return views
}

// metInhibition reports whether an incident holds others, or has ever been held by one.
func (s *incidents) metInhibition(inc *incident) bool {
	return s.inhibitor.Count(inc.State.Key) > 0 || slices.ContainsFunc(inc.State.Timeline, func(d lifecycle.Decision) bool {
		return d.Kind == lifecycle.Held && strings.HasPrefix(d.Why, string(hold.Inhibited))
	})
}

// view adds to the incident's own view how many it holds.
func (s *incidents) view(inc *incident, status alert.Status, now time.Time) console.Incident {
	view := inc.view(status, now)
	view.Inhibits = s.inhibitor.Count(inc.State.Key)
	return view
}
