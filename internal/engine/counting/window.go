package counting

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/distinct"
)

const (
	// A window has a slot for each instant until it has exactSlots. From then on, close records
	// share one, which can stretch the window by two parts in slotsPerWindow but never shrinks it.
	exactSlots     = 128
	slotsPerWindow = 60
)

// A Slot counts the records between two event times, in Unix nanoseconds.
type Slot struct {
	_               struct{} `cbor:",toarray"`
	First, Last     int64
	Failures, Total int64
	Players, Nodes  distinct.Sketch
}

func (s *Slot) add(other *Slot) {
	s.First, s.Last = min(s.First, other.First), max(s.Last, other.Last)
	s.Failures += other.Failures
	s.Total += other.Total
	s.Players.Add(other.Players...)
	s.Nodes.Add(other.Nodes...)
}

func (s *Slot) clone() Slot {
	copied := *s
	copied.Players, copied.Nodes = slices.Clone(s.Players), slices.Clone(s.Nodes)
	return copied
}

// Window holds a group's recent records, in order of First.
type Window []Slot

// add copies s into the window, sharing a slot if the window has more than exact of them.
func (w *Window) add(s *Slot, resolution time.Duration, exact int) {
	slots := *w
	i := len(slots)
	if i > 0 && slots[i-1].First > s.First {
		i = sort.Search(i, func(i int) bool { return slots[i].First > s.First })
	}
	if len(slots) < exact {
		resolution = 0
	}
	for _, near := range [...]int{i - 1, i} {
		if near >= 0 && near < len(slots) && max(s.Last, slots[near].Last)-min(s.First, slots[near].First) <= int64(resolution) {
			slots[near].add(s)
			return
		}
	}
	*w = slices.Insert(slots, i, Slot{First: s.First, Last: s.Last})
	(*w)[i].add(s)
}

// wouldShiftMany reports whether adding s could move so many slots that a batch of such, as one that
// comes newest first, would take quadratic time.
func (w Window) wouldShiftMany(s *Slot) bool {
	const many = 2 * exactSlots
	return len(w) > many && s.First < w[len(w)-many].First
}

// merge adds slots that are in any order.
func (w *Window) merge(slots []Slot, resolution time.Duration) {
	if len(slots) == 0 {
		return
	}
	slots = append(slots, *w...)
	slices.SortFunc(slots, func(a, b Slot) int { return cmp.Compare(a.First, b.First) })
	*w = nil
	for i := range slots {
		w.add(&slots[i], resolution, exactSlots)
	}
}

// halve joins neighbouring slots, whatever lies between them.
func (w *Window) halve() {
	halved := make(Window, 0, len(*w)/2+1)
	for pair := range slices.Chunk(*w, 2) {
		if len(pair) == 2 {
			pair[0].add(&pair[1])
		}
		halved = append(halved, pair[0])
	}
	*w = halved
}

func (t Threshold) resolution() time.Duration {
	return max(t.Window, t.For/4) / slotsPerWindow
}

// breach finds the earliest slot, from notBefore on, at which the threshold has been met for
// sustained. It returns the index at which the window that first met it starts.
func (t Threshold) breach(w Window, notBefore int64, sustained time.Duration) (start int, found bool) {
	var sum windowSum
	oldest, since, held := 0, int64(0), false
	for newest := range w {
		s := &w[newest]
		for ; s.First-w[oldest].Last > int64(t.Window); oldest++ {
			sum.add(&w[oldest], -1, t)
			held = held && sum.reaches(t)
		}
		sum.add(s, 1, t)
		switch {
		case !sum.reaches(t):
			held = false
		case !held:
			held, since, start = true, s.Last, oldest
		}
		// A good record can complete a ratio's volume, but only a failure shows that a fault lasts.
		if held && s.Last >= notBefore && s.Last-since >= int64(sustained) && (s.Failures > 0 || sustained == 0) {
			return start, true
		}
	}
	return 0, false
}

type windowSum struct {
	failures, total int64
	players         map[uint32]int64
}

func (sum *windowSum) add(s *Slot, sign int64, t Threshold) {
	sum.failures += sign * s.Failures
	sum.total += sign * s.Total
	for _, player := range s.Players[:min(len(s.Players), t.Players)] {
		if sum.players == nil {
			sum.players = map[uint32]int64{}
		}
		sum.players[player] += sign
		if sum.players[player] == 0 {
			delete(sum.players, player)
		}
	}
}

func (sum *windowSum) reaches(t Threshold) bool {
	return sum.failures >= t.Count && len(sum.players) >= t.Players &&
		sum.total >= t.MinTotal && float64(sum.failures)/float64(sum.total) >= t.Ratio
}

// prune drops the slots that are near neither the newest nor the latest batch. Keeping the batch's
// neighbours lets a backlog that is read newest first add up across its pages.
func (t Threshold) prune(w Window, batchFirst int64) Window {
	span, newest := int64(2*t.Window+t.For), int64(math.MinInt64)
	for i := range w {
		newest = max(newest, w[i].Last)
	}
	return slices.DeleteFunc(w, func(s Slot) bool {
		return newest-s.Last > span && (batchFirst-s.Last > span || s.First-batchFirst > span)
	})
}

// trim keeps only what shows whether the threshold of an open incident is still met.
func (t Threshold) trim(w Window) Window {
	if t.Players == 0 && t.Ratio == 0 {
		keep := len(w)
		for failures := int64(0); keep > 0 && failures < t.Count; failures += w[keep].Failures {
			keep--
		}
		w = slices.Delete(w, 0, keep)
	}
	for i := range w {
		w[i].Players, w[i].Nodes = w[i].Players[:min(len(w[i].Players), t.Players)], nil
	}
	return w
}
