//go:build unix

package filestorage

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

var testID = component.MustNewIDWithName("incident", "eu/é")

// harness is the extension with one open store.
type harness struct {
	*client
	host  *storetest.Host
	told  chan string
	exits int
}

func start(t *testing.T, dir string, changes ...func(*contrib.Config)) *harness {
	config := &defaultConfig().(*Config).Stock
	config.Directory, config.Compaction.Directory = dir, dir
	for _, change := range changes {
		change(config)
	}
	h := &harness{host: storetest.NewHost(), told: make(chan string, 10)}
	e, err := newExtension(t.Context(), extensiontest.NewNopSettings(NewFactory().Type()), config, func(int) { h.exits++ })
	require.NoError(t, err)
	require.NoError(t, e.Start(t.Context(), h.host))
	e.WatchLosses(func(what string) error {
		h.told <- what
		return nil
	})
	opened, err := e.GetClient(t.Context(), component.KindProcessor, testID, "")
	require.NoError(t, err)
	h.client = opened.(*client)
	t.Cleanup(h.kill)
	return h
}

// kill lets go of the file without a last look at it.
func (h *harness) kill() {
	h.owner.checks.Stop()
	if h.store != nil {
		_ = h.store.Close(context.Background())
	}
}

func (h *harness) put(t *testing.T, key string) {
	require.NoError(t, h.Set(t.Context(), key, []byte(key)))
}

func (h *harness) keys(t *testing.T) (keys []string) {
	require.NoError(t, h.Walk(t.Context(), func(key string, _ []byte) ([]*storage.Operation, error) {
		keys = append(keys, key)
		return nil, nil
	}))
	return keys
}

func (h *harness) after(wait time.Duration) componentstatus.Status {
	time.Sleep(wait)
	synctest.Wait()
	return h.host.Status().Status()
}

func TestItSyncsByDefaultAndTakesContribsKeys(t *testing.T) {
	config, dir := defaultConfig(), filepath.Join(t.TempDir(), "new")
	require.NoError(t, configtest.Load(config, "{create_directory: true, directory_permissions: '0700', timeout: 1d, directory: "+dir+"}"))
	assert.True(t, config.(*Config).Stock.FSync)
	_, err := create(t.Context(), extensiontest.NewNopSettings(NewFactory().Type()), config)
	require.NoError(t, err)
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.EqualValues(t, 0o700, info.Mode().Perm())
	assert.ErrorContains(t, configtest.Load(defaultConfig(), "directory: "+dir+"/missing"), "directory must exist")
}

var waysToLose = map[string]func(path string) error{
	"deleted":           os.Remove,
	"directory deleted": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	"directory moved":   func(path string) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+".old") },
	"replaced": func(path string) error {
		_ = os.WriteFile(path+".new", []byte("a backup"), 0o600)
		return os.Rename(path+".new", path)
	},
}

func TestALostFileIsWrittenAgain(t *testing.T) {
	for name, lose := range waysToLose {
		t.Run(name+" and then written", func(t *testing.T) {
			dir := t.TempDir()
			h := start(t, dir)
			h.put(t, "a")
			require.NoError(t, lose(h.path))
			h.put(t, "b")
			h.kill()
			assert.Equal(t, []string{"a", "b"}, start(t, dir).keys(t))
		})
		t.Run(name+" while idle", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				h := start(t, dir)
				h.put(t, "a")
				assert.Equal(t, componentstatus.StatusOK, h.after(time.Minute))
				require.NoError(t, lose(h.path))
				assert.Equal(t, componentstatus.StatusRecoverableError, h.after(checkPeriod))
				assert.Equal(t, componentstatus.StatusOK, h.after(store.FailingAfterLoss))
				require.Len(t, h.told, 1)
				assert.Contains(t, <-h.told, h.path+" was ")
				h.kill()
				assert.Equal(t, []string{"a"}, start(t, dir).keys(t))
			})
		})
	}
}

func TestNothingIsAcknowledgedWhileAnotherCollectorHasTheName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, dir)
		h.put(t, "a")
		synctest.Wait()
		require.NoError(t, os.Remove(h.path))
		other := start(t, dir)
		other.put(t, "other")
		assert.ErrorContains(t, h.Set(t.Context(), "b", nil), "another process is using")
		assert.Equal(t, componentstatus.StatusRecoverableError, h.after(checkPeriod))
		other.kill()
		assert.Equal(t, []string{"a"}, h.keys(t))
		aside, _ := filepath.Glob(h.path + ".replaced-*")
		assert.Len(t, aside, 1)
	})
}

func TestAnOverwrittenFileEndsTheProcessAndTheNextStartTells(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := start(t, dir)
		h.put(t, "a")
		backup, err := os.ReadFile(h.path)
		require.NoError(t, err)
		h.put(t, "b")
		synctest.Wait()
		require.NoError(t, os.WriteFile(h.path, backup, 0o600))
		assert.ErrorContains(t, h.Set(t.Context(), "c", nil), "overwritten")
		assert.Equal(t, 1, h.exits)
		h.kill()

		h = start(t, dir)
		assert.Equal(t, []string{"a"}, h.keys(t))
		assert.Contains(t, <-h.told, "was overwritten")
	})
}

func TestACompactionIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t, t.TempDir(), func(c *contrib.Config) {
			c.Compaction.OnRebound, c.Compaction.ReboundNeededThresholdMiB, c.Compaction.ReboundTriggerThresholdMiB = true, 2, 1
		})
		before, err := os.Stat(h.path)
		require.NoError(t, err)
		require.NoError(t, h.Set(t.Context(), "large", make([]byte, 4<<20)))
		require.NoError(t, h.Delete(t.Context(), "large"))
		h.put(t, "a")
		assert.Equal(t, componentstatus.StatusOK, h.after(time.Minute))
		after, err := os.Stat(h.path)
		require.NoError(t, err)
		assert.False(t, os.SameFile(before, after), "the file was compacted")
		assert.Equal(t, []string{"a"}, h.keys(t))
		assert.Empty(t, h.told)
	})
}

func TestEveryNameLeadsToItsFile(t *testing.T) {
	h := start(t, t.TempDir())
	for _, name := range []string{"logs", "~ a", strings.Repeat("long", 100)} {
		for _, kind := range []component.Kind{component.KindReceiver, component.KindExporter, component.KindConnector, component.KindExtension} {
			c, err := h.owner.GetClient(t.Context(), kind, component.MustNewID("test"), name)
			require.NoError(t, err)
			assert.True(t, inUse(c.(*client).path))
			require.NoError(t, c.Close(t.Context()))
		}
	}
}

func TestAReadCommitsNothing(t *testing.T) {
	h := start(t, t.TempDir())
	require.NoError(t, h.Set(t.Context(), "key", []byte("value")))
	before, err := os.ReadFile(h.path)
	require.NoError(t, err)

	there, absent := storage.GetOperation("key"), storage.GetOperation("other")
	require.NoError(t, h.Batch(t.Context(), there, absent))
	assert.Equal(t, "value", string(there.Value))
	assert.Nil(t, absent.Value)
	after, err := os.ReadFile(h.path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
