package novelty

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Adopt takes over what the component that raised an alert has made of its fault, if it says.
//
// That component counts the fault as told once it has passed it on, though this one may yet hold it.
// So news that ends here untold is remembered as owed, and the fault's next incident has it again.
func (m *Memory) Adopt(v *Verdict, a alert.Alert, now time.Time) {
	if !slices.Contains(alert.Novelties, a.Novelty) {
		return
	}
	key, novelty := KeyOf(a), a.Novelty
	isFirst := v.find(key) == nil
	if isFirst {
		b, _ := m.open(key, now)
		f := b.find(key)
		v.add(sighted{Key: key, Foreign: true, WasOwed: f != nil && f.Owed != ""})
		if f != nil && f.Owed.Compare(novelty) > 0 {
			novelty = f.Owed
		}
	}
	v.Joined = a.IncidentKey
	rose := v.raise(novelty, Past{
		Since: max(0, a.KnownSince.Unix()), FirstDeployment: a.FirstDeployment, PreviousAt: max(0, a.PreviousAt.Unix()), TimesThisWeek: a.TimesThisWeek,
	})
	if (isFirst || rose) && novelty != alert.Recurring {
		v.find(key).Owed = novelty
	}
}

// foreignTold notes that nothing is owed of another component's fault any more.
func (m *Memory) foreignTold(s *sighted, now time.Time) {
	if s.WasOwed {
		m.change(s.Key, now, func(f *fault) { f.Owed = "" })
	}
	s.Owed, s.WasOwed = "", false
}

// foreignEnded keeps what is still owed of another component's fault.
func (m *Memory) foreignEnded(s sighted, now time.Time) {
	if s.Owed == "" {
		return
	}
	m.change(s.Key, now, func(f *fault) {
		f.touch(now)
		f.Owed = s.Owed
	})
}
