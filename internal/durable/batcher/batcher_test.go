package batcher

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

var errFull = errors.New("the disk is full")

func start(t *testing.T, consume consumer.ConsumeLogsFunc) (*Batcher, *storetest.Host) {
	next, err := consumer.NewLogs(consume)
	require.NoError(t, err)
	b, err := New(receivertest.NewNopSettings(receivertest.NopType), record.Origin{}, next)
	require.NoError(t, err)
	host := storetest.NewHost()
	b.Start(health.NewReporter(host, zap.NewNop()))
	t.Cleanup(b.Stop)
	return b, host
}

func one(records record.Appender) { records.Append() }

func TestRecordsThatWaitShareABatchAndItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results, sizes := make(chan error), []int(nil)
		b, _ := start(t, func(_ context.Context, logs plog.Logs) error {
			sizes = append(sizes, logs.LogRecordCount())
			return <-results
		})
		var senders sync.WaitGroup
		send := func(want error) {
			senders.Go(func() { assert.Equal(t, want, b.Send(t.Context(), 0, one)) })
		}
		send(nil)
		synctest.Wait()
		for range 5 {
			send(errFull)
		}
		synctest.Wait()
		for range maxRecords - 5 {
			_, err := b.add(0, one)
			require.NoError(t, err)
		}
		send(errBusy)
		synctest.Wait()

		results <- nil
		results <- errFull
		senders.Wait()
		assert.Equal(t, []int{1, maxRecords}, sizes)
	})
}

func TestHealthRecoversThoughNoRecordFollowsARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, host := start(t, func(context.Context, plog.Logs) error { return errFull })
		for range 2 {
			require.ErrorIs(t, b.Send(t.Context(), 0, one), errFull)
			time.Sleep(failureLife - time.Second)
			assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())
		}
		time.Sleep(2 * time.Second)
		assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	})
}
