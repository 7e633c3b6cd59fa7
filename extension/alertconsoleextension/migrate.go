package alertconsoleextension

import "github.com/jobwatch/jobwatch/internal/durable/store"

// dropLastProbe leads from version 1, in which the watchdog tested storage with a part of its own.
func dropLastProbe(m *store.Migration) error {
	m.Drop("last_probe")
	return nil
}
