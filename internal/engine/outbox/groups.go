package outbox

import (
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

const (
	// maxChatBacklog is how many chat messages may wait ahead of a new alert before it folds.
	maxChatBacklog = 10
	// floodCauses is how many different causes a window tells before further ones fold.
	floodCauses = 10
	// maxCauses bounds the causes that are remembered. One that is forgotten is new again.
	maxCauses = 1000

	floodKey = "flood"
)

// DigestPolicy says which alerts fold.
type DigestPolicy struct {
	// Of the incidents that open within Window and have the same cause, all but After fold.
	After  int
	Window time.Duration
	// By, unless it is nil, names the fields in which incidents must agree instead.
	By []string
	// Chat folds a backlog too, and a waiting message into a newer one about its incident.
	Chat bool
}

// group is a window of related incidents.
type group struct {
	Closes time.Time `cbor:"1,keyasint"`
	// Alone counts those that were sent by themselves. The flood's group counts causes.
	Alone int `cbor:"2,keyasint,omitempty"`
	// Digest is the incident key of the last digest that it opened.
	Digest string `cbor:"3,keyasint,omitempty"`
	// Cause is set in the group of one exact cause.
	Cause cause.Cause `cbor:"4,keyasint,omitzero"`
	// Flooded means that it opened in a flood, whose digest takes its members.
	Flooded bool `cbor:"5,keyasint,omitempty"`
	// Singles has the keys of the incidents that Alone counts, up to maxNamed.
	Singles []string `cbor:"6,keyasint,omitempty"`
}

func newGroups(limit int) *retention.Table[group] {
	return retention.NewTable(retention.Policy[group]{Since: func(g *group) time.Time { return g.Closes }, Limit: limit})
}

// A gathering is a group, and the kind of digest that it makes.
type gathering struct {
	*group
	key  string
	kind kind
}

// gather counts a new incident in its group, and returns the gathering whose digest takes it, if any.
func (o *Outbox) gather(r *row, a alert.Alert, now time.Time) (g gathering, folds bool) {
	policy := o.settings.Digest
	// What a flood has kept back is told by itself now, and nothing critical shares a message with other causes.
	afterFlood := r.Released == hold.Folded
	mixes := !afterFlood && a.Severity != alert.Critical
	if policy.By != nil {
		g = o.openGroup(fieldsKey(a, policy.By), related, now)
	} else {
		g = o.causeGroup(cause.Of(a), !afterFlood, now)
	}
	switch {
	case g.Flooded && mixes:
		return o.openGroup(floodKey, flood, now), true
	case g.Alone >= policy.After:
		return g, true
	case policy.Chat && mixes && o.lanes.ahead(a.Severity) >= maxChatBacklog:
		return o.openGroup("backlog-"+string(a.Severity), backlog, now), true
	}
	g.Alone++
	if len(g.Singles) < maxNamed {
		g.Singles = append(g.Singles, a.IncidentKey)
	}
	return g, false
}

func fieldsKey(a alert.Alert, names []string) string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = a.Text(name)
	}
	return alert.GroupKey(values...)
}

// openGroup returns the open group of that key, ready to be changed.
func (o *Outbox) openGroup(key string, kind kind, now time.Time) gathering {
	g := o.groups.Get(key)
	if g == nil || !g.Closes.After(now) {
		g = &group{Closes: now.Add(o.settings.Digest.Window)}
	}
	o.groups.Put(key, g)
	return gathering{g, key, kind}
}

// causeGroup returns the open group of a cause or of its family of variants, ready to be changed.
func (o *Outbox) causeGroup(c cause.Cause, countsInFlood bool, now time.Time) gathering {
	o.causes.Expire(now, nil)
	key, kind, fresh := strconv.FormatUint(c.ID(), 16), sameCause, group{Cause: c}
	if o.causes.Get(key) == nil {
		if family, singles, found := o.familyOf(c); found {
			key, kind, fresh = strconv.FormatUint(family, 16), variants, group{Alone: cause.FreeVariants, Singles: singles}
		}
	}
	g := o.causes.Get(key)
	if g == nil {
		g = &fresh
		g.Closes = now.Add(o.settings.Digest.Window)
		if countsInFlood {
			o.countCause(g, now)
		}
	}
	o.causes.Put(key, g)
	return gathering{g, key, kind}
}

// familyOf finds the family of which enough variants have had groups of their own, and the first
// incident that each of those has sent.
func (o *Outbox) familyOf(c cause.Cause) (family uint64, singles []string, found bool) {
	counts, firsts := map[uint64]int{}, map[uint64][]string{}
	for _, g := range o.causes.All() {
		if id, ok := c.Family(g.Cause); ok {
			counts[id]++
			firsts[id] = append(firsts[id], g.Singles[:min(1, len(g.Singles))]...)
		}
	}
	for id, count := range counts {
		if count >= cause.FreeVariants && (!found || id < family) {
			family, found = id, true
		}
	}
	return family, firsts[family], found
}

// countCause counts a new cause towards a flood, or marks its group as part of one.
func (o *Outbox) countCause(g *group, now time.Time) {
	window := o.openGroup(floodKey, flood, now)
	if window.Alone < floodCauses {
		window.Alone++
		return
	}
	g.Flooded, g.Closes = true, window.Closes
}
