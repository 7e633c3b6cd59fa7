package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// maxChatBacklog is how many chat messages may wait ahead of a new alert before it folds.
const maxChatBacklog = 10

// DigestPolicy says which alerts fold.
type DigestPolicy struct {
	// Of the incidents that open within Window and agree in the fields By, all but After fold.
	After  int
	Window time.Duration
	By     []string
	// Chat folds a backlog too, and a waiting message into a newer one about its incident.
	Chat bool
}

// group is a window of related incidents.
type group struct {
	Closes time.Time `cbor:"1,keyasint"`
	Alone  int       `cbor:"2,keyasint,omitempty"`
	// Digest is the incident key of the last digest that it opened.
	Digest string `cbor:"3,keyasint,omitempty"`
}

// digestFor returns the incident key of the digest that takes this alert, or "" if it goes alone.
func (o *Outbox) digestFor(r *row, a alert.Alert, now time.Time) string {
	e := o.episodes.Get(a.IncidentKey)
	if e == nil || r.Forced && e.Digest == "" {
		return ""
	}
	if key := e.Digest; key != "" && o.passToDigest(e, a, now) {
		return key
	}
	// An incident that has begun alone stays alone.
	begun := e.Told || len(o.streams[a.IncidentKey].pending) > 0
	if o.settings.Digest == nil || a.Status == alert.Resolved || begun {
		return ""
	}
	e.Digest = o.admit(a, now)
	o.episodes.Put(a.IncidentKey, e)
	return e.Digest
}

// passToDigest gives a digest the news of its member, and reports whether the digest speaks for that.
func (o *Outbox) passToDigest(e *episode, a alert.Alert, now time.Time) bool {
	d := o.digests.Get(e.Digest)
	switch {
	case a.Status == alert.Resolved:
		// To a pager an update is a trigger, which good news must not be.
		d.Changed = d.Changed || d.Chat
		o.leave(e, a.IncidentKey, now)
	case o.settings.Digest == nil || a.Severity.Compare(d.Alert.Severity) > 0:
		// An incident that has outgrown its digest is news of its own.
		o.leave(e, a.IncidentKey, now)
		return false
	default:
		d.Changed, d.Alert.LatestSeen = true, now
		o.putDigest(d)
	}
	return true
}

// admit counts a new incident in its group, and returns the key of the digest that it joins, if any.
func (o *Outbox) admit(a alert.Alert, now time.Time) string {
	policy := o.settings.Digest
	values := make([]string, len(policy.By))
	for i, name := range policy.By {
		values[i] = a.Text(name)
	}
	key := alert.GroupKey(values...)
	g, backlog := o.group(key, now), false
	if g.Alone < policy.After {
		if backlog = policy.Chat && o.lanes.ahead(a.Severity) >= maxChatBacklog; !backlog {
			g.Alone++
			return ""
		}
		key = "backlog-" + string(a.Severity)
		g = o.group(key, now)
	}

	d := o.digests.Get(g.Digest)
	if d == nil {
		g.Digest = alert.IncidentKey(TypeDigest, key, now, o.sequence.Get())
		d = newDigest(g.Digest, a, now)
		d.Alone, d.Backlog, d.Chat, d.MaxInterval = g.Alone, backlog, policy.Chat, policy.Window
	}
	d.add(a, now)
	o.putDigest(d)
	return g.Digest
}

// group returns the open group of that key, ready to be changed.
func (o *Outbox) group(key string, now time.Time) *group {
	g := o.groups.Get(key)
	if g == nil || !g.Closes.After(now) {
		g = &group{Closes: now.Add(o.settings.Digest.Window)}
	}
	o.groups.Put(key, g)
	return g
}

func (o *Outbox) putDigest(d *digest) {
	o.digests.Put(d.Alert.IncidentKey, d)
	o.updates.Set(d.Alert.IncidentKey, d.due())
}

func (o *Outbox) dropDigest(key string) {
	o.digests.Delete(key)
	o.updates.Remove(key)
}

// leave takes a member out of its digest, which resolves with the last.
func (o *Outbox) leave(e *episode, incident string, now time.Time) {
	key, d := e.Digest, o.digests.Get(e.Digest)
	e.Digest = ""
	o.episodes.Put(incident, e)
	if d.Open == 1 && (d.Alert.Version == 0 || d.Changed && !d.Chat) {
		o.announce(d, now) // A resolve would tell a pager nothing of the members that it has yet to hear of.
	}
	d.close(incident)
	if d.Open > 0 {
		o.putDigest(d)
		return
	}
	o.announce(d, now)
	o.dropDigest(key)
}

// abandon takes out a member that never resolved. That is no recovery, so nobody is told.
func (o *Outbox) abandon(key string) {
	d := o.digests.Get(key)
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
	a := d.next(now)
	o.queue(o.newRow(Arrival{Alert: a}, now), a)
}
