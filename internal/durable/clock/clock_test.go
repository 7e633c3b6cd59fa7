package clock

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func TestMoveKeepsOrderAndWaitsAndLeavesNoEventInTheFuture(t *testing.T) {
	gap := Gap{From: noon, To: noon.Add(-time.Hour)}
	assert.Zero(t, gap.Move(time.Time{}))
	var previous time.Time
	for offset := -2 * time.Hour; offset <= 2*time.Hour; offset += time.Minute {
		at := noon.Add(offset)
		moved := gap.Move(at)
		require.False(t, moved.Before(previous), offset)
		switch {
		case offset > 0:
			require.Equal(t, offset, moved.Sub(gap.To))
		case offset > -time.Hour:
			require.Equal(t, gap.To, moved)
		default:
			require.Equal(t, at, moved)
		}
		previous = moved
	}
}

func TestAwakeTimeCountsOnlyTheTimeBetweenGaps(t *testing.T) {
	steps := []struct {
		length, awake time.Duration
		gap           bool
	}{
		{time.Second, time.Second, false},
		{29 * time.Second, 29 * time.Second, false},
		{30 * time.Second, 0, true},
		{24 * time.Hour, 0, true},
		{-time.Millisecond, 0, false},
		{-time.Second, 0, true},
		{-24 * time.Hour, 0, true},
	}
	var c Clock
	c.Resume(noon)
	random, now, want := rand.New(rand.NewPCG(1, 2)), noon, c.Awake(noon)
	for range 1000 {
		step := steps[random.IntN(len(steps))]
		now, want = now.Add(step.length), want.Add(step.awake)
		_, found := c.Read(now)
		require.Equal(t, step.gap, found, step.length)
		require.Equal(t, want, c.Awake(now), step.length)
		require.WithinDuration(t, now, c.Wall(want), 0)
	}
}
