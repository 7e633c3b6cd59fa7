package runner

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

type note string

func (n note) Stream() string      { return string(n) }
func (note) CopyTo(plog.LogRecord) {}

type core struct {
	Idle

	ticked time.Time
	blind  time.Duration
}

func (c *core) Tick(now time.Time) { c.ticked = now }
func (c *core) Skip(gap clock.Gap) { c.blind += gap.Duration() }

func newRunner() *Runner {
	return New(Component{Kind: component.KindProcessor, ID: component.MustNewID("test"), Telemetry: componenttest.NewNopTelemetrySettings()})
}

func TestAFullQueueRefusesInputAndCountsAsDowntime(t *testing.T) {
	testbed.SkipIfShort(t)
	synctest.Test(t, func(t *testing.T) {
		var accepting atomic.Bool
		next, err := consumer.NewLogs(func(context.Context, plog.Logs) error {
			if accepting.Load() {
				return nil
			}
			return errors.New("full")
		})
		require.NoError(t, err)
		r, c, host := newRunner(), &core{}, storetest.NewHost()
		queue := pending.NewQueue[note]()
		require.NoError(t, r.Start(t.Context(), host, Plan{
			Queue: queue, Next: next, Layout: store.Layout{Parts: map[string]store.Part{}}, Core: c,
		}))
		defer func() { require.NoError(t, r.Shutdown(t.Context())) }()
		fill := func(time.Time) {
			for i := range pending.Limit {
				queue.Add(note(strconv.Itoa(i)))
			}
		}
		filled := time.Now()
		require.NoError(t, r.Accept(t.Context(), fill))

		time.Sleep(time.Minute)
		require.ErrorIs(t, r.Accept(t.Context(), fill), pending.ErrFull)
		r.View(func() { assert.False(t, c.ticked.After(filled)) })
		accepting.Store(true)
		time.Sleep(10 * time.Second)
		r.View(func() { assert.InDelta(t, 65, c.blind.Seconds(), 5) })
	})
}
