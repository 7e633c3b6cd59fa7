// Package harness runs a component that takes records and emits alerts, inside a synctest bubble, on
// storage that can crash and under a console that can silence.
package harness

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// Component is a logs processor or connector.
type Component interface {
	component.Component
	consumer.Logs
}

// Harness is the component's surroundings.
type Harness struct {
	component.StartFunc
	component.ShutdownFunc

	T *testing.T
	// Config is the YAML of the next start.
	Config    string
	Host      *storetest.Host
	Component Component
	// AllowRepeats lets an alert be emitted again, as it is when a crash follows its emission.
	AllowRepeats bool

	create    func(yaml string, next consumer.Logs) Component
	startedOn *storetest.Host

	mu     sync.Mutex
	next   func(plog.Logs) error
	alerts []alert.Alert
	read   int
	// history has the alerts that the test has read.
	history history

	silences   atomic.Value
	pauses     console.Pauses
	tolerances console.Tolerances
}

// Start starts a component on empty storage, and stops it when the test ends.
func Start(t *testing.T, config string, create func(yaml string, next consumer.Logs) Component) *Harness {
	h := &Harness{T: t, Config: config, Host: storetest.NewHost(), create: create, history: newHistory(false)}
	h.start()
	t.Cleanup(h.Stop)
	return h
}

func (h *Harness) start() {
	next, err := consumer.NewLogs(h.take)
	require.NoError(h.T, err)
	h.Host.Extensions[component.MustNewID("console")] = h
	h.startedOn = h.Host
	h.Component = h.create(h.Config, next)
	require.NoError(h.T, h.Component.Start(h.T.Context(), h.Host))
	h.pauses.Complete()
	synctest.Wait()
}

// Stop shuts the component down.
func (h *Harness) Stop() { require.NoError(h.T, h.Component.Shutdown(context.Background())) }

// Restart stops the component cleanly, and starts it after the downtime.
func (h *Harness) Restart(downtime time.Duration) {
	h.Stop()
	if h.Host != h.startedOn {
		h.history = newHistory(true) // The test has swapped the store.
	}
	time.Sleep(downtime)
	h.start()
}

// Crash kills the component, and starts it after the downtime.
func (h *Harness) Crash(downtime time.Duration) {
	synctest.Wait()
	after, next := h.Host.Crash(), h.SetNext(func(plog.Logs) error { return context.Canceled })
	h.Host.Fail(context.Canceled)
	_ = h.Component.Shutdown(context.Background()) // Nothing that a killed process does takes effect.
	h.Host = after
	h.SetNext(next)
	time.Sleep(downtime)
	h.start()
}

// SetNext has a function answer for the next component, and returns the former one. Nil accepts all.
func (h *Harness) SetNext(next func(plog.Logs) error) (former func(plog.Logs) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	former, h.next = h.next, next
	return former
}

func (h *Harness) take(_ context.Context, logs plog.Logs) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.next != nil {
		if err := h.next(logs); err != nil {
			return err
		}
	}
	for rec := range record.All(logs) {
		if alert.Is(rec) {
			a, err := alert.FromRecord(rec)
			assert.NoError(h.T, err)
			h.alerts = append(h.alerts, a)
		}
	}
	return nil
}

// Send gives the component one batch, and waits until it has done all that it can.
func (h *Harness) Send(messages ...pending.Message) {
	h.T.Helper()
	require.NoError(h.T, h.Component.ConsumeLogs(h.T.Context(), Batch(messages...)))
	synctest.Wait()
}

// Batch makes a record of each message.
func Batch(messages ...pending.Message) plog.Logs {
	logs, records := record.NewBatch()
	for _, message := range messages {
		message.CopyTo(records.AppendEmpty())
	}
	return logs
}

// Alerts returns those accepted since the last call. It fails the test unless each incident begins
// with a firing alert of version 1, goes up one version at a time, and ends when it resolves.
func (h *Harness) Alerts() []alert.Alert {
	h.T.Helper()
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	fresh := slices.Clip(h.alerts[h.read:])
	h.read = len(h.alerts)
	for _, a := range fresh {
		assert.NoError(h.T, h.history.add(a, h.AllowRepeats))
	}
	return fresh
}

// Expect checks the alerts since the last call, each written "type status count", and returns them.
// Those of one incident must be listed in the order of their arrival.
func (h *Harness) Expect(want ...string) []alert.Alert {
	h.T.Helper()
	alerts := h.Alerts()
	require.NoError(h.T, match(want, alerts), "at %v: %+v", time.Now(), alerts)
	return alerts
}

// After is [Harness.Expect] once some time has passed.
func (h *Harness) After(wait time.Duration, want ...string) []alert.Alert {
	h.T.Helper()
	time.Sleep(wait)
	return h.Expect(want...)
}

// Silence silences a job from now on.
func (h *Harness) Silence(job string, length time.Duration) {
	h.SilenceWhere("job", job, length)
}

// SilenceWhere silences, from now on, the alerts with that value in a field.
func (h *Harness) SilenceWhere(field, value string, length time.Duration) {
	h.silences.Store(silence.NewList(silence.Silence{Match: matcher.Of(map[string]string{field: value}), Start: time.Now(), End: time.Now().Add(length)}))
}

// Attach implements [console.Console].
func (*Harness) Attach(any) func() { return func() {} }

// Pauses implements [console.Console].
func (h *Harness) Pauses() *console.Pauses { return &h.pauses }

// Tolerances implements [console.Console].
func (h *Harness) Tolerances() *console.Tolerances { return &h.tolerances }

// Silences implements [console.Console].
func (h *Harness) Silences(from, to time.Time) silence.List {
	list, _ := h.silences.Load().(silence.List)
	return list.Between(from, to)
}
