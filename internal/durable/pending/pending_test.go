package pending_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// fixture is a started queue, and the next component, which refuses a batch if it refuses any key.
type fixture struct {
	queue *pending.Queue[alert.Alert]
	state *store.Store
	logs  *observer.ObservedLogs

	mu       sync.Mutex
	refuses  func(key string) bool
	refusal  error
	accepted []string
	// offered has each key once, as a healthy exporter beside the refusing one would take it.
	offered []string
	calls   int
}

func refuseAll(string) bool  { return true }
func refuseNone(string) bool { return false }

func start(t *testing.T, host *storetest.Host, refuses func(string) bool) *fixture {
	f := &fixture{queue: pending.NewQueue[alert.Alert](), refuses: refuses, refusal: errors.New("refused")}
	f.state = storetest.Open(t, host, store.Layout{Parts: map[string]store.Part{"pending": f.queue}})
	next, err := consumer.NewLogs(f.consume)
	require.NoError(t, err)
	core, logs := observer.New(zap.ErrorLevel)
	f.logs = logs
	f.queue.Start(f.state, record.Origin{}, next, storetest.Owner(host).Health, zap.New(core))
	t.Cleanup(f.queue.Stop)
	synctest.Wait()
	return f
}

func (f *fixture) consume(_ context.Context, logs plog.Logs) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	var keys []string
	for r := range record.All(logs) {
		keys = append(keys, r.Text(record.UID))
	}
	for _, key := range keys {
		if len(f.offered) < 100 && !slices.Contains(f.offered, key) {
			f.offered = append(f.offered, key)
		}
	}
	if slices.ContainsFunc(keys, f.refuses) {
		return f.refusal
	}
	f.accepted = append(f.accepted, keys...)
	return nil
}

func (f *fixture) add(version int64, incidents ...string) error {
	return f.state.Update(context.Background(), func() error {
		for _, incident := range incidents {
			f.queue.Add(alert.Alert{IncidentKey: incident, Version: version})
		}
		return nil
	})
}

func (f *fixture) after(wait time.Duration) (accepted []string, calls int) {
	time.Sleep(wait)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.accepted, f.calls
}

func (f *fixture) recover() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refuses, f.calls = refuseNone, 0
}

func TestARefusedIncidentHoldsBackOnlyItsOwnLaterVersions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		f := start(t, host, func(key string) bool { return key == "bad:1" })
		require.NoError(t, f.add(1, "bad", "good"))
		require.NoError(t, f.add(2, "bad", "good"))
		accepted, _ := f.after(time.Second)
		assert.Equal(t, []string{"good:1", "good:2"}, accepted)
		assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())

		f.recover()
		accepted, _ = f.after(10 * time.Second)
		assert.Equal(t, []string{"good:1", "good:2", "bad:1", "bad:2"}, accepted)
		assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	})
}

func TestAnExporterThatRefusesKeepsNoLaterVersionFromTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, storetest.NewHost(), refuseAll)
		require.NoError(t, f.add(1, "a"))
		_, calls := f.after(time.Hour)
		assert.Less(t, calls, 500, "it backs off")
		require.NoError(t, f.add(2, "a"))
		f.after(0)
		assert.Equal(t, []string{"a:1", "a:2"}, f.offered)

		f.recover()
		accepted, _ := f.after(10 * time.Second)
		assert.Equal(t, []string{"a:1", "a:2"}, accepted)
	})
}

func TestARefusalIsGivenUpOnlyIfEveryPartOfItIsPermanent(t *testing.T) {
	forGood, forNow := consumererror.NewPermanent(errors.New("bad request")), errors.New("unavailable")
	for name, test := range map[string]struct {
		refusal           error
		lossless, givenUp bool
	}{
		"permanent":        {refusal: forGood, givenUp: true},
		"all permanent":    {refusal: errors.Join(forGood, fmt.Errorf("export: %w", forGood)), givenUp: true},
		"one retryable":    {refusal: fmt.Errorf("fan out: %w", errors.Join(forGood, forNow))},
		"an agent's queue": {refusal: forGood, lossless: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := storetest.NewHost()
				f := start(t, host, func(key string) bool { return key == "bad:1" })
				f.refusal = test.refusal
				if test.lossless {
					f.queue.NeverGiveUp()
				}
				require.NoError(t, f.add(1, "good", "bad"))
				accepted, calls := f.after(time.Minute)
				assert.Equal(t, []string{"good:1"}, accepted)
				assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())
				assert.Equal(t, test.givenUp, calls == 3)
				assert.Equal(t, test.givenUp, f.logs.FilterField(zap.String("incident", "bad")).Len() == 1)

				f.recover()
				require.NoError(t, f.add(2, "bad"))
				accepted, _ = f.after(time.Minute)
				assert.Equal(t, !test.givenUp, slices.Contains(accepted, "bad:1"))
				assert.Contains(t, accepted, "bad:2")
				assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
			})
		})
	}
}

func TestPendingMessagesKeepTheirOrderAcrossCrashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		for version := range int64(3) {
			require.NoError(t, start(t, host, refuseAll).add(version+1, "a"))
			host = host.Crash()
		}
		accepted, _ := start(t, host, refuseNone).after(0)
		assert.Equal(t, []string{"a:1", "a:2", "a:3"}, accepted)

		accepted, _ = start(t, host.Crash(), refuseNone).after(time.Minute)
		assert.Empty(t, accepted)
	})
}

func TestNothingIsEmittedBeforeItIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		f := start(t, host, refuseNone)
		host.Fail(errors.New("disk full"))
		require.Error(t, f.add(1, "a"))
		accepted, _ := f.after(time.Minute)
		assert.Empty(t, accepted)

		host.Fail(nil)
		accepted, _ = f.after(time.Second)
		assert.Equal(t, []string{"a:1"}, accepted)
	})
}

func TestABacklogIsProbedGentlyAndDrainsInBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, storetest.NewHost(), refuseAll)
		incidents := make([]string, 5000)
		for i := range incidents {
			incidents[i] = fmt.Sprint(i)
		}
		require.NoError(t, f.add(1, incidents...))
		_, calls := f.after(10 * time.Second)
		assert.Less(t, calls, 100)

		f.recover()
		accepted, calls := f.after(10 * time.Second)
		assert.Len(t, accepted, len(incidents))
		assert.Less(t, calls, 20)
	})
}

func TestTheQueueIsFullAtItsLimit(t *testing.T) {
	queue := pending.NewQueue[alert.Alert]()
	for range pending.Limit - 1 {
		queue.Add(alert.Alert{})
	}
	assert.False(t, queue.Full())
	queue.Add(alert.Alert{})
	assert.True(t, queue.Full())
}
