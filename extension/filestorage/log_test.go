//go:build linux || darwin

package filestorage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/wal"
)

// getBusy writes until a log would be in use, and leaves no key.
func (h *harness) getBusy(t *testing.T) {
	for range 50 {
		require.NoError(t, h.Delete(t.Context(), "absent"))
	}
}

// startLogging has "a" in its file, and "b" only in its log. Nothing looks at it between calls.
func startLogging(t *testing.T, dir string) *harness {
	h := start(t, dir)
	h.owner.checks.Stop()
	h.put(t, "a")
	h.getBusy(t)
	h.put(t, "b")
	require.FileExists(t, wal.Path(h.path))
	return h
}

// losses returns what the extension has to tell.
func (h *harness) losses() (all string) {
	h.owner.checks.Stop()
	h.owner.reportLosses()
	for len(h.told) > 0 {
		all += <-h.told
	}
	return all
}

func contents(t *testing.T, store storage.Walker) map[string]string {
	all := map[string]string{}
	require.NoError(t, store.Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
		all[key] = string(value)
		return nil, nil
	}))
	return all
}

// stockContents opens the file as an earlier release would.
func (h *harness) stockContents(t *testing.T) map[string]string {
	stock, err := h.openStock(t.Context())
	require.NoError(t, err)
	defer stock.Close(t.Context())
	return contents(t, stock.(storage.Walker))
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// A faultyStock fails some of its writes, before or after making them.
type faultyStock struct {
	storage.Client
	storage.Walker
	fail func() (before, after bool)
}

var errDisk = errors.New("input/output error")

func (s faultyStock) Batch(ctx context.Context, ops ...*storage.Operation) error {
	if ops[0].Type == storage.Get && ops[len(ops)-1].Key == "" {
		return s.Client.Batch(ctx, ops...)
	}
	before, after := s.fail()
	if before {
		return errDisk
	}
	err := s.Client.Batch(ctx, ops...)
	if after {
		return errDisk
	}
	return err
}

func (h *harness) failWrites(fail func() (before, after bool)) {
	h.db.stock = faultyStock{h.db.stock, h.db.stock.(storage.Walker), fail}
}

func TestRandomBatchesAndKillsMatchAMap(t *testing.T) {
	dir, random, model := t.TempDir(), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for range 8 {
		h := start(t, dir)
		require.True(t, maps.Equal(model, contents(t, h)))
		require.Empty(t, h.losses())
		for range 20 + random.IntN(150) {
			var ops, want []*storage.Operation
			for range 1 + random.IntN(6) {
				key := fmt.Sprint(random.IntN(20))
				op := []*storage.Operation{storage.GetOperation(key), storage.DeleteOperation(key), storage.SetOperation(key, nil)}[random.IntN(3)]
				switch op.Type {
				case storage.Set:
					model[key] = strings.Repeat(fmt.Sprint(random.IntN(10)), 1+random.IntN(100_000))
					op.Value = []byte(model[key])
				case storage.Delete:
					delete(model, key)
				case storage.Get:
				}
				ops, want = append(ops, op), append(want, storage.SetOperation(key, []byte(model[key])))
			}
			require.NoError(t, h.Batch(t.Context(), ops...))
			for i, op := range ops {
				require.True(t, bytes.Equal(want[i].Value, op.Value))
				require.Equal(t, len(want[i].Value) == 0, op.Value == nil)
				clear(op.Value) // It is the caller's again.
			}
		}
		h.kill()
	}
}

func TestATornBatchIsLostWholeAndAlone(t *testing.T) {
	dir := t.TempDir()
	h := startLogging(t, dir)
	before := len(readFile(t, wal.Path(h.path)))
	require.NoError(t, h.Batch(t.Context(), storage.DeleteOperation("a"), storage.SetOperation("c", nil)))
	h.kill()
	file, log := readFile(t, h.path), readFile(t, wal.Path(h.path))
	keysWith := func(log []byte) []string {
		require.NoError(t, os.WriteFile(h.path, file, 0o600))
		require.NoError(t, os.WriteFile(wal.Path(h.path), log, 0o600))
		next := start(t, dir)
		defer next.kill()
		return next.keys(t)
	}
	assert.Equal(t, []string{"b", "c"}, keysWith(log))
	for at := before; at < len(log); at++ {
		assert.Equal(t, []string{"a", "b"}, keysWith(log[:at]))
		damaged := bytes.Clone(log)
		damaged[at] ^= 0x80
		assert.Equal(t, []string{"a", "b"}, keysWith(damaged))
	}
}

func TestRecordsOfAnEarlierRoundAreNotReplayed(t *testing.T) {
	dir := t.TempDir()
	h := startLogging(t, dir)
	// Records of one size put a whole stale one just after the last.
	value := make([]byte, 300<<10)
	for n := range byte(16) {
		value[0] = n
		require.NoError(t, h.Set(t.Context(), "b", value))
	}
	h.kill()
	assert.Less(t, len(readFile(t, wal.Path(h.path))), 8*len(value), "the log is bounded")
	got, err := start(t, dir).Get(t.Context(), "b")
	require.NoError(t, err)
	assert.EqualValues(t, 15, got[0])
}

func TestAFailedCheckpointLosesNothing(t *testing.T) {
	for _, applied := range []bool{false, true} {
		for _, carriesOn := range []bool{false, true} {
			t.Run(fmt.Sprint("applied ", applied, ", carries on ", carriesOn), func(t *testing.T) {
				dir, failing, want := t.TempDir(), true, []string{"a", "b", "c"}
				h := startLogging(t, dir)
				h.failWrites(func() (bool, bool) { return failing && !applied, failing && applied })
				large := make([]byte, 1<<20)
				require.NoError(t, h.Set(t.Context(), "c", large))
				require.ErrorIs(t, h.Set(t.Context(), "refused", large), errDisk)
				require.ErrorIs(t, h.Set(t.Context(), "refused", nil), errDisk)
				require.ErrorIs(t, h.check(t.Context()), errDisk)
				got, err := h.Get(t.Context(), "b")
				require.NoError(t, err)
				assert.Equal(t, "b", string(got))
				if carriesOn {
					failing, want = false, append(want, "d")
					h.put(t, "d")
				}
				h.kill()
				h = start(t, dir)
				assert.Equal(t, want, h.keys(t))
				assert.Empty(t, h.losses())
			})
		}
	}
}

func TestAQuietOrClosedStoreIsContribsFileAlone(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *harness){
		"quiet":  func(_ *testing.T, h *harness) { h.after(2 * checkPeriod); h.kill() },
		"closed": func(t *testing.T, h *harness) { require.NoError(t, h.Close(t.Context())) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := start(t, t.TempDir())
				h.getBusy(t)
				h.put(t, "a")
				require.FileExists(t, wal.Path(h.path))
				end(t, h)
				assert.NoFileExists(t, wal.Path(h.path))
				assert.Equal(t, map[string]string{"a": "a"}, h.stockContents(t))
			})
		})
	}
}

func TestALogIsReplayedOnlyIntoTheFileThatItContinues(t *testing.T) {
	other := startLogging(t, t.TempDir())
	other.put(t, "other")
	other.kill()
	for name, test := range map[string]struct {
		change func(t *testing.T, h *harness) error
		keys   []string
		tells  bool
	}{
		"file moved aside": {change: func(_ *testing.T, h *harness) error { return os.Rename(h.path, h.path+".old") }},
		"another file with as many writes": {keys: []string{"a"}, change: func(t *testing.T, h *harness) error {
			return os.WriteFile(h.path, readFile(t, other.path), 0o600)
		}},
		"backup restored": {keys: []string{"old"}, change: func(t *testing.T, h *harness) error {
			backup := start(t, t.TempDir())
			backup.put(t, "old")
			return os.WriteFile(h.path, readFile(t, backup.path), 0o600)
		}},
		"log deleted": {keys: []string{"a"}, tells: true, change: func(_ *testing.T, h *harness) error { return os.Remove(wal.Path(h.path)) }},
		"earlier release run": {keys: []string{"a"}, tells: true, change: func(t *testing.T, h *harness) error {
			h.stockContents(t)
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			h := startLogging(t, dir)
			h.kill()
			require.NoError(t, test.change(t, h))
			h = start(t, dir)
			assert.Equal(t, test.keys, h.keys(t))
			assert.Equal(t, test.tells, strings.Contains(h.losses(), "its last writes may be lost"))
			assert.NoFileExists(t, wal.Path(h.path))
		})
	}
}

func TestAFileTakenFromABusyStoreLosesNothing(t *testing.T) {
	overwrite := func(path string) error { return os.WriteFile(path, make([]byte, 4096), 0o600) }
	losses := map[string]func(path string) error{"log overwritten": func(path string) error { return overwrite(wal.Path(path)) }}
	for name, lose := range waysToLose {
		losses[name] = lose
		losses["log "+name] = func(path string) error { return lose(wal.Path(path)) }
	}
	for name, lose := range losses {
		for next, notice := range map[string]func(*harness) error{
			"written": func(h *harness) error { return h.Delete(t.Context(), "absent") },
			"idle":    func(h *harness) error { return h.check(t.Context()) },
		} {
			t.Run(name+" and then "+next, func(t *testing.T) {
				dir := t.TempDir()
				h := startLogging(t, dir)
				require.NoError(t, lose(h.path))
				require.NoError(t, notice(h))
				assert.Contains(t, h.losses(), "written again")
				h.kill()
				assert.Equal(t, []string{"a", "b"}, start(t, dir).keys(t))
			})
		}
	}
}

func TestOverwritingABusyStoreEndsTheProcess(t *testing.T) {
	backup, dir := start(t, t.TempDir()), t.TempDir()
	backup.put(t, "old")
	h := startLogging(t, dir)
	require.NoError(t, os.WriteFile(h.path, readFile(t, backup.path), 0o600))
	require.ErrorContains(t, h.Set(t.Context(), "c", nil), "overwritten")
	assert.Equal(t, 1, h.exits)
	h.kill()
	assert.Equal(t, []string{"old"}, start(t, dir).keys(t))
}

func TestASecondCollectorLeavesTheLogAlone(t *testing.T) {
	dir := t.TempDir()
	h := startLogging(t, dir)
	config := *h.owner.config
	config.Timeout = 1
	second, err := newExtension(t.Context(), extensiontest.NewNopSettings(NewFactory().Type()), &config, nil)
	require.NoError(t, err)
	_, err = second.GetClient(t.Context(), component.KindProcessor, testID, "")
	require.ErrorIs(t, err, bolterrors.ErrTimeout)
	h.kill()
	assert.Equal(t, []string{"a", "b"}, start(t, dir).keys(t))
}

func TestACollectorThatWaitedForTheFileRecoversItsLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first := start(t, dir)
		go func() {
			time.Sleep(time.Minute + checkPeriod/2)
			first.getBusy(t)
			first.put(t, "a")
			first.kill()
		}()
		assert.Equal(t, []string{"a"}, start(t, dir, func(c *contrib.Config) { c.Timeout = time.Hour }).keys(t))
	})
}

func TestAnotherCollectorsLogIsSetAsideWithItsFile(t *testing.T) {
	dir := t.TempDir()
	h := startLogging(t, dir)
	require.NoError(t, os.Remove(h.path))
	other := startLogging(t, dir)
	other.put(t, "other")
	require.ErrorContains(t, h.Set(t.Context(), "c", nil), "another process is using")
	other.kill()
	assert.Equal(t, []string{"a", "b"}, h.keys(t))
	aside, _ := filepath.Glob(h.path + ".replaced-*")
	require.Len(t, aside, 2)
	assert.Contains(t, string(readFile(t, wal.Path(aside[0]))), "other")
}

func TestWhatTheLogCannotTakeGoesToTheFile(t *testing.T) {
	dir := t.TempDir()
	h := startLogging(t, dir)
	require.ErrorIs(t, h.Batch(t.Context(), storage.DeleteOperation("a"), storage.SetOperation("", nil)), bolterrors.ErrKeyRequired)
	require.ErrorIs(t, h.Set(t.Context(), strings.Repeat("k", 1<<16), nil), bolterrors.ErrKeyTooLarge)
	require.NoError(t, h.Set(t.Context(), "huge", make([]byte, 3<<20)))
	require.NoError(t, os.MkdirAll(wal.Path(h.path)+"/in the way", 0o700))
	h.put(t, "no log")
	h.kill()
	assert.Equal(t, []string{"a", "b", "huge", "no log"}, start(t, dir).keys(t))
}

func TestSomeKeysRuleOutALogButNotItsRecovery(t *testing.T) {
	for name, change := range map[string]func(*contrib.Config){
		"fsync":      func(c *contrib.Config) { c.FSync = false },
		"max_size":   func(c *contrib.Config) { c.MaxSize = 1 << 30 },
		"recreate":   func(c *contrib.Config) { c.Recreate = true },
		"on_rebound": func(c *contrib.Config) { c.Compaction.OnRebound = true },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			startLogging(t, dir).kill()
			h := start(t, dir, change)
			h.getBusy(t)
			assert.NoFileExists(t, wal.Path(h.path))
			assert.Equal(t, []string{"a", "b"}, h.keys(t))
		})
	}
}

func TestACompactionOnStartKeepsWhatWasLogged(t *testing.T) {
	dir := t.TempDir()
	startLogging(t, dir).kill()
	for _, key := range []string{"c", "d"} {
		h := start(t, dir, func(c *contrib.Config) { c.Compaction.OnStart = true })
		h.getBusy(t)
		h.put(t, key)
		require.FileExists(t, wal.Path(h.path))
		h.kill()
	}
	assert.Equal(t, []string{"a", "b", "c", "d"}, start(t, dir).keys(t))
}
