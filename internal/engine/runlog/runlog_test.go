package runlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// stored is a log in a store, and its [Runner].
type stored struct {
	*store.Store
	Archive
	t    testing.TB
	host *storetest.Host
}

func open(t testing.TB, host *storetest.Host) *stored {
	log := new(Log)
	s := &stored{t: t, host: host}
	s.Store = storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"runs": log}, Blobs: &log.Blobs})
	s.Archive = NewArchive(s, log)
	return s
}

func (s *stored) Update(ctx context.Context, change func(time.Time) error) error {
	return s.Store.Update(ctx, func() error { return change(noon) })
}

func (s *stored) add(job string, runs ...Run) {
	require.NoError(s.t, s.Record(s.t.Context(), func() {
		for _, r := range runs {
			s.log.Add(job, r)
		}
	}))
}

func TestEachRunCountsOnceWhereverFilingIsKilled(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), open(t, storetest.NewHost())
	jobs, want := make([]string, 3*jobsPerWrite), make([]int64, 3*jobsPerWrite)
	for i := range jobs {
		jobs[i] = fmt.Sprint("job-", i)
	}
	for round := range 30 {
		for range 200 {
			i := random.IntN(len(jobs))
			s.add(jobs[i], Run{At: noon.UnixMilli(), Output: strings.Repeat("x", 1000)}) // Enough to bring on snapshots.
			want[i]++
		}
		s.host.FailWrite(1+random.IntN(5), random.IntN(2) == 0, errors.New("killed"))
		_ = s.File(t.Context(), noon)
		s = open(t, s.host.Crash())
		totals, err := s.Totals(t.Context(), jobs, noon)
		require.NoError(t, err)
		for i := range jobs {
			require.Equal(t, want[i], totals[i].Runs, "round %d, %s", round, jobs[i])
		}
	}
}

func TestTheMedianIsWithinTwoPercentAndTheLongestIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var list days
		times := make([]float64, 1+random.IntN(40))
		for i := range times {
			times[i] = math.Round(math.Exp(12 * random.Float64()))
			list = list.with(&entry{Run: Run{At: noon.AddDate(0, 0, random.IntN(5)).UnixMilli(), Seconds: float32(times[i])}})
		}
		slices.Sort(times)
		require.InEpsilon(t, (times[(len(times)-1)/2]+times[len(times)/2])/2, list.sum().MedianSeconds, 0.02)
		require.InDelta(t, slices.Max(times), list.sum().LongestSeconds, 0)
	}
}

func TestBadRunsAndTheirOutputOutlastGoodOnes(t *testing.T) {
	s := open(t, storetest.NewHost())
	for i := range 500 {
		r := Run{At: noon.UnixMilli() + int64(i), Output: strings.Repeat("x", 1024)}
		if i < 15 {
			r.Outcome = Failed
		}
		s.add("job", r)
	}
	require.NoError(t, s.File(t.Context(), noon))
	h, err := s.History(t.Context(), "job", noon)
	require.NoError(t, err)
	var kept strings.Builder
	for _, r := range h.Runs {
		kept.WriteString(map[bool]string{false: r.Outcome[:1], true: "-"}[r.OutputDropped])
	}
	assert.Equal(t, strings.Repeat("f", 10)+strings.Repeat("-", 44)+"ssssss", kept.String())
	assert.EqualValues(t, 500, h.Totals.Runs)
}

func TestALogThatCannotBeFiledDropsOutputAndThenRuns(t *testing.T) {
	var l Log
	for l.Dropped == 0 {
		l.Add("job", Run{Host: strings.Repeat("h", 1<<20), Output: "kept"})
	}
	assert.Less(t, len(l.unfiled.data), sizeLimit+2<<20)
	assert.Equal(t, outputLimit>>20, strings.Count(string(l.unfiled.data), "kept"))
}

// BenchmarkTotals adds up the last week of 1,000 hourly jobs that have 90 days each.
func BenchmarkTotals(b *testing.B) {
	var f file[days]
	for hour := range 90 * 24 {
		f.List = f.List.with(&entry{Run: Run{At: noon.Add(-time.Duration(hour) * time.Hour).UnixMilli(), Seconds: float32(40 + hour%20)}})
	}
	blob := f.encode()
	for b.Loop() {
		for range 1000 {
			openFile[days](blob, nil, DayOf(noon)-7).List.sum()
		}
	}
	b.ReportMetric(float64(len(blob)), "bytes/job")
}
