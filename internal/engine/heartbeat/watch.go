// Package heartbeat decides which jobs have failed, or not run. It is given the time, and does no I/O.
package heartbeat

import (
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Version is the format of the watch's parts.
const Version = 1

const (
	maxIDs       = 1_500_000
	sweepPeriod  = time.Hour
	idGeneration = 24 * time.Hour
	// maxPerTick bounds how long one call holds the state.
	maxPerTick = 500
)

// Settings are the connector's keys that are not about one job.
type Settings struct {
	// MaxRegistered caps the jobs that are in no list, and separately the nodes.
	MaxRegistered int           `mapstructure:"max_registered"`
	MinDowntime   time.Duration `mapstructure:"min_downtime"`
	Retention     time.Duration `mapstructure:"retention"`
	Redaction     redact.Config `mapstructure:"redaction"`
}

// Stats counts what the watch has seen since it was made.
type Stats struct{ CheckIns, Alerts int64 }

// Watch holds every job. Its methods must not be called concurrently.
type Watch struct {
	Stats Stats
	// Lists are the jobs that Resume takes up.
	Lists Lists

	settings Settings
	redactor redact.Redactor
	silences silence.Finder
	emit     func(alert.Alert)

	seen     *seen.Set
	jobs     store.Table[job]
	tracks   store.Table[track]
	nodes    store.Table[node]
	troubles store.Table[trouble]
	episodes store.Cell[uint64]
	resolved *history.History

	byName     map[string][]*job // in lower case
	everywhere map[*job]bool     // the jobs with `nodes: each`
	registered int
	agenda     agenda.Agenda[timed]
	sweepAt    time.Time
	rotatedAt  time.Time // or when it started, so that downtime ages no id
}

// timed is a track, a node or a trouble.
type timed interface{ due(*Watch, time.Time) }

// New returns an empty watch. Load its Parts, if any are stored, and call Resume.
func New(settings Settings, emit func(alert.Alert), silences silence.Finder) *Watch {
	return &Watch{
		settings: settings, redactor: redact.New(settings.Redaction), silences: silences, emit: emit,
		seen: seen.NewSet(maxIDs), resolved: history.New(settings.Retention), byName: map[string][]*job{}, everywhere: map[*job]bool{},
	}
}

// Parts returns the watch's state, for a store.
func (w *Watch) Parts() map[string]store.Part {
	return map[string]store.Part{
		"seen": w.seen, "jobs": &w.jobs, "tracks": &w.tracks, "nodes": &w.nodes,
		"troubles": &w.troubles, "episodes": &w.episodes, "resolved": w.resolved,
	}
}

// JobCount returns the number of jobs.
func (w *Watch) JobCount() int64 { return int64(w.jobs.Len()) }

// OpenCount returns the number of open incidents.
func (w *Watch) OpenCount() int64 { return int64(w.troubles.Len()) }

// Consume takes the check-ins among the records.
func (w *Watch) Consume(logs plog.Logs, now time.Time) {
	var ids seen.Identifier
	for r := range record.All(logs) {
		if !checkin.Is(r) || !seen.Anonymous(r) && !w.seen.Add(ids.ID(r)) {
			continue
		}
		w.Stats.CheckIns++
		c, err := checkin.FromRecord(r, now)
		if c.At.After(now) {
			c.At = now
		}
		in := arrival{CheckIn: c, record: r, now: now}
		if err != nil {
			w.complain(&in, err)
		}
		switch {
		case c.Job == checkin.AgentJob:
			w.takeBeat(&in)
		case c.Job != "":
			if j := w.jobOf(&in); j != nil {
				w.take(w.trackOf(j, &in), &in)
			}
		}
	}
}

// arrival is a check-in as it came, not yet redacted.
type arrival struct {
	checkin.CheckIn
	record record.Record
	now    time.Time
}

// evidence returns the fields that an alert takes from a check-in.
func (w *Watch) evidence(in *arrival) alert.Alert {
	c := in.Redacted(w.redactor.For(in.record))
	a := alert.Alert{
		LatestSeen: c.At, ErrorClass: c.ErrorClass, Deployment: c.Deployment, RunID: c.RunID, ScheduledAt: c.ScheduledAt,
		Event: c.Event, LatestError: c.Output, TraceID: in.record.Log.TraceID().String(), SpanID: in.record.Log.SpanID().String(),
	}
	a.SetLabel(record.Host, c.Host)
	if c.ExitStatus != 0 {
		a.SetLabel("process.exit.code", fmt.Sprint(c.ExitStatus))
	}
	return a
}

// Tick does what is due.
func (w *Watch) Tick(now time.Time) {
	for range maxPerTick {
		item, ok := w.agenda.PopDue(now)
		if !ok {
			break
		}
		item.due(w, now)
	}
	if !now.Before(w.sweepAt) {
		w.sweep(now)
	}
}

// Next returns when Tick is next due.
func (w *Watch) Next() time.Time { return agenda.Earliest(w.sweepAt, w.agenda.Next()) }

func (w *Watch) sweep(now time.Time) {
	w.sweepAt = now.Add(min(sweepPeriod, max(w.settings.Retention/10, time.Second)))
	w.resolved.Expire(now)
	if now.Sub(w.rotatedAt).Abs() >= min(idGeneration, max(w.settings.Retention, time.Minute)) {
		w.seen.Rotate()
		w.rotatedAt = now
	}
	for _, j := range w.jobs.All() {
		w.forgetStale(j, now)
	}
}
