package heartbeat

import "github.com/jobwatch/jobwatch/internal/durable/store"

// migrateFrom1 renames two parts, whose rows stay as they are.
func migrateFrom1(m *store.Migration) error {
	m.Rename("troubles", "incidents")
	m.Rename("tracks", "instances")
	return nil
}
