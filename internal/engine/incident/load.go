package incident

import (
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// load indexes the stored incidents, and returns those that were open at an upgrade.
func (s *incidents) load(now time.Time) carriedOver {
	carried := carriedOver{}
	s.lifecycle.Faults.Seed(s.resolved.Alerts, now)
	for inc := range s.each(s.rows.Keys()) {
		if inc.Failure == nil || inc.Group != "" && !inc.GroupEnded {
			s.claimGroup(inc, now)
		}
		if !s.isOpen(inc) {
			continue
		}
		if inc.Relayed {
			s.relayed++
		}
		if inc.CarriedOver && inc.group != nil {
			carried.add(inc)
		}
		s.lifecycle.RestoreCause(&inc.State, inc.wholeFacts(), now)
	}
	return carried
}

// claimGroup indexes an incident under its group, unless an unreadable row has taken that away.
func (s *incidents) claimGroup(inc *incident, now time.Time) {
	g := s.counter.Group(inc.Group)
	if g == nil {
		s.loseGroup(inc, now)
		return
	}
	rival := s.ofGroup(g)
	if rival == nil {
		s.index(inc, g)
		return
	}
	// The end of one of them was unreadable. Neither keeps the group, which is then told anew.
	s.unindex(rival)
	s.loseGroup(rival, now)
	s.loseGroup(inc, now)
}

// loseGroup ends an incident that has no group any more, unless it has a failure too.
func (s *incidents) loseGroup(inc *incident, now time.Time) {
	if inc.Failure != nil {
		inc.GroupEnded = true
		s.save(inc)
		return
	}
	const why = "its stored errors could not be read"
	rule, _, _ := strings.Cut(inc.State.Key, ":")
	s.lifecycle.Resolve(&inc.State, alert.Alert{Type: rule, GroupKey: inc.Group, Severity: inc.State.ToldSeverity, Summary: why}, why, now)
	s.remove(inc)
}
