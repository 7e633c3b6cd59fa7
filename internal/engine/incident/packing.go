package incident

import (
	"iter"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
)

// Groups and incidents are kept packed, and unpacked when they are needed. All are packed again at once, when
// there are many or after a while, so whatever outlasts a call of the engine refers to them by key or ref.
const (
	maxUnpacked = 4096
	packPeriod  = time.Minute
)

// An outline is what stays unpacked of an incident: the fields that are not stored, and enough to rank
// it or pass over it.
type outline struct {
	job       store.Ref
	firstSeen int64
	// idleUntil, in Unix seconds, is the reminder before which further errors can change nothing.
	idleUntil uint32
	severity  uint8

	hasErrors, hasFailure, held bool
}

func (inc *incident) outline() outline {
	return outline{
		job: inc.job, firstSeen: inc.firstSeen(), idleUntil: inc.idleUntil(), severity: uint8(inc.severity().Number()),
		hasErrors: inc.Group != "", hasFailure: inc.Failure != nil, held: inc.State.Hold.Holds(),
	}
}

func (o outline) isHeld() bool { return o.held }

// get returns the open incident with that key, or nil.
func (s *incidents) get(key string) *incident {
	if inc := s.rows.Unpacked()[key]; inc != nil {
		return inc
	}
	inc := s.restore(s.rows.Get(key), s.counter.Group)
	if inc != nil && inc.group != nil {
		s.unpacked[inc.group] = inc
	}
	return inc
}

// peek is get for a caller that only reads. It leaves the incident packed.
func (s *incidents) peek(key string) *incident {
	if inc := s.rows.Unpacked()[key]; inc != nil {
		return inc
	}
	return s.restore(s.rows.Peek(key), s.counter.Peek)
}

// restore fills the fields that are not stored.
func (s *incidents) restore(inc *incident, groupOf func(key string) *counting.Group) *incident {
	if inc == nil {
		return nil
	}
	ref := inc.ref()
	inc.job, inc.remindAt = s.outlines[ref].job, s.outlines[ref].idleUntil
	if s.byGroup[store.RefOf(inc.Group)] == ref {
		inc.group = groupOf(inc.Group)
	}
	return inc
}

// ofGroup returns a group's incident, or nil.
func (s *incidents) ofGroup(g *counting.Group) *incident {
	if inc := s.unpacked[g]; inc != nil {
		return inc
	}
	key, _ := s.rows.KeyOf(s.byGroup[g.Ref()])
	return s.get(key)
}

// keysOf yields the keys of those of the incidents that are open.
func (s *incidents) keysOf(refs iter.Seq[store.Ref]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for ref := range refs {
			if key, found := s.rows.KeyOf(ref); found && !yield(key) {
				return
			}
		}
	}
}

// each yields those of the incidents that are still open at their turn, to a caller that may change them.
// It packs between them, so the caller must keep no pointer from one to the next.
func (s *incidents) each(keys iter.Seq[string]) iter.Seq[*incident] {
	return func(yield func(*incident) bool) {
		for key := range s.withTexts(keys) {
			if inc := s.get(key); inc != nil && !yield(inc) {
				return
			}
			s.packIfMany()
		}
	}
}

// withTexts yields keys to a caller that may read the texts of their incidents.
func (s *incidents) withTexts(keys iter.Seq[string]) iter.Seq[string] {
	return annex.ReadAhead(s.counter.Texts, keys, func(key string) []annex.Text {
		if inc := s.rows.Peek(key); inc != nil {
			return s.counter.TextsOf(inc.Group)
		}
		return nil
	})
}

// keysWhere yields the keys of the open incidents whose outlines pass a test. An incident that changes
// while it gives way may no longer be as its outline says.
func (s *incidents) keysWhere(test func(outline) bool, giveWay console.GiveWay) iter.Seq[string] {
	return s.keysOf(func(yield func(store.Ref) bool) {
		s.updateOutlines()
		for ref, o := range s.outlines {
			if test(o) && !yield(ref) {
				return
			}
			giveWay.Call()
		}
	})
}

func (s *incidents) updateOutlines() {
	for _, inc := range s.rows.Unpacked() {
		s.outlines[inc.ref()] = inc.outline()
	}
}

func (s *incidents) packIfMany() {
	if max(len(s.rows.Unpacked()), s.counter.Unpacked()) > maxUnpacked {
		s.pack()
	}
}

func (s *incidents) packIfDue(now time.Time) {
	if now.Sub(s.packedAt).Abs() < packPeriod {
		s.packIfMany()
		return
	}
	s.packedAt = now
	s.pack()
}

func (s *incidents) pack() {
	s.updateOutlines()
	clear(s.unpacked)
	s.rows.Pack()
	s.counter.Pack()
}
