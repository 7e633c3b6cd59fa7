package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// maxOpen is how long an incident with no news is taken to be open. It outlasts a quarterly job.
const maxOpen = 100 * 24 * time.Hour

// episode is what the destination knows of an open incident. It outlives the incident's rows.
type episode struct {
	Lapses time.Time `cbor:"1,keyasint"`
	// Told means that the destination got a firing, or may have. Heard means that it surely did.
	Told  bool `cbor:"2,keyasint,omitempty"`
	Heard bool `cbor:"3,keyasint,omitempty"`
	// Silenced means that a firing was held back.
	Silenced bool `cbor:"4,keyasint,omitempty"`
	// Digest is the incident key of the digest that speaks for it.
	Digest string `cbor:"5,keyasint,omitempty"`
	// Standing is the last firing delivered, where the destination needs it refreshed.
	Standing *alert.Alert `cbor:"6,keyasint,omitempty"`
}

// renew returns the episode of a firing row, ready to be changed.
func (o *Outbox) renew(r *row, now time.Time) *episode {
	e := o.episodes.Get(r.incident())
	if e == nil {
		e = &episode{}
	}
	switch digest := o.settings.Digest; {
	case !r.OneOff:
		e.Lapses = now.Add(maxOpen)
	case digest != nil: // Its digest may need a window to name it.
		e.Lapses = now.Add(max(o.settings.Retention, 2*digest.Window))
	default:
		e.Lapses = now.Add(o.settings.Retention)
	}
	o.episodes.Put(r.incident(), e)
	o.lapses.Set(r.incident(), e.Lapses)
	return e
}

// withdraw is renew for a firing that will not be sent after all.
func (o *Outbox) withdraw(r *row, now time.Time) *episode {
	e := o.renew(r, now)
	// Nothing is written before a request, so the last run may have died while sending this one.
	e.Told = e.Told || r.Sequence <= o.inherited
	return e
}

func (o *Outbox) forget(incident string) {
	if e := o.episodes.Get(incident); e != nil && e.Digest != "" {
		o.abandon(e.Digest)
	}
	o.episodes.Delete(incident)
	o.lapses.Remove(incident)
}

// silence ends a firing that a silence covers, or the resolve of an incident that only silences
// have kept from the destination. It reports whether it did.
func (o *Outbox) silence(r *row, a alert.Alert, silences silence.List, now time.Time) bool {
	switch e := o.episodes.Get(a.IncidentKey); {
	case r.Forced:
		return false
	case r.Status == alert.Resolved:
		if e == nil || !e.Silenced || e.Told || e.Digest != "" {
			return false
		}
	case silences.Cover(a):
		o.withdraw(r, now).Silenced = true
	default:
		return false
	}
	o.end(r, a, console.Silenced, now)
	return true
}
