package storetest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
)

// Owner returns an owner for tests of parts, which belong to no component.
func Owner(host component.Host) store.Owner {
	return store.Owner{
		Kind:   component.KindProcessor,
		ID:     component.MustNewID("test"),
		Health: health.NewReporter(host, zap.NewNop()),
	}
}

// Open opens the store of [Owner].
func Open(t testing.TB, host component.Host, layout store.Layout) *store.Store {
	t.Helper()
	state, err := store.Open(t.Context(), host, Owner(host), layout)
	require.NoError(t, err)
	return state
}
