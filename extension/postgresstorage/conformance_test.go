//go:build unix

package postgresstorage

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// A backend starts an extension. Within one test, each start finds the same state.
type backend func(t *testing.T) storage.Extension

func TestConformance(t *testing.T) {
	t.Parallel()
	t.Run("file_storage", func(t *testing.T) {
		dirs := map[string]string{}
		conform(t, func(t *testing.T) storage.Extension {
			if dirs[t.Name()] == "" {
				dirs[t.Name()] = t.TempDir()
			}
			factory := filestorage.NewFactory()
			config := factory.CreateDefaultConfig().(*filestorage.Config)
			config.Directory = dirs[t.Name()]
			e, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
			require.NoError(t, err)
			require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
			return e.(storage.Extension)
		})
	})
	t.Run("postgres_storage", func(t *testing.T) {
		dsn := testbed.StartPostgres(t).NewDatabase()
		conform(t, func(t *testing.T) storage.Extension { return start(t, dsn, func(c *Config) { c.Name = t.Name() }) })
	})
	t.Run("postgres_storage behind PgBouncer", func(t *testing.T) {
		server := testbed.StartPostgres(t)
		dsn := server.StartPgBouncer(server.NewDatabase())
		conform(t, func(t *testing.T) storage.Extension { return start(t, dsn, func(c *Config) { c.Name = t.Name() }) })
	})
}

func conform(t *testing.T, start backend) {
	for name, test := range map[string]func(*testing.T, storage.Client){
		"a store behaves as a map":                behavesAsAMap,
		"any bytes are kept":                      keepsAnyBytes,
		"random batches apply in order":           appliesBatchesInOrder,
		"a batch with a bad operation is undone":  undoesABadBatch,
		"a reader never sees half of a batch":     showsWholeBatches,
		"a walk applies its operations last":      appliesAWalkLast,
		"SkipAll ends a walk and applies it":      appliesASkippedWalk,
		"a failed or cancelled walk applies none": undoesAFailedWalk,
		"a closed client refuses every call":      refusesWhenClosed,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t, start(t), "")) })
	}
	t.Run("stores are apart", func(t *testing.T) { keepsStoresApart(t, start(t)) })
	t.Run("a store has one client at a time", func(t *testing.T) { admitsOneClient(t, start(t)) })
	t.Run("state outlives a restart", func(t *testing.T) {
		first := start(t)
		c := open(t, first, "")
		set(t, c, "cursor", "41")
		require.NoError(t, c.Close(t.Context()))
		stop(t, first)

		c = open(t, start(t), "")
		assert.Equal(t, "41", string(get(t, c, "cursor")))
		set(t, c, "cursor", "42")
	})
}

func behavesAsAMap(t *testing.T, c storage.Client) {
	assert.Nil(t, get(t, c, "a"))
	assert.Nil(t, get(t, c, ""))
	require.NoError(t, c.Delete(t.Context(), "a"))
	require.NoError(t, c.Batch(t.Context()))
	assert.Empty(t, contents(t, c))

	set(t, c, "a", "1")
	set(t, c, "a", "2")
	assert.Equal(t, "2", string(get(t, c, "a")))
	require.NoError(t, c.Delete(t.Context(), "a"))
	assert.Nil(t, get(t, c, "a"))

	require.NoError(t, c.Set(t.Context(), "a", nil))
	assert.Equal(t, []byte{}, get(t, c, "a"), "an empty value is not a missing one")
}

func keepsAnyBytes(t *testing.T, c storage.Client) {
	noise := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	want := map[string]string{
		"\x00\xff":             "\x00",
		`it's "a" \key, {$1}`:  "NULL",
		"Key":                  "upper",
		"key":                  "lower",
		"key ":                 "space",
		string(noise[:maxKey]): string(noise),
	}
	for key, value := range want {
		set(t, c, key, value)
		assert.True(t, value == string(get(t, c, key)), "%.20q", key)
	}
	assert.True(t, assert.ObjectsAreEqual(want, contents(t, c)))
}

func appliesBatchesInOrder(t *testing.T, c storage.Client) {
	random, model := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for range 100 {
		ops, want := make([]*storage.Operation, random.IntN(12)), map[int][]byte{}
		for i := range ops {
			switch key := strconv.Itoa(random.IntN(5)); random.IntN(3) {
			case 0:
				model[key] = strconv.Itoa(random.Int())
				ops[i] = storage.SetOperation(key, []byte(model[key]))
			case 1:
				delete(model, key)
				ops[i] = storage.DeleteOperation(key)
			default:
				ops[i], want[i] = &storage.Operation{Type: storage.Get, Key: key, Value: []byte("stale")}, nil
				if value, ok := model[key]; ok {
					want[i] = []byte(value)
				}
			}
		}
		require.NoError(t, c.Batch(t.Context(), ops...))
		for i, value := range want {
			require.Equal(t, value, ops[i].Value)
			clear(ops[i].Value) // Each answer is the caller's own.
		}
		require.Equal(t, model, contents(t, c))
	}
}

func undoesABadBatch(t *testing.T, c storage.Client) {
	set(t, c, "kept", "1")
	for _, bad := range []*storage.Operation{
		storage.SetOperation("", nil),
		storage.SetOperation(strings.Repeat("k", maxKey+1), nil),
		{Key: "k", Type: 99},
	} {
		require.Error(t, c.Batch(t.Context(), storage.DeleteOperation("kept"), storage.SetOperation("new", nil), bad))
		assert.Equal(t, map[string]string{"kept": "1"}, contents(t, c))
	}
}

func showsWholeBatches(t *testing.T, c storage.Client) {
	var callers sync.WaitGroup
	for caller := range byte(8) {
		callers.Go(func() {
			for round := range byte(20) {
				a, b, value := storage.GetOperation("a"), storage.GetOperation("b"), []byte{caller, round}
				assert.NoError(t, c.Batch(t.Context(), a, storage.SetOperation("a", value), b, storage.SetOperation("b", value)))
				assert.Equal(t, a.Value, b.Value)
			}
		})
	}
	callers.Wait()
}

func appliesAWalkLast(t *testing.T, c storage.Client) {
	const entries = 2000
	var ops []*storage.Operation
	want := map[string]string{}
	for i := range entries {
		key := strconv.Itoa(i)
		ops, want["moved/"+key] = append(ops, storage.SetOperation(key, []byte(key))), key
	}
	require.NoError(t, c.Batch(t.Context(), ops...))

	visits, moved := 0, storage.GetOperation("moved/0")
	require.NoError(t, c.(storage.Walker).Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
		ops := []*storage.Operation{storage.DeleteOperation(key), storage.SetOperation("moved/"+key, bytes.Clone(value))}
		visits++
		if visits == entries {
			ops = append(ops, moved)
		}
		return ops, nil
	}))
	assert.Equal(t, entries, visits)
	assert.Equal(t, "0", string(moved.Value))
	assert.Equal(t, want, contents(t, c))
}

// deleteUntil fills a store with three entries, and walks it deleting them. The second visit returns end().
func deleteUntil(ctx context.Context, t *testing.T, c storage.Client, end func() error) error {
	for _, key := range []string{"a", "b", "c"} {
		set(t, c, key, key)
	}
	visits := 0
	return c.(storage.Walker).Walk(ctx, func(key string, _ []byte) (_ []*storage.Operation, err error) {
		visits++
		if visits == 2 {
			err = end()
		}
		return []*storage.Operation{storage.DeleteOperation(key)}, err
	})
}

func appliesASkippedWalk(t *testing.T, c storage.Client) {
	require.NoError(t, deleteUntil(t.Context(), t, c, func() error { return storage.SkipAll }))
	assert.Len(t, contents(t, c), 1)
}

func undoesAFailedWalk(t *testing.T, c storage.Client) {
	failure := errors.New("unreadable entry")
	require.ErrorIs(t, deleteUntil(t.Context(), t, c, func() error { return failure }), failure)
	assert.Len(t, contents(t, c), 3)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.ErrorIs(t, deleteUntil(ctx, t, c, func() error { cancel(); return nil }), context.Canceled)
	assert.Len(t, contents(t, c), 3)
}

func refusesWhenClosed(t *testing.T, c storage.Client) {
	require.NoError(t, c.Close(t.Context()))
	_, err := c.Get(t.Context(), "a")
	assert.Error(t, err)
	assert.Error(t, c.Set(t.Context(), "a", nil))
	assert.Error(t, c.(storage.Walker).Walk(t.Context(), nil))
}

func keepsStoresApart(t *testing.T, e storage.Extension) {
	set(t, open(t, e, ""), "a", "1")
	assert.Empty(t, contents(t, open(t, e, "named")))
	for id, kind := range map[component.ID]component.Kind{
		component.MustNewID("incident"):                  component.KindExporter,
		component.MustNewIDWithName("incident", "other"): component.KindProcessor,
	} {
		c, err := e.GetClient(t.Context(), kind, id, "")
		require.NoError(t, err)
		assert.Nil(t, get(t, c, "a"))
		require.NoError(t, c.Close(t.Context()))
	}
}

func admitsOneClient(t *testing.T, e storage.Extension) {
	first := open(t, e, "")
	set(t, first, "a", "1")
	_, err := e.GetClient(t.Context(), component.KindProcessor, component.MustNewID("incident"), "")
	require.Error(t, err)

	require.NoError(t, first.Close(t.Context()))
	second := open(t, e, "")
	set(t, second, "b", "2")
	assert.Len(t, contents(t, second), 2)
}
