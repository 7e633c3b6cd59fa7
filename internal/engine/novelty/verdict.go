package novelty

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// maxFaults bounds the faults that one incident keeps track of. Past it, the oldest is let go.
const maxFaults = 16

// A Verdict is an open incident's novelty. It is stored with the incident, and only ever rises: a job
// can fail in a further way, and a failed run and its errors are a fault each.
type Verdict struct {
	Novelty alert.Novelty `cbor:"1,keyasint,omitempty"`
	// Past is that of the fault which decided the novelty.
	Past   Past      `cbor:"2,keyasint,omitzero"`
	Faults []sighted `cbor:"3,keyasint,omitempty"`
	// Risen means that the novelty has risen since the last alert.
	Risen bool `cbor:"4,keyasint,omitempty"`
	// Joined is the key under which another component knows the incident.
	Joined string `cbor:"5,keyasint,omitempty"`
}

// Past is what was known of a fault when an incident began. Its times are Unix seconds.
type Past struct {
	Since           int64  `cbor:"1,keyasint,omitempty"`
	FirstDeployment string `cbor:"2,keyasint,omitempty"`
	PreviousAt      int64  `cbor:"3,keyasint,omitempty"`
	TimesThisWeek   int64  `cbor:"4,keyasint,omitempty"`
}

// sighted is one fault of an incident, with all that is needed to judge it again without a read.
type sighted struct {
	Key  string         `cbor:"1,keyasint"`
	Told alert.Severity `cbor:"2,keyasint,omitempty"`
	Fix  *fix           `cbor:"3,keyasint,omitempty"`
	// Owed is its news while that is untold here, and WasOwed means that an earlier incident left some.
	Owed    alert.Novelty `cbor:"5,keyasint,omitempty"`
	WasOwed bool          `cbor:"6,keyasint,omitempty"`
	// Foreign means that another component remembers it.
	Foreign bool `cbor:"4,keyasint,omitempty"`
}

func (s *sighted) novelty(a alert.Alert) alert.Novelty {
	switch {
	case s.Fix.failedOn(a.Deployment):
		return alert.Regressed
	case s.Told == "" || a.Severity.Compare(s.Told) > 0:
		return alert.New
	}
	return alert.Recurring
}

func (v *Verdict) find(key string) *sighted {
	for i := range v.Faults {
		if v.Faults[i].Key == key {
			return &v.Faults[i]
		}
	}
	return nil
}

func (v *Verdict) add(s sighted) {
	v.Faults = append(slices.Delete(v.Faults, 0, max(0, len(v.Faults)+1-maxFaults)), s)
}

func (v *Verdict) raise(novelty alert.Novelty, past Past) (rose bool) {
	if novelty.Compare(v.Novelty) <= 0 {
		return false
	}
	v.Risen = v.Novelty != ""
	v.Novelty, v.Past = novelty, past
	return true
}

// AwaitsDeployment reports whether it has a fault that was marked fixed, and whose fix has not shipped.
// The incident has regressed if it goes on under another deployment.
func (v *Verdict) AwaitsDeployment() bool {
	return slices.ContainsFunc(v.Faults, func(s sighted) bool { return s.Fix != nil })
}

// FaultKeys returns those of its faults.
func (v *Verdict) FaultKeys() (keys []string) {
	for _, s := range v.Faults {
		keys = append(keys, s.Key)
	}
	return keys
}

// Stamp puts the verdict, if there is one yet, in an alert.
func (v *Verdict) Stamp(a *alert.Alert) {
	if v.Novelty == "" {
		return
	}
	a.Novelty, a.KnownSince, a.PreviousAt = v.Novelty, timeOf(v.Past.Since), timeOf(v.Past.PreviousAt)
	a.FirstDeployment, a.TimesThisWeek = v.Past.FirstDeployment, v.Past.TimesThisWeek
}

func timeOf(seconds int64) time.Time {
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// Judge brings a verdict up to date with an alert that describes its incident, and reports whether it
// has changed. Only the first alert about each fault costs a read, and if that fails the fault is new.
func (m *Memory) Judge(v *Verdict, a alert.Alert, now time.Time) (changed bool) {
	key := KeyOf(a)
	if s := v.find(key); s != nil {
		return !s.Foreign && v.raise(s.novelty(a), v.Past)
	}
	b, _ := m.open(key, now)
	f := b.edit(key, now)
	s := sighted{Key: key, Told: f.toldSeverity(now), Fix: f.Fix}
	f.note(episodeOf(a), now)
	v.add(s)
	v.raise(s.novelty(a), f.pastOf(a.IncidentKey))
	return true
}

// Told notes that someone has heard of the fault of an alert that was judged. Only that makes it recurring.
func (m *Memory) Told(v *Verdict, a alert.Alert, now time.Time) {
	s := v.find(KeyOf(a))
	if s == nil {
		return
	}
	if s.Foreign {
		m.foreignTold(s, now)
		return
	}
	e, severity, regressed := episodeOf(a), a.Severity, s.Fix.failedOn(a.Deployment)
	if regressed {
		s.Fix = nil
	}
	m.change(s.Key, now, func(f *fault) {
		f.noteTold(e, severity, now)
		if regressed {
			f.Fix = nil
		}
	})
}

// Ended completes the episodes of an incident that resolves with that alert.
func (m *Memory) Ended(v *Verdict, a alert.Alert, now time.Time) {
	e := episodeOf(a)
	e.Joined = v.Joined
	for _, s := range v.Faults {
		if s.Foreign {
			m.foreignEnded(s, now)
		} else {
			m.change(s.Key, now, func(f *fault) { f.note(e, now) })
		}
	}
}

// Seed fills a memory that is still empty from the incidents that resolved before there was one.
func (m *Memory) Seed(resolved func() []alert.Alert, now time.Time) {
	if !m.isEmpty() {
		return
	}
	alerts := resolved()
	slices.SortFunc(alerts, func(a, b alert.Alert) int { return a.ResolvedAt.Compare(b.ResolvedAt) })
	for _, a := range alerts {
		if isForgotten(a.ResolvedAt.Unix(), now) {
			continue
		}
		m.change(KeyOf(a), a.ResolvedAt, func(f *fault) {
			f.note(episodeOf(a), a.ResolvedAt)
			if a.Version > 0 {
				f.noteTold(episodeOf(a), a.Severity, a.ResolvedAt)
			}
		})
	}
}
