// Package heartbeat decides which jobs have failed, or not run. It is given the time, and does no I/O.
package heartbeat

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/engine/novelty"
	"github.com/jobwatch/jobwatch/internal/engine/runlog"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	maxIDs       = 1_500_000
	idGeneration = 24 * time.Hour
	// maxPerTick bounds how long one call holds the state.
	maxPerTick     = 500
	maxAddedAtOnce = 5000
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
	// Origin is the collector in which the watch runs.
	Origin record.Origin

	settings  Settings
	redactor  redact.Redactor
	console   *console.Link
	lifecycle *lifecycle.Lifecycle
	holds     lifecycle.HoldWatch
	sweep     lifecycle.Sweep
	clock     *clock.Clock

	// These are stored.
	parts     map[string]store.Part
	seen      *seen.Recent
	jobs      store.Table[job]
	instances *retention.Table[instance]
	nodes     store.Table[node]
	incidents store.Table[incident]
	resolved  *history.History
	runs      runlog.Log
	// hadGoodFile is whether a jobs file has ever been read.
	hadGoodFile store.Cell[bool]

	// These are rebuilt from what is stored.
	byName       map[string][]*job // by folded name
	eachNodeJobs map[*job]bool     // the jobs with `nodes: each`
	registered   int               // how many jobs are in no list
	agenda       agenda.Agenda[timed]
	firstKept    runlog.Day // as of the last expiry of runs

	// unadded has the jobs file's new jobs, until they have been added.
	unadded List
}

// timed is an instance, a node or an incident.
type timed interface{ due(*Watch, time.Time) }

// New returns an empty watch. Load its Layout, and call Resume. The watch only reads the clock.
func New(settings Settings, c *clock.Clock, link *console.Link, emit func(alert.Alert), log func(string, lifecycle.Decision)) *Watch {
	w := &Watch{
		settings: settings, redactor: redact.New(settings.Redaction), console: link, clock: c,
		byName: map[string][]*job{}, eachNodeJobs: map[*job]bool{},
	}
	w.instances = retention.NewTable(retention.Policy[instance]{Since: w.idleSince, Age: settings.Retention})
	w.parts = map[string]store.Part{
		"jobs": &w.jobs, "instances": w.instances, "nodes": &w.nodes,
		"incidents": &w.incidents, "had_good_file": &w.hadGoodFile, "runs": &w.runs,
	}
	w.resolved = history.New(settings.Retention, w.parts)
	w.lifecycle = lifecycle.New(lifecycle.Settings{Console: link, Log: log, Emit: func(a alert.Alert) {
		w.Stats.Alerts++
		emit(a)
	}}, w.parts)
	w.seen = seen.NewRecent(maxIDs, min(idGeneration, max(settings.Retention, time.Minute)), "seen", w.parts)
	return w
}

// Layout describes the watch's state to a store.
func (w *Watch) Layout() store.Layout {
	return store.Layout{Version: 3, Steps: map[int]store.Step{1: migrateFrom1, 2: store.AddsParts}, Parts: w.parts, Blobs: &w.runs.Blobs}
}

// Redactor returns the watch's redactor, for its owner to share.
func (w *Watch) Redactor() redact.Redactor { return w.redactor }

// Faults returns what the watch remembers of earlier incidents.
func (w *Watch) Faults() *novelty.Memory { return &w.lifecycle.Faults }

// JobCount returns the number of jobs.
func (w *Watch) JobCount() int64 { return int64(w.jobs.Len()) }

// OpenCount returns the number of open incidents.
func (w *Watch) OpenCount() int64 { return int64(w.incidents.Len()) }

// Consume takes the check-ins among the records.
func (w *Watch) Consume(logs plog.Logs, now time.Time) {
	var ids seen.Identifier
	for r := range record.All(logs) {
		if !checkin.Is(r) {
			continue
		}
		isNew := true // A record with neither an id nor a time cannot be known for a repeat.
		if !seen.Anonymous(r) {
			isNew = w.seen.Add(ids.ID(r))
		}
		if isNew {
			w.takeRecord(r, now)
		}
	}
}

func (w *Watch) takeRecord(r record.Record, now time.Time) {
	w.Stats.CheckIns++
	c, err := checkin.FromRecord(r, now)
	if c.At.After(now) {
		c.At = now
	}
	w.restoreName(&c)
	in := arrival{CheckIn: c, record: r, now: now}
	if err != nil {
		w.raiseBadCheckIn(&in, err)
	}
	switch {
	case c.Job == checkin.AgentJob:
		w.takeAgentCheckIn(&in)
	case c.Job != "":
		j := w.findOrRegister(&in)
		if j != nil {
			w.notePseudonym(j, &in)
			w.takeCheckIn(w.instanceOf(j, &in), &in)
		}
	}
}

// arrival is a check-in as it came, not yet redacted.
type arrival struct {
	checkin.CheckIn
	record record.Record
	now    time.Time
}

// alertFrom returns the fields that an alert takes from a check-in.
func (w *Watch) alertFrom(in *arrival) alert.Alert {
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
	if w.holds.Update(w.console, now) {
		w.sweep.AddAll()
	}
	for _, key := range w.sweep.Take(&w.incidents) {
		w.agenda.Set(w.incidents.Get(key), now)
	}
	for range maxPerTick {
		item, ok := w.agenda.PopDue(now)
		if !ok {
			break
		}
		item.due(w, now)
	}
	w.instances.Expire(now, func(_ string, inst *instance) { w.expireInstance(inst, now) })
	w.resolved.Expire(now)
	w.Faults().Expire(now)
	w.expireRuns(now)
	w.seen.Age(w.clock.Awake(now))
}

// Next returns when Tick is next due.
func (w *Watch) Next() time.Time {
	return agenda.Earliest(w.agenda.Next(), w.instances.Next(), w.resolved.Next(), w.holds.Next(), w.sweep.Next())
}
