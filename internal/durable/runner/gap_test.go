package runner

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// timer is a running core with one stored deadline.
type timer struct {
	*Runner

	deadline store.Cell[time.Time]
	gaps     []clock.Gap
	rangAt   time.Time
}

func (c *timer) Resume(gap clock.Gap) { c.gaps = append(c.gaps, gap) }
func (c *timer) Skip(gap clock.Gap)   { c.gaps = append(c.gaps, gap) }
func (c *timer) Next() time.Time      { return c.deadline.Get() }

func (c *timer) Tick(now time.Time) {
	if due := c.Next(); !due.IsZero() && !now.Before(due) {
		c.rangAt = now
		c.deadline.Set(time.Time{})
	}
}

func startTimer(t *testing.T, host *storetest.Host) *timer {
	c := &timer{Runner: newRunner()}
	layout := store.Layout{Parts: map[string]store.Part{"deadline": &c.deadline}}
	require.NoError(t, c.Start(t.Context(), host, Plan{Layout: layout, Core: c, TimesDowntime: true}))
	t.Cleanup(func() { assert.NoError(t, c.Shutdown(context.Background())) })
	synctest.Wait()
	return c
}

func (c *timer) set(t *testing.T, wait time.Duration) {
	require.NoError(t, c.Accept(t.Context(), func(now time.Time) { c.deadline.Set(now.Add(wait)) }))
}

func (c *timer) expectGap(t *testing.T, cause clock.Cause, length, within time.Duration) {
	t.Helper()
	synctest.Wait()
	var gaps []clock.Gap
	c.View(func() { gaps = c.gaps })
	latest := gaps[len(gaps)-1]
	assert.Equal(t, cause, latest.Cause)
	assert.InDelta(t, length.Seconds(), latest.Duration().Seconds(), within.Seconds())
}

func (c *timer) expectRingAfter(t *testing.T, wait time.Duration) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	c.View(func() { assert.WithinDuration(t, time.Now(), c.rangAt, 0) })
}

func TestAStopAndACrashAreMeasuredAndHandledOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		first := startTimer(t, host)
		time.Sleep(time.Hour + 3*time.Second)
		first.expectGap(t, clock.Stop, 0, 0)
		crashed := host.Crash()
		require.NoError(t, first.Shutdown(t.Context()))

		time.Sleep(time.Hour)
		startTimer(t, host).expectGap(t, clock.Stop, time.Hour, 0)
		startTimer(t, crashed).expectGap(t, clock.Crash, time.Hour, markPrecisely)
		startTimer(t, host.Crash()).expectGap(t, clock.Crash, 0, 0)
	})
}

func TestFailingStorageIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		c := startTimer(t, host)
		host.Fail(errors.New("disk full"))
		time.Sleep(time.Hour)
		host.Fail(nil)
		time.Sleep(time.Second)
		c.expectGap(t, clock.Stall, time.Hour, markPrecisely)
	})
}

func TestADeadlineKeepsItsWaitWhenTheClockIsSetBackBetweenRuns(t *testing.T) {
	host := storetest.NewHost()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(24 * time.Hour)
		startTimer(t, host).set(t, 61*time.Second)
	})
	synctest.Test(t, func(t *testing.T) { // Each bubble's clock starts at the same time.
		c := startTimer(t, host)
		c.expectGap(t, clock.Stop, -24*time.Hour, 0)
		c.expectRingAfter(t, 61*time.Second)
		startTimer(t, host.Crash()).expectGap(t, clock.Crash, 0, 0)
	})
}

func TestADeadlineKeepsItsWaitWhenTheClockIsSetBackInARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startTimer(t, storetest.NewHost())
		// A bubble's clock cannot go back, so the last reading is put an hour ahead of it.
		require.NoError(t, c.Update(t.Context(), func(now time.Time) error {
			c.Clock.Read(now.Add(time.Hour))
			c.deadline.Set(now.Add(time.Hour + time.Second))
			return nil
		}))
		require.NoError(t, c.Record(t.Context(), func(time.Time) {}))
		c.expectGap(t, clock.Stall, -time.Hour, 0)
		c.expectRingAfter(t, time.Second)
	})
}

func TestAnEarlierDeadlineWakesTheRunner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startTimer(t, storetest.NewHost())
		c.set(t, time.Millisecond)
		c.expectRingAfter(t, time.Millisecond)
	})
}

func TestAPlanNeedsNeitherPartsNorAQueue(t *testing.T) {
	r := newRunner()
	require.NoError(t, r.Start(t.Context(), storetest.NewHost(), Plan{Core: Idle{}}))
	assert.NoError(t, r.Drain(t.Context(), time.Hour, func(time.Time) {}))
	assert.NoError(t, r.Shutdown(t.Context()))
}

func TestWhatIsRecordedWhileStorageFailsHidesNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		c := startTimer(t, host)
		host.Fail(errors.New("disk full"))
		for range 60 {
			time.Sleep(10 * time.Second)
			_ = c.Record(t.Context(), func(time.Time) {})
		}
		host.Fail(nil)
		time.Sleep(time.Second)
		c.expectGap(t, clock.Stall, 10*time.Minute, markPrecisely)
	})
}
