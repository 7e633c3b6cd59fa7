package counting

import (
	"iter"
	"maps"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Keys yields those of the groups, in no particular order.
func (c *Counter) Keys() iter.Seq[string] { return c.groups.Keys() }

// Group returns the group with that key, or nil. It stays unpacked until [Counter.Pack].
func (c *Counter) Group(key string) *Group {
	g := c.groups.Get(key)
	if g != nil && g.rule == nil {
		c.restore(g, key, c.tallies.Get(key), c.affected.Get(key))
	}
	return g
}

// GroupAt is [Counter.Group] by [Group.Ref].
func (c *Counter) GroupAt(ref store.Ref) *Group {
	if key, found := c.groups.KeyOf(ref); found {
		return c.Group(key)
	}
	return nil
}

// Ref stands for the group's key in an index.
func (g *Group) Ref() store.Ref { return store.RefOf(g.key) }

// Peek is [Counter.Group] for a caller that only reads the group, or forgets it. It leaves it packed.
func (c *Counter) Peek(key string) *Group {
	g := c.groups.Peek(key)
	if g != nil && g.rule == nil {
		c.restore(g, key, c.tallies.Peek(key), c.affected.Peek(key))
	}
	return g
}

// restore fills the fields that a group's own row does not store.
func (c *Counter) restore(g *Group, key string, t *Tally, a *affected) {
	g.key, g.rule, g.tally, g.affected = key, c.ruleOf(g.Rule, g.Names), t, a
	if g.tally == nil {
		g.tally = &Tally{} // Its row was unreadable.
	}
	if g.rule == nil {
		g.rule = builtIn(g.Rule, alert.Error, 0, "")
	}
	g.rule.texts = c.Texts
}

// PeekWithTexts yields what [Counter.Peek] finds under some keys, to a caller that may read their texts.
func (c *Counter) PeekWithTexts(keys iter.Seq[string]) iter.Seq[*Group] {
	groups := func(yield func(*Group) bool) {
		for key := range keys {
			if g := c.Peek(key); g != nil && !yield(g) {
				return
			}
		}
	}
	return annex.ReadAhead(c.Texts, groups, (*Group).Texts)
}

// TextsOf is [Group.Texts] for the group with that key, if there is one.
func (c *Counter) TextsOf(key string) []annex.Text {
	if g := c.groups.Peek(key); g != nil {
		return g.Texts()
	}
	return nil
}

// Unpacked returns the number of groups that are not packed.
func (c *Counter) Unpacked() int { return len(c.groups.Unpacked()) }

// Pack packs every group. It must not be called within a batch, and no pointer to a group may be used again.
func (c *Counter) Pack() {
	for hash, g := range c.byHash {
		c.refsByHash[hash] = g.Ref()
	}
	clear(c.byHash)
	// A group that is forgotten while it is packed does not know its hash, and leaves that behind.
	if len(c.refsByHash) > 2*c.Len() {
		maps.DeleteFunc(c.refsByHash, func(_ uint64, ref store.Ref) bool {
			_, found := c.groups.KeyOf(ref)
			return !found
		})
	}
	c.groups.Pack()
	c.tallies.Pack()
	c.affected.Pack()
}
