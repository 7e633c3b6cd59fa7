package heartbeat

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// troubleV1 is an open incident in version 1, whose alert held its key and version.
type troubleV1 struct {
	incident
	ToldAt time.Time `cbor:"toldAt"`
	// TellAt is when its next alert was due, if one was.
	TellAt time.Time `cbor:"tellAt"`
	// HeldBack means that the exporter held its last alert for a silence.
	HeldBack bool `cbor:"heldBack"`
}

func migrateFrom1(m *store.Migration) error {
	m.Rename("troubles", "incidents")
	m.Rename("tracks", "instances")
	return store.RewriteRows(m, "incidents", func(key string, t *troubleV1) (string, *incident) {
		inc, a := &t.incident, t.Alert
		inc.State = lifecycle.Incident{Key: a.IncidentKey, Version: a.Version, ToldAt: t.ToldAt, ToldCount: a.Count, ToldSeverity: a.Severity}
		inc.First, inc.Last = a.FirstSeen, a.LatestSeen
		if !t.TellAt.IsZero() {
			inc.State.ToldCount, inc.Remind = 0, max(time.Second, t.TellAt.Sub(t.ToldAt))
		}
		if t.HeldBack {
			inc.State.Hold = hold.Hold{Reason: hold.Silenced, Detail: "a silence covers it"}
		}
		if a.Type == alert.TypeFailed {
			inc.Causes.learn(a.ErrorClass, a.LatestError)
			inc.Causes.markTold()
		}
		return key, inc
	})
}
