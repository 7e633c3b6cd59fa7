package seen

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestRecentIdsAgeOnlyWhileAwake(t *testing.T) {
	host, now := storetest.NewHost(), time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	// Each run lasts 25 minutes, and comes a month after the last.
	run := func(do func(*Recent)) {
		var c clock.Clock
		parts := map[string]store.Part{clock.Part: &c}
		recent := NewRecent(100, time.Hour, "ids", parts)
		require.NoError(t, storetest.Open(t, host, store.Layout{Parts: parts}).Record(t.Context(), func() {
			now = now.AddDate(0, 1, 0)
			c.Resume(now)
			for range 150 {
				now = now.Add(10 * time.Second)
				c.Read(now)
				recent.Age(c.Awake(now))
			}
			do(recent)
		}))
	}
	run(func(r *Recent) { r.Add(IDOf("a")) })
	for _, want := range []bool{true, true, true, false} {
		run(func(r *Recent) { assert.Equal(t, want, r.Has(IDOf("a"))) })
	}
}

func TestARotationForcedByTheLimitBeginsAGeneration(t *testing.T) {
	recent, start := NewRecent(10, time.Hour, "ids", map[string]store.Part{}), clock.Awake(1)
	recent.Age(start)
	for i := range 5 {
		recent.Add(IDOf(strconv.Itoa(i)))
	}
	recent.Age(start.Add(time.Hour))
	assert.Equal(t, 5, recent.Len())
	recent.Age(start.Add(2 * time.Hour))
	assert.Zero(t, recent.Len())
}
