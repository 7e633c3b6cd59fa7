package incident

import (
	"errors"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// The types of version 1, in which a group's row held its incident.
type (
	selfV1 struct {
		ID       string        `cbor:"id"`
		Secret   string        `cbor:"secret"`
		Blind    time.Duration `cbor:"blind"`
		Episodes uint64        `cbor:"episodes"`
		Reported int64         `cbor:"reported"`
	}
	groupV1 struct {
		counting.Group
		IncidentKey string         `cbor:"incidentKey"`
		Version     int64          `cbor:"version"`
		Severity    alert.Severity `cbor:"severity"`
		ToldAt      int64          `cbor:"toldAt"`
		ToldCount   int64          `cbor:"toldCount"`
		// HeldBack means that the exporter held its last alert for a silence.
		HeldBack bool `cbor:"heldBack"`
		// Covered means that a job_failed alert stood for it.
		Covered bool          `cbor:"covered"`
		Chart   history.Chart `cbor:"chart"`
	}
	troubleV1 struct {
		Alert alert.Alert `cbor:"alert"`
		// Merged means that a group's incident stood for it.
		Merged   bool        `cbor:"merged"`
		ForgetAt clock.Awake `cbor:"forgetAt"`
	}
)

func migrateFrom1(m *store.Migration) error {
	m.Rename("reaches", "affected")
	m.Rename("pollers", "sources")
	return errors.Join(splitSelf(m), splitIncidents(m))
}

func splitSelf(m *store.Migration) error {
	var self store.Cell[selfV1]
	var uptime store.Cell[clock.State]
	if err := errors.Join(m.Read("self", &self), m.Read(clock.Part, &uptime)); err != nil {
		return err
	}
	m.Drop("self")
	s, state := self.Get(), uptime.Get()
	state.Down = s.Blind
	return errors.Join(
		writeCell(m, clock.Part, state), writeCell(m, "secret", s.Secret), writeCell(m, "episodes", s.Episodes),
		writeCell(m, "identity", fleet.Identity{ID: s.ID, Reported: s.Reported}))
}

func writeCell[V any](m *store.Migration, name string, value V) error {
	var cell store.Cell[V]
	cell.Set(value)
	return m.Write(name, &cell)
}

// splitIncidents gives incidents rows of their own. Where one of a failure and its errors stood for
// the other, they become one incident whose untold side is owed.
func splitIncidents(m *store.Migration) error {
	var oldGroups store.Table[groupV1]
	var troubles store.Table[troubleV1]
	if err := errors.Join(m.Read("groups", &oldGroups), m.Read("troubles", &troubles)); err != nil {
		return err
	}
	m.Drop("troubles")

	var groups store.Table[counting.Group]
	var incidents store.Table[incident]
	byJob := map[string][]string{}
	for key, g := range oldGroups.All() {
		g.Breached = g.IncidentKey != ""
		groups.Put(key, &g.Group)
		if g.Breached {
			incidents.Put(g.IncidentKey, g.incident(key))
			byJob[job.Fold(g.Names.Job)] = append(byJob[job.Fold(g.Names.Job)], key)
		}
	}

	var failures store.Table[failure]
	for key, t := range troubles.All() {
		f := &failure{Alert: t.Alert, Arrived: t.Alert.LatestSeen, ForgetAt: t.ForgetAt}
		failures.Put(key, f)
		if t.Alert.Type != alert.TypeFailed {
			continue
		}
		// The other side is a group that was told if the failure was not, and the other way round.
		var partner *incident
		for _, groupKey := range byJob[job.Fold(t.Alert.Job)] {
			g := oldGroups.Get(groupKey)
			inc := incidents.Get(g.IncidentKey)
			if inc != nil && inc.Failure == nil && f.concerns(&g.Group) && (t.Merged && g.Version > 0 || !t.Merged && g.Covered) {
				partner = inc
			}
		}
		if inc := t.incident(partner); inc != nil {
			if partner != nil && inc != partner {
				incidents.Delete(partner.State.Key)
			}
			incidents.Put(inc.State.Key, inc)
			f.Incidents = []string{inc.State.Key}
		}
	}
	return errors.Join(m.Write("groups", &groups), m.Write("incidents", &incidents), m.Write("failures", &failures))
}

func (g *groupV1) incident(groupKey string) *incident {
	inc := &incident{State: lifecycle.Incident{Key: g.IncidentKey, Version: g.Version}, Group: groupKey, Chart: g.Chart, CarriedOver: true}
	if g.Version > 0 {
		inc.State.ToldAt, inc.State.ToldCount, inc.State.ToldSeverity, inc.ErrorsTold = time.Unix(0, g.ToldAt), g.ToldCount, g.Severity, 1
	}
	if g.HeldBack {
		inc.State.Hold, inc.State.ToldCount = hold.Hold{Reason: hold.Silenced, Detail: "a silence covers it"}, 0
	}
	return inc
}

// incident returns the open incident that the failure is part of, or nil.
func (t *troubleV1) incident(partner *incident) *incident {
	a := t.Alert
	switch {
	case t.Merged && a.Status == alert.Resolved, partner == nil && a.Status == alert.Resolved:
		return nil
	case t.Merged && partner != nil:
		partner.Failure = &a
		return partner
	case t.Merged:
		return &incident{State: lifecycle.Incident{Key: a.IncidentKey}, Failure: &a}
	}
	inc := &incident{
		State:   lifecycle.Incident{Key: a.IncidentKey, Version: a.Version, ToldAt: a.LatestSeen, ToldCount: a.Count, ToldSeverity: a.Severity},
		Failure: &a, FailureTold: 1,
	}
	if partner != nil {
		inc.Group, inc.Chart, inc.CarriedOver = partner.Group, partner.Chart, true
	}
	return inc
}
