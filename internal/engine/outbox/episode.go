package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// maxOpen is how long an incident with no news is taken to be open. It outlasts a quarterly job.
const maxOpen = 100 * 24 * time.Hour

// episode is what the destination knows of an open incident. It outlives the incident's rows.
type episode struct {
	Expires time.Time `cbor:"1,keyasint"`
	// Told means that the destination got a firing, or may have. Heard means that it surely did.
	Told  bool `cbor:"2,keyasint,omitempty"`
	Heard bool `cbor:"3,keyasint,omitempty"`
	// Withheld means that a firing was held back or discarded.
	Withheld bool `cbor:"4,keyasint,omitempty"`
	// Digest is the incident key of the digest that speaks for it.
	Digest string `cbor:"5,keyasint,omitempty"`
	// Standing is the last firing delivered, where the destination needs it refreshed. Beside has
	// the earlier ones that it does not replace.
	Standing *alert.Alert  `cbor:"6,keyasint,omitempty" clock:"fixed"`
	Beside   []alert.Alert `cbor:"7,keyasint,omitempty" clock:"fixed"`

	// Causes is what its digest or its pages have told.
	Causes cause.Heard `cbor:"8,keyasint,omitzero"`
	// Paged is the highest severity that was paged, and Pages has the versions that opened further pages.
	Paged alert.Severity `cbor:"9,keyasint,omitempty"`
	Pages []int64        `cbor:"10,keyasint,omitempty"`
	// Thread is that of its messages, where they have one.
	Thread Thread `cbor:"20,keyasint,omitzero"`
	// FormerDigests are those that it left for another cause. It keeps them open until it resolves.
	FormerDigests []string `cbor:"11,keyasint,omitempty"`

	// Since is when the destination took its first firing.
	Since time.Time `cbor:"12,keyasint,omitzero"`
	// AcknowledgedUntil is set while its newest version is an acknowledgement.
	AcknowledgedUntil time.Time `cbor:"13,keyasint,omitzero"`
	// PagesAcknowledged means that none of its pages still calls for anyone.
	PagesAcknowledged bool `cbor:"14,keyasint,omitempty"`
}

// renew returns the episode of a firing row, ready to be changed.
func (o *Outbox) renew(r *row, now time.Time) *episode {
	e := o.episodes.Get(r.incident())
	if e == nil {
		e = &episode{Since: now}
	}
	switch digest := o.settings.Digest; {
	case !r.OneOff:
		e.Expires = now.Add(maxOpen)
	case digest != nil: // Its digest may need a window to name it.
		e.Expires = now.Add(max(o.settings.Retention, 2*digest.Window))
	default:
		e.Expires = now.Add(o.settings.Retention)
	}
	e.Expires = e.Expires.Add(o.settings.EscalateAfter)
	o.episodes.Put(r.incident(), e)
	return e
}

// withdraw is renew for a firing that will not be sent after all.
func (o *Outbox) withdraw(r *row, now time.Time) *episode {
	e := o.renew(r, now)
	// Nothing is written before a request, so the last run may have died while sending this one.
	// A repeat that is withdrawn and a release that has not had its turn were never sent.
	e.Told = e.Told || r.Sequence <= o.lastRunSequence && r.Released == "" && (r.Repeats == 0 || r.Attempts > 0)
	return e
}

// closeEpisode forgets the incident of a resolve that has ended. If the incident has opened again
// behind that, the destination begins afresh.
func (o *Outbox) closeEpisode(resolve *row) {
	incident := resolve.incident()
	e := o.episodes.Get(incident)
	if e == nil {
		return
	}
	if newest := o.streamOf(resolve).newest(); newest != resolve && (newest.Status == alert.Firing || newest.isDue()) {
		o.episodes.Put(incident, &episode{
			Expires: e.Expires, Withheld: e.Withheld, Digest: e.Digest, FormerDigests: e.FormerDigests,
			Since: newest.QueuedAt, AcknowledgedUntil: e.AcknowledgedUntil,
		})
		return
	}
	o.abandonDigests(e)
	o.episodes.Delete(incident)
}
