package incidentprocessor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func TestAThresholdFiresOnExactlyTheNthRecordAcrossRestarts(t *testing.T) {
	for _, n := range []int{1, 2, 10, 300} {
		run(t, fmt.Sprintf("rules: [{threshold: {count: %d, window: 5m}}]", n), func(_ *testing.T, r *harness.Harness) {
			for i := range n - 1 {
				if r.Send(failure()); i == n/2 {
					r.Crash(time.Second)
				}
				r.After(500 * time.Millisecond)
			}
			r.Send(failure())
			r.Expect(firing + strconv.Itoa(n))
		})
	}
}

func TestAWindowSlidesOnEventTime(t *testing.T) {
	run(t, "rules: [{threshold: {count: 3, window: 1m}}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure().ago(200*time.Second), failure().ago(170*time.Second), failure().ago(139*time.Second))
		r.Expect()
		r.Send(failure().ago(110 * time.Second))
		assert.WithinDuration(t, time.Now().Add(-170*time.Second), r.Expect(firing + "3")[0].FirstSeen, 0)
	})
}

func TestABacklogOfOneFaultIsOneIncident(t *testing.T) {
	backlog := func(i int) line { return failure().ago(time.Duration(200-i) * 3 * time.Minute) }
	run(t, "rules: [{threshold: {count: 3}}]", func(_ *testing.T, r *harness.Harness) {
		r.Send(times(200, backlog)...)
		r.Expect(firing + "200")
	})
	run(t, "rules: [{threshold: {count: 3}}]", func(_ *testing.T, r *harness.Harness) {
		r.Send(failure().ago(-time.Second))
		for _, message := range slices.Backward(times(100, backlog)) {
			r.Send(message)
		}
		r.After(time.Hour, firing+"4", resolved+"101")
	})
}

func TestALongBatchCountsTheSameInAnyOrder(t *testing.T) {
	shuffle := func(batch []pending.Message) {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	}
	for _, reorder := range []func([]pending.Message){func([]pending.Message) {}, slices.Reverse[[]pending.Message], shuffle} {
		run(t, "rules: [{threshold: {count: 3, players: 2, window: 1m}}]", func(_ *testing.T, r *harness.Harness) {
			// The errors are too far apart, but for three after the first 500.
			batch := times(2000, func(i int) line { return failure(record.Player, "a").ago(time.Duration(2000-i) * 2 * time.Minute) })
			batch = slices.Insert(batch, 501, times(2, func(int) line { return failure(record.Player, "b").ago(1500*2*time.Minute - time.Second) })...)
			reorder(batch)
			r.Send(batch...)
			r.Expect(firing + "1502")
		})
	}
}

func TestATrickleBelowTheThresholdLetsAnIncidentResolve(t *testing.T) {
	run(t, "rules: [{threshold: {count: 5, window: 1m}}]", func(_ *testing.T, r *harness.Harness) {
		r.Send(failures(5)...)
		r.After(20*time.Minute, firing+"5")
		r.Send(failures(5)...)
		r.After(20 * time.Minute)
		r.Send(failure())
		r.After(10*time.Minute, resolved+"11")
	})
}

func TestOnePlayerInALoopPagesNobody(t *testing.T) {
	run(t, "rules: [{threshold: {count: 5, players: 2}}]", func(t *testing.T, r *harness.Harness) {
		for _, spelling := range []string{"76561197960287931", "STEAM_0:1:11101", "[U:1:22203]", "steam:1100001000056bb", ""} {
			r.Send(failures(100, record.Player, spelling)...)
			r.Crash(time.Second)
		}
		r.Expect()
		r.Send(failure(record.Player, "another"))
		assert.EqualValues(t, 2, r.Expect(firing + "501")[0].Affected)
		r.Send(times(20_000, func(i int) line { return failure(record.Player, strconv.Itoa(i)) })...)
		assert.InEpsilon(t, 20_000, r.After(time.Hour, resolved+"20501")[0].Affected, 0.15)
	})
}

func TestASustainedRateMustHoldThroughout(t *testing.T) {
	run(t, "rules: [{threshold: {count: 2, window: 1m, for: 5m}}]", func(_ *testing.T, r *harness.Harness) {
		steady := func(n int) {
			for range n {
				r.After(20 * time.Second)
				r.Send(failure())
			}
		}
		steady(14)
		r.After(time.Minute)
		steady(8)
		r.Crash(0)
		steady(8)
		r.Expect()
		r.After(20 * time.Second)
		r.Send(failure())
		r.Expect(firing + "17")
	})
}

func TestARatioNeedsItsVolume(t *testing.T) {
	run(t, "rules: [{threshold: {ratio: 0.1, min_total: 50, window: 5m}}]", func(t *testing.T, r *harness.Harness) {
		good := func(n int) []pending.Message {
			return times(n, func(int) line { return failure(record.ErrorType, "").good() })
		}
		r.Send(failures(40)...)
		r.After(6 * time.Minute)
		r.Send(slices.Concat(good(900), failures(99))...)
		r.Crash(time.Second)
		r.Expect()
		r.Send(failure(record.ErrorType, "Other"))
		r.Expect(firing + "100")
		for range 30 {
			r.After(59 * time.Second)
			r.Send(append(good(200), failure())...)
		}
		assert.Equal(t, alert.Resolved, r.After(6*time.Minute, resolved+"130")[0].Status)
	})
}

// The model knows nothing of slots, batches or storage: a job's incident opens if any window holds
// enough failures and players. Where all of them lie in one window, the incident counts them all.
func TestAnyOrderBatchingRepeatsAndRestartsAgreeWithANaiveModel(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 5))
		count, players, spread := 1+random.IntN(8), random.IntN(4), []int{60, 120}[seed%2]
		config := fmt.Sprintf("rules: [{threshold: {count: %d, players: %d, window: 1m}, repeat_interval: 0s}]", count, players)
		run(t, config, func(t *testing.T, r *harness.Harness) {
			byJob := map[string][]line{}
			var sends []pending.Message
			for range random.IntN(40) {
				job := fmt.Sprint("job-", random.IntN(4))
				l := failure(record.Job, job, record.Player, fmt.Sprint("p", random.IntN(5))).ago(time.Duration(random.IntN(spread)) * time.Second)
				byJob[job] = append(byJob[job], l)
				sends = append(sends, slices.Repeat([]pending.Message{l}, 1+random.IntN(3))...)
			}
			random.Shuffle(len(sends), func(i, j int) { sends[i], sends[j] = sends[j], sends[i] })
			for batch := range slices.Chunk(sends, 1+random.IntN(10)) {
				if r.Send(batch...); random.IntN(4) == 0 {
					r.Crash(time.Duration(random.IntN(600)) * time.Second)
				}
			}
			time.Sleep(45 * time.Minute)

			got := map[string][]alert.Alert{}
			for _, a := range r.Alerts() {
				got[a.Job] = append(got[a.Job], a)
			}
			for job, lines := range byJob {
				if !slices.ContainsFunc(lines, func(end line) bool {
					n, who := within(lines, end.at.Add(-time.Minute), end.at)
					return n >= count && who >= players
				}) {
					assert.Empty(t, got[job], "seed %d", seed)
					continue
				}
				require.Len(t, got[job], 2, "seed %d", seed)
				if n, who := within(lines, time.Time{}, time.Now()); spread == 60 {
					assert.Equal(t, []int64{int64(n), int64(who)}, []int64{got[job][1].Count, got[job][1].Affected}, "seed %d", seed)
				}
			}
		})
	}
}

func within(lines []line, from, to time.Time) (count, players int) {
	who := map[any]bool{}
	for _, l := range lines {
		if !l.at.Before(from) && !l.at.After(to) {
			count, who[l.attributes[record.Player]] = count+1, true
		}
	}
	return count, len(who)
}
