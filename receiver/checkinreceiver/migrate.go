package checkinreceiver

import "github.com/jobwatch/jobwatch/internal/durable/store"

// migrateFrom1 has nothing to change: version 2 only adds the clock and the time of the last
// rotation, which start empty.
func migrateFrom1(*store.Migration) error { return nil }
