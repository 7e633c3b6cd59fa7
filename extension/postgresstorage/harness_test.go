//go:build unix

package postgresstorage

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// instance is the extension of one collector, with its log and its exit status.
type instance struct {
	*postgresStorage
	t       *testing.T
	logs    *observer.ObservedLogs
	exited  chan int
	started chan error
}

// launch starts an instance and does not wait for it. Its lease outlasts any test, unless changed.
func launch(t *testing.T, dsn string, changes ...func(*Config)) *instance {
	t.Helper()
	config := &Config{DSN: configopaque.String(dsn), Name: "default", Lease: time.Hour, Timeout: testbed.Patience}
	for _, change := range changes {
		change(config)
	}
	core, logs := observer.New(zap.InfoLevel)
	set := extensiontest.NewNopSettings(NewFactory().Type())
	set.Logger = zap.New(core)
	i := &instance{t: t, logs: logs, exited: make(chan int, 1), started: make(chan error, 1)}
	var err error
	i.postgresStorage, err = newExtension(set, config, func(status int) { i.exited <- status })
	require.NoError(t, err)

	returned := make(chan struct{})
	go func() {
		defer close(returned)
		i.started <- i.Start(t.Context(), componenttest.NewNopHost())
	}()
	t.Cleanup(func() {
		<-returned
		stop(t, i)
	})
	return i
}

func start(t *testing.T, dsn string, changes ...func(*Config)) *instance {
	t.Helper()
	i := launch(t, dsn, changes...)
	require.NoError(t, receive(t, i.started))
	return i
}

func stop(t *testing.T, e extension.Extension) {
	t.Helper()
	require.NoError(t, e.Shutdown(context.Background()))
}

func (i *instance) logged(text string) bool { return i.logs.FilterMessageSnippet(text).Len() > 0 }

func (i *instance) waitForLog(text string) {
	i.t.Helper()
	testbed.Eventually(i.t, "the log has "+text, func() bool { return i.logged(text) })
}

func (i *instance) requireLoss(cause error) {
	i.t.Helper()
	require.Equal(i.t, 1, receive(i.t, i.exited))
	require.Equal(i.t, cause.Error(), i.logs.FilterMessageSnippet("Lost the lease").All()[0].ContextMap()["error"])
}

func receive[T any](t *testing.T, values <-chan T) T {
	t.Helper()
	testbed.Eventually(t, "a value is sent", func() bool { return len(values) > 0 })
	return <-values
}

// open opens a store of the processor `incident`.
func open(t *testing.T, e storage.Extension, name string) storage.Client {
	t.Helper()
	c, err := e.GetClient(t.Context(), component.KindProcessor, component.MustNewID("incident"), name)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close(context.Background())) })
	return c
}

func set(t *testing.T, c storage.Client, key, value string) {
	t.Helper()
	require.NoError(t, c.Set(t.Context(), key, []byte(value)))
}

func get(t *testing.T, c storage.Client, key string) []byte {
	t.Helper()
	value, err := c.Get(t.Context(), key)
	require.NoError(t, err)
	return value
}

func contents(t *testing.T, c storage.Client) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, c.(storage.Walker).Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
		require.NotContains(t, all, key)
		all[key] = string(value)
		return nil, nil
	}))
	return all
}

func execute(t *testing.T, dsn, sql string) {
	t.Helper()
	_, err := testbed.Connect(t, dsn).Exec(t.Context(), sql)
	require.NoError(t, err)
}

// blockWrites holds up every change to an entry that exists.
func blockWrites(t *testing.T, dsn string) (unblock func()) {
	t.Helper()
	conn := testbed.Connect(t, dsn)
	_, err := conn.Exec(t.Context(), `BEGIN; SELECT FROM jobwatch_entries FOR UPDATE`)
	require.NoError(t, err)
	return func() { require.NoError(t, conn.Close(t.Context())) }
}

func waitForBlocked(t *testing.T, dsn string, statements int) {
	t.Helper()
	conn := testbed.Connect(t, dsn)
	testbed.Eventually(t, "the statement waits for a lock", func() bool {
		var blocked int
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM pg_locks WHERE NOT granted`).Scan(&blocked))
		return blocked == statements
	})
}
