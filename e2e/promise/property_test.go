package promise

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first day")
	days      = flag.Uint64("days", 10, "how many days to play, each with the next seed")
)

func TestNoFailureGoesUntold(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*days; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			d := drawDay(seed)
			seen := play(t, d)
			report(t, d, seen, "each fault is told, or is held for a reason", untold(d, seen))
			report(t, d, seen, "one run opens one incident", doubled(d, seen))
			report(t, d, seen, "every firing gets its resolve", stranded(seen))
			if len(d.silences) > 0 {
				quiet := d.silences[0]
				report(t, d, seen, "a silence adds no message", addedBySilence(d, quiet, seen, play(t, d.without(quiet))))
			}
		})
	}
}

// report fails the test with the story of the first breach.
func report(t *testing.T, d *day, seen transcript, promise string, breaches []breach) {
	t.Helper()
	if len(breaches) == 0 {
		return
	}
	b := slices.MinFunc(breaches, func(a, b breach) int { return cmp.Compare(a.at, b.at) })
	t.Errorf("broken: %s (%d times)\n%s\n%s\nTo play it again: go test ./e2e/promise -run NoFailure -days 1 -seed %d",
		promise, len(breaches), b.what, story(d, seen, b), d.seed)
}

// A story has this many lines before its breach, and as many after.
const storyLines = 16

// story tells what concerns a breach: its job or fault, what held alerts, and what its destination got.
func story(d *day, seen transcript, b breach) string {
	var cast []string
	for _, j := range d.jobs {
		if j.name == b.job {
			cast = append(cast, fmt.Sprintf("%s: game %s, team %q, %s, schedule %q, sends ids %v, sends starts %v",
				j.name, j.game, j.team, j.severity, j.schedule, j.sendsIDs, j.sendsStart))
		}
	}
	steps := slices.DeleteFunc(d.steps(), func(s step) bool {
		concernsAll := s.job == "" && s.word == ""
		return s.story == "" || !concernsAll && (s.job != b.job || b.job == "" && s.word != b.word)
	})
	if o := b.outlet; o != nil {
		cast = append(cast, fmt.Sprintf("%s: {%s}", o.name, o.keys()))
		var keys []string
		for _, m := range seen.messages[o] {
			if slices.Contains(keys, m.IncidentKey) || strings.Contains(m.text, cmp.Or(b.job, b.word)) || b.word != "" && strings.Contains(m.text, b.word) {
				keys = append(keys, m.IncidentKey)
				steps = append(steps, step{at: timeOf(m), story: fmt.Sprint("    ", o.name, " gets ", m)})
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	middle, _ := slices.BinarySearchFunc(steps, b.at, func(s step, at time.Duration) int { return cmp.Compare(s.at, at) })
	for _, s := range steps[max(0, middle-storyLines):min(len(steps), middle+storyLines)] {
		cast = append(cast, clockOf(s.at)+"  "+s.story)
	}
	return strings.Join(cast, "\n")
}
