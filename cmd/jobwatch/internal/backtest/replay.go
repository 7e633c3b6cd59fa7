package backtest

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	// A batch has the records of one second, as from a shipper, up to maxBatch bytes.
	maxBatch = 4 << 20
	// The engine notes its changes for a store. They are thrown away after this many records.
	recordsPerDiscard = 50_000
)

// replay drives an engine with records that come in order of time. It is the engine's outlet.
type replay struct {
	engine  *incident.Engine
	report  func(Alert) error
	advance func(records int64)
	err     error // from report
	totals  Totals
	now     time.Time

	// batch is encoded records one after another, which is also the encoding of them all.
	batch       []byte
	size        int64
	first, last int64
	undiscarded int64
}

func newReplay(config incident.Config, report func(Alert) error, advance func(int64)) (r *replay, err error) {
	config.Retention = 0 // Only the console shows resolved incidents.
	r = &replay{report: report, advance: advance}
	r.engine, err = incident.New(config, incident.Surroundings{Out: r, Clock: new(clock.Clock), Console: new(console.Link)})
	return r, err
}

// Add implements [fleet.Outlet].
func (r *replay) Add(m fleet.Message) {
	if m.Alert.Status == alert.Firing && m.Alert.Version == 1 {
		r.totals.Incidents++
		if m.Alert.Novelty == alert.Recurring {
			r.totals.Recurring++
		}
	}
	if r.err == nil {
		r.err = r.report(Alert{At: r.now, Alert: *m.Alert})
	}
}

// Waiting implements [fleet.Outlet].
func (*replay) Waiting(string) bool { return false }

func (r *replay) add(ctx context.Context, at int64, data []byte) error {
	if at/int64(time.Second) != r.last/int64(time.Second) || len(r.batch) > maxBatch {
		if err := r.consume(ctx); err != nil {
			return err
		}
	}
	if r.size == 0 {
		r.first = at
	}
	r.batch, r.size, r.last = append(r.batch, data...), r.size+1, at
	return nil
}

// consume gives the engine the batch, at the time of its last record.
func (r *replay) consume(ctx context.Context) error {
	if r.size == 0 {
		return nil
	}
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(r.batch)
	if err != nil {
		return err
	}
	first := time.Unix(0, r.first).UTC()
	if r.now.IsZero() {
		r.now, r.totals.From = first, first
		r.engine.Resume(clock.Gap{From: first, To: first})
		r.tick()
	}
	for next := r.engine.Next(); !next.IsZero() && !next.After(first); next = r.engine.Next() {
		r.tick()
	}
	r.now = time.Unix(0, r.last).UTC()
	r.totals.To = r.now
	r.engine.Consume(ctx, logs, r.now)
	r.advance(r.size)

	r.undiscarded += r.size
	if r.undiscarded >= recordsPerDiscard {
		r.undiscarded = 0
		for _, part := range r.engine.Layout().Parts {
			err = cmp.Or(err, part.WriteChanges(new(bytes.Buffer)))
		}
	}
	r.batch, r.size = r.batch[:0], 0
	return cmp.Or(r.err, err, ctx.Err())
}

func (r *replay) tick() {
	if next := r.engine.Next(); next.After(r.now) {
		r.now = next.UTC()
	}
	r.engine.Tick(r.now)
}

// runOut resolves what is open, since only that alert has an incident's whole count.
func (r *replay) runOut() error {
	for r.engine.Stats().Open > 0 {
		r.tick()
	}
	return r.err
}
