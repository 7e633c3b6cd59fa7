package torture

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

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
