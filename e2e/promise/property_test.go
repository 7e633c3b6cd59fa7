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
			report(t, d, seen, "what someone does to an incident is told, and so is the end of it", unheeded(d, seen))
			report(t, d, seen, "a broken job is told each day", unreminded(d, seen))
			report(t, d, seen, "what is held or known does not leave its source as news", leaked(d, seen))
			report(t, d, seen, "each alert reaches the destinations that take it", misrouted(d, seen))
			report(t, d, seen, "nobody gets what they should not", unwanted(d, seen))
			if len(d.silences) > 0 && !d.silences[0].recurs {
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
	cast := []string{fmt.Sprintf("%s, with the inhibitions %v and the recurring silences %v", d.date.Format(time.DateOnly), d.inhibitions, d.recurrences)}
	for _, j := range d.jobs {
		if j.name == b.job {
			cast = append(cast, fmt.Sprintf("%s: game %s, team %q, %s, schedule %q, sends ids %v, sends starts %v, fail_after %d, recover_after %d",
				j.name, j.game, j.team, j.severity, j.schedule, j.sendsIDs, j.sendsStart, j.failAfter, j.recoverAfter))
		}
	}
	steps := slices.DeleteFunc(d.steps(), func(s step) bool {
		concernsAll := s.job == "" && s.word == ""
		return s.story == "" || !concernsAll && (s.job != b.job || b.job == "" && s.word != b.word)
	})
	for _, done := range seen.deeds {
		if done.Job == b.job && (b.job != "" || done.sighting.word == b.word) {
			steps = append(steps, step{at: done.at, story: fmt.Sprint("someone asks for ", done.verb, " ", done.lasts, " of ", done.IncidentKey)})
		}
	}
	for _, o := range slices.Compact([]*outlet{witness, cmp.Or(b.outlet, witness)}) {
		if o != witness {
			cast = append(cast, fmt.Sprintf("%s: {%s}", o.name, o.keys()))
		}
		var keys []string
		for _, m := range seen.messages[o] {
			if slices.Contains(keys, m.IncidentKey) || strings.Contains(m.text, cmp.Or(b.job, b.word)) {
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
