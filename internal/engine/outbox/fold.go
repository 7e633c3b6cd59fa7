package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// offerToDigest ends a delivery as folded if a digest takes it, and reports whether one has.
func (o *Outbox) offerToDigest(r *row, a alert.Alert, now time.Time) bool {
	e := o.episodes.Get(a.IncidentKey)
	if e == nil || r.acknowledges() || r.Forced && e.Digest == "" {
		return false
	}
	d := o.digests.Get(e.Digest)
	if d == nil || !o.passToDigest(d, e, a, now) {
		d = o.admit(r, e, a, now)
	}
	if d == nil {
		return false
	}
	o.endHeld(r, a, d.hold(), d.Alert.IncidentKey, now)
	return true
}

// passToDigest gives a digest the news of its member, and reports whether the digest speaks for that.
func (o *Outbox) passToDigest(d *digest, e *episode, a alert.Alert, now time.Time) bool {
	if a.Status == alert.Resolved {
		d.markEnded(a.IncidentKey)
		o.leave(e, a.IncidentKey, now)
		return true
	}
	policy := o.settings.Digest
	otherCause := e.Causes.Learn(a)
	// The user's own fields relate incidents whatever their causes.
	byFields := policy != nil && policy.By != nil && d.Kind == related
	outgrown := a.Severity.Compare(d.Alert.Severity) > 0 && (d.Kind == related || d.Kind.mixed())
	if otherCause && (d.Kind == sameCause || d.Kind == variants) {
		// It is still broken, and the digest would say "resolved" if all its members went this way.
		e.FormerDigests = append(e.FormerDigests, e.Digest)
		o.detach(e, a.IncidentKey)
		return false
	}
	if policy == nil || otherCause && !byFields || outgrown {
		if d.Open == 1 && d.Changed {
			o.announce(d, now) // Its last members must not be named only in a resolve.
		}
		o.leave(e, a.IncidentKey, now)
		return false
	}
	d.note(a, now)
	o.putDigest(d)
	return true
}

// admit returns the digest that a new incident joins, or nil if it goes alone.
func (o *Outbox) admit(r *row, e *episode, a alert.Alert, now time.Time) *digest {
	policy := o.settings.Digest
	isList := a.Type == TypeDigest || a.Type == alert.TypeSilenceEnded
	if policy == nil || a.Status == alert.Resolved || isList {
		return nil
	}
	// An incident that has begun alone stays alone.
	if e.Told || o.streamOf(r).unsent().has(func(other *row) bool { return other != r && other.isDue() }) {
		return nil
	}
	g, folds := o.gather(r, a, now)
	if !folds {
		return nil
	}
	d := o.digests.Get(g.Digest)
	if d == nil || !d.canTake(r.Cause, a) {
		g.Digest = alert.IncidentKey(TypeDigest, g.key, now, r.Sequence)
		d = newDigest(g, a, policy, now)
		r.Singles = slices.Sorted(slices.Values(g.Singles))
	}
	d.add(r.Cause, a, now)
	o.putDigest(d)
	e.Digest = g.Digest
	e.Causes.Learn(a)
	o.episodes.Put(a.IncidentKey, e)
	return d
}

func (o *Outbox) putDigest(d *digest) {
	o.digests.Put(d.Alert.IncidentKey, d)
	o.updates.Set(d.Alert.IncidentKey, d.due())
}

func (o *Outbox) dropDigest(key string) {
	o.digests.Delete(key)
	o.updates.Remove(key)
}

// leave takes a member out of its digest.
func (o *Outbox) leave(e *episode, incident string, now time.Time) {
	d := o.digests.Get(e.Digest)
	o.detach(e, incident)
	o.closeMember(d, now)
}

// detach has a digest no longer speak for its member.
func (o *Outbox) detach(e *episode, incident string) {
	e.Digest, e.Causes = "", cause.Heard{}
	o.episodes.Put(incident, e)
}

// endInFormerDigests gives an incident's resolve to the digests that it left for another cause.
func (o *Outbox) endInFormerDigests(incident string, now time.Time) {
	e := o.episodes.Get(incident)
	if e == nil || len(e.FormerDigests) == 0 {
		return
	}
	for _, key := range e.FormerDigests {
		if d := o.digests.Get(key); d != nil {
			d.markEnded(incident)
			o.closeMember(d, now)
		}
	}
	e.FormerDigests = nil
	o.episodes.Put(incident, e)
}

// closeMember counts one member less as open. A digest resolves with its last.
func (o *Outbox) closeMember(d *digest, now time.Time) {
	if d.Open == 1 && (d.Alert.Version == 0 || d.Changed && !d.Chat) {
		o.announce(d, now) // A resolve would tell a pager nothing of the members that it has yet to hear of.
	}
	d.Open--
	if d.Open > 0 {
		o.putDigest(d)
		return
	}
	o.announce(d, now)
	o.dropDigest(d.Alert.IncidentKey)
}

// abandonDigests takes out a member that never resolved. That is no recovery, so nobody is told.
func (o *Outbox) abandonDigests(e *episode) {
	for _, key := range e.FormerDigests {
		o.abandon(key)
	}
	if e.Digest != "" {
		o.abandon(e.Digest)
	}
}

func (o *Outbox) abandon(key string) {
	d := o.digests.Get(key)
	if d == nil {
		return // Its stored row could not be read.
	}
	d.Open--
	if d.Open > 0 {
		o.putDigest(d)
	} else {
		o.dropDigest(key)
	}
}

func (o *Outbox) updateDigests(now time.Time) {
	for key, ok := o.updates.PopDue(now); ok; key, ok = o.updates.PopDue(now) {
		d := o.digests.Get(key)
		o.announce(d, now)
		o.putDigest(d)
	}
}

// announce queues a digest's next message. The queue's capacity does not apply, since its members
// have been acknowledged.
func (o *Outbox) announce(d *digest, now time.Time) {
	d.beginQuiet(now)
	a := d.next(now)
	r := o.newRow(Arrival{Alert: a, Members: d.Members}, now)
	r.Cause = digestCause
	o.queue(r, a)
}
