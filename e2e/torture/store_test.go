package torture

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/extension/filestorage"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// settle moves what each log in dir holds into its store, so that a test can read or edit that as a bbolt file.
func settle(t *testing.T, dir string) {
	logs, err := filepath.Glob(filepath.Join(dir, "*~wal"))
	require.NoError(t, err)
	factory := filestorage.NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Stock.Directory = dir
	files, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(t, err)
	kinds := map[string]component.Kind{
		"receiver": component.KindReceiver, "processor": component.KindProcessor, "connector": component.KindConnector,
		"exporter": component.KindExporter, "extension": component.KindExtension,
	}
	for _, log := range logs {
		// The file's name is KIND_TYPE_NAME. Any split of the last two leads to the same file.
		kind, id, _ := strings.Cut(strings.TrimSuffix(filepath.Base(log), "~wal"), "_")
		idType, name, _ := strings.Cut(id, "_")
		client, err := files.(storage.Extension).GetClient(t.Context(), kinds[kind], component.NewIDWithName(component.MustNewType(idType), name), "")
		require.NoError(t, err)
		require.NoError(t, client.Close(t.Context()))
		require.NoFileExists(t, log)
	}
}

func editKeys(edit func(key, value []byte) []byte) func(*testing.T, string) {
	return func(t *testing.T, file string) {
		db, err := bbolt.Open(file, 0o600, nil)
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, db.Update(func(tx *bbolt.Tx) error {
			bucket, edited := tx.Bucket([]byte("default")), map[string][]byte{}
			_ = bucket.ForEach(func(key, value []byte) error { edited[string(key)] = edit(key, bytes.Clone(value)); return nil })
			for key, value := range edited {
				if value == nil {
					require.NoError(t, bucket.Delete([]byte(key)))
				} else {
					require.NoError(t, bucket.Put([]byte(key), value))
				}
			}
			return nil
		}))
	}
}

func TestADamagedOrNewerStoreIsRefused(t *testing.T) {
	t.Parallel()
	w := newHarness(t)
	w.collector.Start()
	w.startTraffic()
	testbed.Eventually(t, "alerts flow", func() bool { return len(w.hook.Alerts()) > 5 && len(w.api.Polls()) > 1 })
	w.collector.Kill()
	settle(t, w.collector.Data)
	isHead := func(key []byte) bool { return string(key) == "journal/head" }

	for _, damage := range []struct {
		want string
		do   func(*testing.T, string)
	}{
		{"run the jobwatch version that wrote it", editKeys(func(_, value []byte) []byte {
			return bytes.Replace(value, []byte(`"version":`), []byte(`"version":9`), 1)
		})},
		{"the store is corrupt", editKeys(func(key, value []byte) []byte {
			if !isHead(key) {
				value[len(value)/2] ^= 1
			}
			return value
		})},
		{"is missing", editKeys(func(key, value []byte) []byte {
			if isHead(key) {
				return value
			}
			return nil
		})},
		{"invalid database", func(t *testing.T, file string) {
			require.NoError(t, os.WriteFile(file, bytes.Repeat([]byte("garbage!"), 8192), 0o600))
		}},
	} {
		for _, name := range []string{"receiver_log_poll_", "connector_heartbeat_", "processor_incident_", "exporter_webhook_"} {
			file := filepath.Join(w.collector.Data, name)
			whole, err := os.ReadFile(file)
			require.NoError(t, err)
			damage.do(t, file)
			assert.Equal(t, 1, w.collector.Launch().Wait(), file)
			assert.Contains(t, w.collector.Log(), damage.want, file)
			require.NoError(t, os.WriteFile(file, whole, 0o600))
		}
	}
	w.collector.Start()
	w.finish()
}
