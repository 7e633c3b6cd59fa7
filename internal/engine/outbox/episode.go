package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// maxOpen is how long an incident with no news is taken to be open. It outlasts a quarterly job.
const maxOpen = 100 * 24 * time.Hour

// episode is what the destination knows of an open incident. It outlives the incident's rows.
type episode struct {
	Expires time.Time `cbor:"1,keyasint"`
	// Told means that the destination got a firing, or may have. Heard means that it surely did.
	Told  bool `cbor:"2,keyasint,omitempty"`
	Heard bool `cbor:"3,keyasint,omitempty"`
	// Silenced means that a firing was held back.
	Silenced bool `cbor:"4,keyasint,omitempty"`
	// Digest is the incident key of the digest that speaks for it.
	Digest string `cbor:"5,keyasint,omitempty"`
	// Standing is the last firing delivered, where the destination needs it refreshed.
	Standing *alert.Alert `cbor:"6,keyasint,omitempty" clock:"fixed"`
}

// renew returns the episode of a firing row, ready to be changed.
func (o *Outbox) renew(r *row, now time.Time) *episode {
	e := o.episodes.Get(r.incident())
	if e == nil {
		e = &episode{}
	}
	switch digest := o.settings.Digest; {
	case !r.OneOff:
		e.Expires = now.Add(maxOpen)
	case digest != nil: // Its digest may need a window to name it.
		e.Expires = now.Add(max(o.settings.Retention, 2*digest.Window))
	default:
		e.Expires = now.Add(o.settings.Retention)
	}
	o.episodes.Put(r.incident(), e)
	return e
}

// withdraw is renew for a firing that will not be sent after all.
func (o *Outbox) withdraw(r *row, now time.Time) *episode {
	e := o.renew(r, now)
	// Nothing is written before a request, so the last run may have died while sending this one.
	e.Told = e.Told || r.Sequence <= o.lastRunSequence
	return e
}

func (o *Outbox) closeEpisode(incident string) {
	if e := o.episodes.Get(incident); e != nil && e.Digest != "" {
		o.abandon(e.Digest)
	}
	o.episodes.Delete(incident)
}

// silenced reports whether r is a firing that a silence covers, or the resolve of an incident that
// only silences have kept from the destination.
func (o *Outbox) silenced(r *row, a alert.Alert, silences silence.List) bool {
	switch e := o.episodes.Get(a.IncidentKey); {
	case r.Forced:
		return false
	case r.Status == alert.Resolved:
		return e != nil && e.Silenced && !e.Told && e.Digest == ""
	}
	return silences.Cover(a)
}

func (o *Outbox) silence(r *row, a alert.Alert, now time.Time) {
	if r.Status != alert.Resolved {
		o.withdraw(r, now).Silenced = true
	}
	o.end(r, a, Silenced, now)
}
