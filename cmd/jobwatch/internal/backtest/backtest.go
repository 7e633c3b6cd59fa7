// Package backtest runs the incident processor's core over saved logs, on a clock that follows
// their records.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/routes"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Input is one saved log.
type Input struct {
	Name string
	// Modified completes the times that lack a date or a year, and dates a log that has no times.
	Modified time.Time
	io.Reader
}

// Alert is an alert and when it would have been raised.
type Alert struct {
	At time.Time `json:"at"`
	alert.Alert
	// Destinations has those that take it. It is nil if the configuration has no routes.
	Destinations []routes.Destination `json:"destinations,omitzero"`
}

// Totals sums up a backtest.
type Totals struct {
	Records    int64 `json:"records"`
	Duplicates int64 `json:"duplicates"`
	Incidents  int64 `json:"incidents"`
	Alerts     int64 `json:"alerts"`
	// Recurring counts the incidents that were not new.
	Recurring int64 `json:"recurring"`
	// From and To are the times of the first and the last record.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Notes say what could make the result differ from what was meant.
	Notes []string `json:"notes,omitempty"`
}

// cover widens From and To so that they include a time, unless it is zero.
func (t *Totals) cover(at time.Time) {
	if at.IsZero() {
		return
	}
	if t.From.IsZero() || at.Before(t.From) {
		t.From = at.UTC()
	}
	if at.After(t.To) {
		t.To = at.UTC()
	}
}

// Backtest takes any number of inputs and then replays them as one log. Close it after use.
type Backtest struct {
	config Config
	sorter sorter
	notes  []string
	// lines numbers the records of plain text, which have no other id.
	lines int64
	// passed sums up the records that the engine need not see.
	passed Totals
}

// New returns a backtest without input.
func New(config Config) *Backtest {
	return &Backtest{config: config, sorter: sorter{runSize: runSize}}
}

// Read takes in a log of any of the known formats.
func (b *Backtest) Read(in Input) error {
	if err := b.read(in); err != nil {
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	return nil
}

// Size returns how many records there are to replay.
func (b *Backtest) Size() int64 { return b.sorter.count }

// Replay gives each alert to report, in order of time, and calls advance with the number of records
// that each step has consumed. After the last record, the clock runs on until all has resolved.
func (b *Backtest) Replay(ctx context.Context, report func(Alert) error, advance func(records int64)) (Totals, error) {
	r, err := newReplay(b.config.Incident, b.routed(ctx, report), advance)
	if err != nil {
		return Totals{}, err
	}
	if err := b.sorter.each(func(at int64, data []byte) error { return r.add(ctx, at, data) }); err != nil {
		return Totals{}, err
	}
	if err := errors.Join(r.consume(ctx), r.runOut()); err != nil {
		return Totals{}, err
	}
	stats, totals := r.engine.Stats(), r.totals
	totals.Records, totals.Duplicates, totals.Alerts, totals.Notes = stats.Records, stats.Duplicates, stats.Alerts, b.notes
	totals.Records += b.passed.Records
	totals.cover(b.passed.From)
	totals.cover(b.passed.To)
	if stats.Undecided > 0 {
		totals.Notes = append(totals.Notes, fmt.Sprintf("A condition could not be evaluated %s, so severity decided.", alert.Plural(stats.Undecided, "time")))
	}
	totals.Notes = append(totals.Notes, b.routeNotes()...)
	return totals, nil
}

// routed returns report, made to give each alert its destinations.
func (b *Backtest) routed(ctx context.Context, report func(Alert) error) func(Alert) error {
	if b.config.routes == nil {
		return report
	}
	return func(a Alert) error {
		all := b.config.routes.Route(ctx, b.config.processor, a.Alert, a.At)
		a.Destinations = slices.DeleteFunc(all, func(d routes.Destination) bool { return !d.Takes })
		return report(a)
	}
}

func (b *Backtest) routeNotes() (notes []string) {
	if b.config.routesErr != nil {
		return []string{fmt.Sprintf("No destinations are shown, since the routes cannot be read: %v", b.config.routesErr)}
	}
	if b.config.routes != nil {
		for _, warning := range b.config.routes.Warnings() {
			notes = append(notes, warning.Problem+" "+warning.Mend)
		}
	}
	return notes
}

// Close releases the temporary file.
func (b *Backtest) Close() error { return b.sorter.close() }
