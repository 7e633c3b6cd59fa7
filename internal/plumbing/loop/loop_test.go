package loop

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestStepsAtStartWhenDueAndWhenWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var steps []time.Duration
		l := New()
		l.Start(func(context.Context) time.Time {
			steps = append(steps, time.Since(start))
			if len(steps) == 1 {
				return start.Add(3 * time.Second)
			}
			return time.Time{}
		})
		time.Sleep(time.Hour)
		l.Wake()
		synctest.Wait()
		l.Stop()
		assert.Equal(t, []time.Duration{0, 3 * time.Second, time.Hour}, steps)
	})
}

func TestStopCancelsTheStepAndWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finished := false
		l := New()
		l.Stop() // Safe before Start.
		l.Start(func(ctx context.Context) time.Time {
			<-ctx.Done()
			time.Sleep(time.Second)
			finished = true
			return time.Now()
		})
		synctest.Wait()
		l.Stop()
		assert.True(t, finished)
	})
}
