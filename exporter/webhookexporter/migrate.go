package webhookexporter

import (
	"errors"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// newLayout returns the format of all that the exporter stores, as yet without its parts.
func newLayout() store.Layout {
	return store.Layout{Version: 2, Steps: map[int]store.Step{1: fromVersion1}, Parts: map[string]store.Part{}, Blobs: &store.Blobs{}}
}

// clockV1 is the clock that each outbox has in version 1.
type clockV1 struct {
	Seen      time.Time `cbor:"1,keyasint"`
	KeepUntil time.Time `cbor:"2,keyasint,omitzero"`
}

// quotaV1 reads a quota of version 1, whose every write is a list of further answers.
type quotaV1 struct {
	store.Cell[[]time.Time]
	answers []time.Time
}

func (q *quotaV1) Replay(data []byte) error {
	err := q.Cell.Replay(data)
	q.answers = append(q.answers, q.Get()...)
	return err
}

// fromVersion1 replaces the outboxes' clocks with the runner's, which begins at their latest reading.
func fromVersion1(m *store.Migration) error {
	var alive time.Time
	for _, prefix := range []string{"/", "fallback/"} {
		var oldClock store.Cell[clockV1]
		var oldQuota quotaV1
		if err := errors.Join(m.Read(prefix+"clock", &oldClock), m.Read(prefix+"quota", &oldQuota), outbox.FromVersion1(m, prefix)); err != nil {
			return err
		}
		alive = agenda.Latest(alive, oldClock.Get().Seen)

		var keepUntil store.Cell[time.Time]
		keepUntil.Set(oldClock.Get().KeepUntil)
		var quota store.Cell[pace.Entry]
		quota.Set(pace.Entry{Answers: oldQuota.answers})
		if err := errors.Join(m.Write(prefix+"keep_until", &keepUntil), m.Write(prefix+"quota", &quota)); err != nil {
			return err
		}
		m.Drop(prefix + "clock")
		m.Rename(prefix+"gate", prefix+"backoff")
	}
	var uptime store.Cell[clock.State]
	uptime.Set(clock.State{Alive: alive})
	return m.Write(clock.Part, &uptime)
}
