package store_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

var errDiskFull = errors.New("disk full")

type row struct {
	Text string
	At   time.Time
}

type state struct {
	*store.Store
	rows    store.Table[row]
	counter store.Cell[int]
	blobs   store.Blobs
}

func (s *state) layout() store.Layout {
	return store.Layout{Version: 1, Parts: map[string]store.Part{"rows": &s.rows, "counter": &s.counter}, Blobs: &s.blobs}
}

func open(t *testing.T, host component.Host) *state {
	s := &state{}
	s.Store = storetest.Open(t, host, s.layout())
	return s
}

func (s *state) put(key, text string) error {
	return s.Update(context.Background(), func() error {
		s.rows.Put(key, &row{Text: text})
		return nil
	})
}

func TestAnUpdateSurvivesACrashInOneBatch(t *testing.T) {
	host := storetest.NewHost()
	s := open(t, host)
	want := &row{Text: "not UTF-8: \x82\xff", At: time.Date(2027, 1, 2, 3, 4, 5, 123456789, time.UTC)}
	require.NoError(t, s.Update(t.Context(), func() error {
		s.rows.Put("a", want)
		s.counter.Set(7)
		s.blobs.Put("body", []byte("large"))
		return nil
	}))
	assert.Equal(t, 1, host.Writes())

	after := open(t, host.Crash())
	assert.Equal(t, want, after.rows.Get("a"))
	assert.Equal(t, 7, after.counter.Get())
	blobs, err := after.ReadBlobs(t.Context(), "body", "absent")
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("large"), nil}, blobs)
}

func TestAnUpdateThatChangesNothingWritesNothing(t *testing.T) {
	host := storetest.NewHost()
	require.NoError(t, open(t, host).Update(t.Context(), func() error { return nil }))
	assert.Zero(t, host.Writes())
}

func TestAFailedWriteIsReportedAndMadeGoodBeforeTheNextChange(t *testing.T) {
	host := storetest.NewHost()
	s := open(t, host)

	host.Fail(errDiskFull)
	require.ErrorIs(t, s.put("first", "x"), errDiskFull)
	require.ErrorIs(t, s.put("second", "x"), errDiskFull)
	assert.Nil(t, s.rows.Get("second"), "memory must not grow while storage fails")
	assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())

	host.Fail(nil)
	require.NoError(t, s.Update(t.Context(), func() error { return nil }))
	assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	assert.NotNil(t, open(t, host.Crash()).rows.Get("first"))
}

func TestRandomChangesFailuresAndCrashesKeepWhatWasAcknowledged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	host := storetest.NewHost()
	s := open(t, host)
	model := map[string]*row{}
	for i := range 3000 {
		key, next := fmt.Sprint(random.IntN(40)), &row{Text: strings.Repeat("x", random.IntN(8000))}
		if random.IntN(4) == 0 {
			next = nil
		}
		change := func() error {
			s.rows.Put(key, next)
			return nil
		}
		if random.IntN(10) == 0 {
			host.Fail(errDiskFull)
			require.Error(t, s.Update(t.Context(), change))
			host.Fail(nil)
		}
		require.NoError(t, s.Update(t.Context(), change))
		model[key] = next
		if next == nil {
			delete(model, key)
		}
		if i%500 == 499 {
			host = host.Crash()
			s = open(t, host)
			require.Equal(t, model, maps.Collect(s.rows.All()))
		}
	}

	size := 0
	for _, value := range host.Contents() {
		size += len(value)
	}
	assert.Less(t, size, 2<<20, "snapshots replace the 9 MB that were written")
}

// slowStorage takes a millisecond for each batch, as a sync does.
type slowStorage struct{ *storetest.Host }

type slowClient struct{ storage.Client }

func (s slowStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	client, err := s.Host.GetClient(ctx, kind, id, name)
	return slowClient{client}, err
}

func (c slowClient) Batch(ctx context.Context, ops ...*storage.Operation) error {
	time.Sleep(time.Millisecond)
	return c.Client.Batch(ctx, ops...)
}

func TestConcurrentUpdatesShareWritesAndReturnOnlyOnceStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		host.Extensions[storetest.ID] = slowStorage{host}
		s := open(t, host)
		var senders sync.WaitGroup
		for i := range 50 {
			senders.Go(func() {
				text := fmt.Sprintf("<%d>", i)
				assert.NoError(t, s.put(text, text))
				assert.True(t, host.Holds(text))
			})
		}
		senders.Wait()
		assert.Equal(t, 2, host.Writes())
	})
}

func TestAStoreThatCannotBeReadWholeIsRefused(t *testing.T) {
	const firstChunk = "journal/0000000000000000"
	tests := map[string]struct {
		key, value string
		want       string
	}{
		"newer journal": {"journal/head", `{"format":3,"version":1}`, "has format 3.1 and this build reads 2.1"},
		"newer layout":  {"journal/head", `{"format":1,"version":2}`, "has format 1.2 and this build reads 2.1"},
		"broken head":   {"journal/head", `{"form`, "corrupt"},
		"lost chunk":    {"journal/head", `{"format":1,"version":1,"next":2}`, "journal/0000000000000001 is missing"},
		"short chunk":   {firstChunk, "abc", "checksum"},
		"changed chunk": {firstChunk, "\x02\x00\x00\x00crc?ab", "checksum"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			host := storetest.NewHost()
			require.NoError(t, open(t, host).put("a", "x"))
			owner := storetest.Owner(host)
			client, err := host.GetClient(t.Context(), owner.Kind, owner.ID, "")
			require.NoError(t, err)
			require.NoError(t, client.Set(t.Context(), test.key, []byte(test.value)))

			_, err = store.Open(t.Context(), host, owner, new(state).layout())
			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestAPartFromALaterBuildIsRefused(t *testing.T) {
	host := storetest.NewHost()
	require.NoError(t, open(t, host).put("a", "x"))
	_, err := store.Open(t.Context(), host, storetest.Owner(host), store.Layout{Version: 1})
	assert.ErrorContains(t, err, `holds "rows", which this build does not know`)
}

func TestChoosingTheStorageExtension(t *testing.T) {
	second, absent := component.MustNewID("second"), component.MustNewID("absent")
	two := storetest.NewHost()
	two.Extensions[second] = storetest.NewHost()
	openOn := func(host component.Host, id *component.ID) error {
		owner := storetest.Owner(host)
		owner.Storage = id
		_, err := store.Open(t.Context(), host, owner, store.Layout{})
		return err
	}

	assert.ErrorContains(t, openOn(componenttest.NewNopHost(), nil), "file_storage: {directory: /var/lib/jobwatch")
	assert.ErrorContains(t, openOn(two, nil), "(second, test_storage); choose one by adding this line to the component:\n\n  storage: second")
	assert.ErrorContains(t, openOn(two, &absent), `"absent" is not a running storage extension; service::extensions has second, test_storage`)
	assert.NoError(t, openOn(two, &second))
}

type unopenable struct {
	*storetest.Host
	err error
}

func (u unopenable) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return nil, u.err
}

func TestOnlyALockedStoreIsBlamedOnAnotherCollector(t *testing.T) {
	for cause, want := range map[error]string{
		bolterrors.ErrTimeout: "lock the store (is another collector using it?): timeout",
		fs.ErrPermission:      "open the store: permission denied",
	} {
		host := storetest.NewHost()
		host.Extensions[storetest.ID] = unopenable{host, cause}
		_, err := store.Open(t.Context(), host, storetest.Owner(host), store.Layout{})
		assert.EqualError(t, err, want)
	}
}

func TestAClosedStoreRefusesUpdates(t *testing.T) {
	s := open(t, storetest.NewHost())
	require.NoError(t, s.Close(t.Context()))
	require.NoError(t, s.Close(t.Context()))
	assert.ErrorContains(t, s.put("a", "x"), "closed")
}

func TestAYearThatCannotBeReadBackLosesOnlyThatTime(t *testing.T) {
	host := storetest.NewHost()
	s := open(t, host)
	require.NoError(t, s.Record(t.Context(), func() {
		for _, year := range []int{-1, 10000, 2027} {
			s.rows.Put(fmt.Sprint(year), &row{At: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), Text: "kept"})
		}
	}))
	after := open(t, host.Crash())
	require.NoError(t, after.Unreadable())
	assert.Equal(t, &row{Text: "kept"}, after.rows.Get("-1"))
	assert.Equal(t, &row{Text: "kept"}, after.rows.Get("10000"))
	assert.Equal(t, 2027, after.rows.Get("2027").At.Year())
}

func TestAnUnreadableRowIsSetAsideOnceAndTheOthersAreKept(t *testing.T) {
	host := storetest.NewHost()
	var rows store.Table[any]
	var counter store.Cell[string]
	writer := storetest.Open(t, host, store.Layout{Version: 1, Parts: map[string]store.Part{"rows": &rows, "counter": &counter}})
	require.NoError(t, writer.Record(t.Context(), func() {
		for i := range 20 {
			rows.Put(fmt.Sprint(i), new(any(row{Text: "good"})))
		}
		rows.Put("odd", new(any("not a row")))
		counter.Set("not a number")
	}))

	host = host.Crash()
	s := open(t, host)
	assert.ErrorContains(t, s.Unreadable(), "rows: cbor")
	assert.ErrorContains(t, s.Unreadable(), "counter: cbor")
	assert.Equal(t, 20, s.rows.Len())
	assert.True(t, host.Holds("not a row"))
	assert.NoError(t, open(t, host.Crash()).Unreadable())
}
