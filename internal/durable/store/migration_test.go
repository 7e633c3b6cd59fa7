package store_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

type note struct {
	Words []string `cbor:"words"`
}

// version3 is what [state] becomes in two steps.
type version3 struct {
	notes store.Table[note]
	total store.Cell[int]
	blobs store.Blobs
}

func (s *version3) layout() store.Layout {
	return store.Layout{
		Version: 3, Steps: map[int]store.Step{1: fromVersion1, 2: fromVersion2},
		Parts: map[string]store.Part{"notes": &s.notes, "total": &s.total}, Blobs: &s.blobs,
	}
}

// fromVersion1 rewrites and renames the rows, and moves a blob.
func fromVersion1(m *store.Migration) error {
	err := store.RewriteRows(m, "rows", func(key string, old *row) (string, *note) {
		if old.Text == "" {
			return "", nil
		}
		return "note/" + key, &note{Words: strings.Fields(old.Text)}
	})
	if err != nil {
		return err
	}
	m.Rename("rows", "notes")
	m.Rename("absent", "notes")
	return moveBlob(m, "first", "second")
}

// fromVersion2 adds a part made from two others, drops one, and moves the blob again.
func fromVersion2(m *store.Migration) error {
	var notes store.Table[note]
	var counter, total store.Cell[int]
	if err := errors.Join(m.Read("notes", &notes), m.Read("counter", &counter)); err != nil {
		return err
	}
	total.Set(counter.Get() + notes.Len())
	m.Drop("counter")
	return errors.Join(m.Write("total", &total), moveBlob(m, "second", "third"))
}

func moveBlob(m *store.Migration, from, to string) error {
	values, err := m.ReadBlobs(from)
	if err != nil {
		return err
	}
	m.Blobs.Delete(from)
	m.Blobs.Put(to, append(values[0], '+'))
	return nil
}

// longWord spreads the journal over several chunks.
var longWord = strings.Repeat("x", 200<<10)

func storeOfVersion1(t *testing.T) *storetest.Host {
	host := storetest.NewHost()
	s := open(t, host)
	for _, put := range [][2]string{{"a", "replaced"}, {"a", "two words"}, {"b", longWord}, {"empty", ""}, {"deleted", "x"}} {
		require.NoError(t, s.put(put[0], put[1]))
	}
	require.NoError(t, s.Record(t.Context(), func() {
		s.rows.Delete("deleted")
		s.counter.Set(40)
		s.blobs.Put("first", []byte("body"))
	}))
	return host.Crash()
}

func openVersion3(t *testing.T, host *storetest.Host) (*version3, *store.Store) {
	s := &version3{}
	opened := storetest.Open(t, host, s.layout())
	assert.Equal(t, map[string]*note{"note/a": {[]string{"two", "words"}}, "note/b": {[]string{longWord}}}, maps.Collect(s.notes.All()))
	assert.Equal(t, 42, s.total.Get())
	blobs, err := opened.ReadBlobs(t.Context(), "first", "second", "third")
	require.NoError(t, err)
	assert.Equal(t, [][]byte{nil, nil, []byte("body++")}, blobs)
	return s, opened
}

func TestAMigrationOverSeveralVersionsIsOneBatchAndRunsOnce(t *testing.T) {
	host := storeOfVersion1(t)
	s, opened := openVersion3(t, host)
	assert.Equal(t, 1, host.Writes())
	assert.False(t, host.Holds("replaced"), "the old journal is gone")

	after := host.Crash()
	openVersion3(t, after)
	assert.Zero(t, after.Writes())

	require.NoError(t, opened.Record(t.Context(), func() { s.total.Set(43) }))
	var later version3
	storetest.Open(t, host.Crash(), later.layout())
	assert.Equal(t, 43, later.total.Get())
}

func TestAMigrationBeginsAtTheStoredVersion(t *testing.T) {
	host := storeOfVersion1(t)
	storetest.Open(t, host, store.Layout{
		Version: 2, Steps: map[int]store.Step{1: fromVersion1},
		Parts: map[string]store.Part{"notes": new(store.Table[note]), "counter": new(store.Cell[int])},
	})
	openVersion3(t, host.Crash())
}

func TestAFailedWriteOfAMigrationLeavesTheOldStoreOrTheNew(t *testing.T) {
	for _, applied := range []bool{false, true} {
		t.Run(fmt.Sprint("applied ", applied), func(t *testing.T) {
			host := storeOfVersion1(t)
			before := host.Contents()
			host.FailWrite(1, applied, errDiskFull)
			_, err := store.Open(t.Context(), host, storetest.Owner(host), new(version3).layout())
			require.ErrorIs(t, err, errDiskFull)
			assert.Equal(t, !applied, assert.ObjectsAreEqual(before, host.Contents()))
			openVersion3(t, host.Crash())
		})
	}
}

func TestAMigrationThatCannotFinishLeavesTheOldStore(t *testing.T) {
	for want, second := range map[string]store.Step{
		"migrate from version 2, which is left as it was: disk full": func(*store.Migration) error { return errDiskFull },
		"no migration from version 2":                                nil,
		`holds "counter", which this build does not know`:            func(*store.Migration) error { return nil },
		"total: cbor": func(m *store.Migration) error {
			m.Drop("counter")
			return m.Write("total", new(store.Cell[string]))
		},
		"two rows of notes would have the same key": func(m *store.Migration) error {
			return store.RewriteRows(m, "notes", func(_ string, n *note) (string, *note) { return "same", n })
		},
	} {
		t.Run(want, func(t *testing.T) {
			host, layout := storeOfVersion1(t), new(version3).layout()
			layout.Steps[2] = second
			if second == nil {
				delete(layout.Steps, 2)
			}
			_, err := store.Open(t.Context(), host, storetest.Owner(host), layout)
			require.ErrorContains(t, err, want)
			assert.Zero(t, host.Writes())
			assert.Equal(t, 40, open(t, host).counter.Get())
		})
	}
}

func TestAnEarlierBuildRefusesAMigratedStore(t *testing.T) {
	host := storeOfVersion1(t)
	openVersion3(t, host)
	_, err := store.Open(t.Context(), host, storetest.Owner(host), new(state).layout())
	require.ErrorContains(t, err, "has format 2.3 and this build reads 2.1")
	openVersion3(t, host)
}
