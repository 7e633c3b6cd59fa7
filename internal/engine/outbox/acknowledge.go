package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// acknowledges reports whether the row's alert only says that someone has taken its incident.
func (r *row) acknowledges() bool { return !r.AcknowledgedUntil.IsZero() }

// tells reports whether the row's alert is news of a failure, which a resolve or an acknowledgement is not.
func (r *row) tells() bool { return r.Status == alert.Firing && !r.acknowledges() }

// holdUnheardAcknowledgement holds an acknowledgement where no firing of its incident has gone by
// itself. Behind one that is on its way, it is asked again in its turn.
func holdUnheardAcknowledgement(r review) hold.Hold {
	onItsWay := func(earlier *row) bool { return earlier.tells() && earlier.isDue() }
	if !r.row.acknowledges() || r.episode != nil && r.episode.Told || r.stream.before(r.row).unsent().has(onItsWay) {
		return hold.Hold{}
	}
	return hold.Hold{Reason: hold.Acknowledged, Detail: "no alert of its incident has gone there by itself"}
}

// noteAcknowledgement goes by an incident's newest version: any but an acknowledgement ends the last one.
func (o *Outbox) noteAcknowledgement(r *row, a alert.Alert, now time.Time) {
	e := o.episodes.Get(r.incident())
	if e == nil || o.streamOf(r).newest() != r || e.AcknowledgedUntil.Equal(r.AcknowledgedUntil) {
		return
	}
	e.AcknowledgedUntil = r.AcknowledgedUntil
	o.episodes.Put(r.incident(), e)
	if !r.acknowledges() {
		return
	}
	for _, key := range append([]string{e.Digest}, e.FormerDigests...) {
		if d := o.digests.Get(key); d != nil {
			o.acknowledgeDigest(d, a, now)
		}
	}
}

// acknowledgeDigest acknowledges a digest once all its open members are, in the name of whoever took the last.
func (o *Outbox) acknowledgeDigest(d *digest, last alert.Alert, now time.Time) {
	until := o.membersAcknowledgedUntil(d.Alert.IncidentKey, now)
	if !until.After(now) || until.Equal(d.AcknowledgedUntil) {
		return
	}
	if d.Changed {
		o.announce(d, now) // An acknowledgement would not name the members that are new.
	}
	a := d.next(now)
	a.AcknowledgedUntil, a.By, a.Comment = until, last.By, last.Comment
	o.queue(o.newRow(Arrival{Alert: a}, now), a)
	d.AcknowledgedUntil = until
	o.putDigest(d)
}

// membersAcknowledgedUntil returns when the first acknowledgement of a digest's members ends. Those that
// left for another cause have pages of their own, and count only once no others are open.
func (o *Outbox) membersAcknowledgedUntil(digest string, now time.Time) time.Time {
	var present, former []time.Time
	for _, e := range o.episodes.All() {
		switch {
		case e.Digest == digest && !e.AcknowledgedUntil.After(now):
			return time.Time{}
		case e.Digest == digest:
			present = append(present, e.AcknowledgedUntil)
		case slices.Contains(e.FormerDigests, digest):
			former = append(former, e.AcknowledgedUntil)
		}
	}
	if present == nil {
		present = former
	}
	return slices.MinFunc(present, time.Time.Compare) // The member that was just acknowledged is among them.
}

// owesAcknowledgement reports whether the row is an acknowledgement that still stands.
func (o *Outbox) owesAcknowledgement(r *row, now time.Time) bool {
	return r.AcknowledgedUntil.After(now) && o.streamOf(r).newest() == r
}

// followWithAcknowledgement is for a firing that was delivered late, after a silence or an outage.
// The destination must then hear that someone has its incident.
func (o *Outbox) followWithAcknowledgement(s stream, now time.Time) {
	if r := s.newest(); o.owesAcknowledgement(r, now) && !r.isDue() && r.State != Discarded {
		r.Pages = nil // The firing may have opened another.
		o.requeue(r, now)
	}
}
