package runlog

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

const (
	secondsPerDay = 24 * 60 * 60
	// Times are counted in bins that are each binRatio as long as the last. A time is within 2% of its bin's middle.
	binRatio = 1.04
)

// A Day is a day in UTC, counted from 1970.
type Day int32

// DayOf returns the day of a time.
func DayOf(at time.Time) Day { return Day(at.Unix() / secondsPerDay) }

// FirstKept returns the first day that is still kept.
func FirstKept(now time.Time) Day { return DayOf(now) - console.KeptDays }

func (d Day) date() string { return time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(time.DateOnly) }

// A tally adds up the runs that began on one day, or on several.
type tally struct {
	_   struct{} `cbor:",toarray"`
	Day Day
	// Counts has the number of runs by their outcome.
	Counts            map[Outcome]int64
	Shortest, Longest float32
	// Bins has the number of runs by their time.
	Bins map[int]int64
}

func newTally(day Day) tally {
	return tally{Day: day, Counts: map[Outcome]int64{}, Bins: map[int]int64{}}
}

func binOf(seconds float32) int {
	return int(math.Round(math.Log(float64(seconds)) / math.Log(binRatio)))
}

func (r *Run) isTimed() bool { return r.Outcome.HasTime() && r.Seconds > 0 }

func (t *tally) add(r *Run) {
	t.Counts[r.Outcome]++
	if r.isTimed() {
		t.Bins[binOf(r.Seconds)]++
		t.widen(r.Seconds, r.Seconds)
	}
}

func (t *tally) widen(shortest, longest float32) {
	t.Shortest, t.Longest = min(cmp.Or(t.Shortest, shortest), shortest), max(t.Longest, longest)
}

// remove takes back a run, unless it cannot have been added, like one from before there were totals.
func (t *tally) remove(r *Run) {
	if t.Counts[r.Outcome] == 0 {
		return
	}
	t.Counts[r.Outcome]--
	if r.isTimed() && t.Bins[binOf(r.Seconds)] > 0 {
		t.Bins[binOf(r.Seconds)]--
	}
}

func (t *tally) merge(other *tally) {
	for outcome, count := range other.Counts {
		t.Counts[outcome] += count
	}
	for bin, count := range other.Bins {
		t.Bins[bin] += count
	}
	if other.Longest > 0 {
		t.widen(other.Shortest, other.Longest)
	}
}

// median is 0 if no run has a time.
func (t *tally) median() float64 {
	bins, timed := make([]int, 0, len(t.Bins)), int64(0)
	for bin, count := range t.Bins {
		bins, timed = append(bins, bin), timed+count
	}
	slices.Sort(bins)
	timeAt := func(rank int64) float64 {
		for _, bin := range bins {
			rank -= t.Bins[bin]
			if rank < 0 {
				return min(max(math.Pow(binRatio, float64(bin)), float64(t.Shortest)), float64(t.Longest))
			}
		}
		return 0
	}
	return (timeAt((timed-1)/2) + timeAt(timed/2)) / 2
}

func (t *tally) view() console.Totals {
	successes, failures := t.Counts[Succeeded]+t.Counts[Stale], t.Counts[Failed]+t.Counts[TimedOut]
	v := console.Totals{
		Runs: successes + failures, Failures: failures, Missed: t.Counts[Missed] + t.Counts[Late], Late: t.Counts[Late],
		MedianSeconds: toMilliseconds(t.median()), LongestSeconds: toMilliseconds(float64(t.Longest)),
	}
	// A late slot is left out, since its run is among the runs.
	if expected := v.Runs + t.Counts[Missed]; expected > 0 {
		v.SuccessRate = new(float64(successes) / float64(expected))
	}
	return v
}

// toMilliseconds rounds a time, but never to 0, which stands for none.
func toMilliseconds(seconds float64) float64 {
	if seconds <= 0 {
		return 0
	}
	return max(1, math.Round(seconds*1000)) / 1000
}

// days are a job's tallies, oldest first.
type days []tally

func (list days) find(day Day) (index int, found bool) {
	return slices.BinarySearchFunc(list, day, func(t tally, day Day) int { return cmp.Compare(t.Day, day) })
}

func (list days) with(e *entry) days {
	if e.Replaces != nil {
		if i, found := list.find(e.Replaces.day()); found {
			list[i].remove(e.Replaces)
		}
	}
	i, found := list.find(e.Run.day())
	if !found {
		list = slices.Insert(list, i, newTally(e.Run.day()))
	}
	list[i].add(&e.Run)
	return list
}

func (list days) pruned(since Day) days {
	i, _ := list.find(since)
	return list[i:]
}

func (list days) sum() console.Totals {
	all := newTally(0)
	for i := range list {
		all.merge(&list[i])
	}
	return all.view()
}
