package logpollreceiver

import (
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// addClock leads from version 1, which had no clock. The last poll's start becomes its last reading,
// so that a clock which is set back during the upgrade is noticed.
func addClock(m *store.Migration) error {
	var old store.Cell[cursor]
	if err := m.Read("cursor", &old); err != nil {
		return err
	}
	var reading store.Cell[clock.State]
	reading.Set(clock.State{Alive: old.Get().PolledAt, Stopped: true})
	return m.Write(clock.Part, &reading)
}
