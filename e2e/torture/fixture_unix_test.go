//go:build unix

package torture

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	onPostgres = `yaml:{extensions::postgres_storage: {dsn: "${env:JOBWATCH_DSN}"}, service::extensions: [postgres_storage, alert_console]}`

	// insertEntry takes the name of a file of file_storage without its last underscore, a key and a value.
	insertEntry = `
INSERT INTO jobwatch_entries (store, digest, key, value)
SELECT id, sha256($2), $2, $3 FROM jobwatch_stores WHERE lower(kind) || '_' || replace(component, '/', '_') = $1`
)

func TestTheStoreOfEveryReleaseOpensWholeOnPostgreSQL(t *testing.T) {
	t.Parallel()
	postgres := testbed.StartPostgres(t)
	for _, archive := range releasedStores(t) {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			w, hook, api := harnessWithWebhook(t)
			dsn := postgres.NewDatabase()
			w.collector.Env = append(w.collector.Env, "JOBWATCH_DSN="+dsn)
			w.collector.Args = []string{"--config", onPostgres}
			w.collector.Start().Kill() // This makes the tables, with a row for each component's store.

			dir := t.TempDir()
			unzip(t, archive, dir)
			settle(t, dir)
			replaceEntries(t, dsn, dir)
			assertOpensWhole(t, w, hook, api)
		})
	}
}

// replaceEntries frees the lease, and gives the database the keys that file_storage has in dir, and no others.
func replaceEntries(t *testing.T, dsn, dir string) {
	conn := testbed.Connect(t, dsn)
	_, err := conn.Exec(t.Context(), "UPDATE jobwatch_leases SET token = NULL, expires = now(); DELETE FROM jobwatch_entries")
	require.NoError(t, err)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, file := range files {
		db, err := bbolt.Open(filepath.Join(dir, file.Name()), 0o600, nil)
		require.NoError(t, err)
		require.NoError(t, db.View(func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("default")).ForEach(func(key, value []byte) error {
				inserted, err := conn.Exec(t.Context(), insertEntry, strings.TrimSuffix(file.Name(), "_"), key, value)
				require.NoError(t, err)
				require.EqualValues(t, 1, inserted.RowsAffected(), file.Name())
				return nil
			})
		}))
		require.NoError(t, db.Close())
	}
}
