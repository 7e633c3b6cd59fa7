package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/backtest"
	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/routes"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// A backtestReport prints each alert as it comes, since there can be more than fit in memory.
type backtestReport interface {
	alert(backtest.Alert) error
	end(backtest.Totals) error
}

type textReport struct {
	out     io.Writer
	started bool
}

const alertRow = "%-20s  %-8s  %7v  %-24s  %-9s  %s\n"

func (r *textReport) alert(a backtest.Alert) error {
	if !r.started {
		r.started = true
		fmt.Fprintf(r.out, alertRow, "TIME", "STATUS", "RECORDS", "RULE AND GROUP", "NOVELTY", "SUMMARY")
	}
	status, text := string(a.Status), a.Summary
	if a.Status == alert.Firing && a.Version > 1 {
		status = "reminder"
	}
	if a.Affected > 0 {
		text += " (" + alert.Plural(a.Affected, "player") + ")"
	}
	if a.Destinations != nil {
		text += "  -> " + destinationsText(a.Destinations)
	}
	group := a.Type + " " + a.GroupKey[:min(len(a.GroupKey), 7)]
	_, err := fmt.Fprintf(r.out, alertRow, a.At.Format(time.RFC3339), status, a.Count, printable(group), a.Novelty, printable(text))
	return err
}

func destinationsText(destinations []routes.Destination) string {
	var names []string
	for _, d := range destinations {
		if d.After() > 0 {
			d.Name += " after " + duration.Format(d.After())
		}
		names = append(names, d.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "no destination")
}

func (r *textReport) end(t backtest.Totals) error {
	if r.started {
		fmt.Fprintln(r.out)
	}
	_, err := fmt.Fprintf(r.out, "%s in, %s, %s out for %s.\n", alert.Plural(t.Records, "record"),
		alert.Plural(t.Duplicates, "duplicate"), alert.Plural(t.Alerts, "alert"), alert.Plural(t.Incidents, "incident"))
	if t.Recurring > 0 {
		fmt.Fprintf(r.out, "%d of the incidents had been seen earlier in these logs.\n", t.Recurring)
	}
	if !t.From.IsZero() {
		fmt.Fprintf(r.out, "The logs run from %s to %s; later alerts assume quiet.\n", t.From.Format(time.RFC3339), t.To.Format(time.RFC3339))
	}
	for _, note := range t.Notes {
		fmt.Fprintln(r.out, "Note:", printable(note))
	}
	return err
}

type jsonReport struct {
	out     io.Writer
	started bool
}

const jsonOpening = `{"alerts": [`

func (r *jsonReport) alert(a backtest.Alert) error {
	before := ","
	if !r.started {
		before, r.started = jsonOpening, true
	}
	return r.print(before+"\n  %s", a)
}

func (r *jsonReport) end(t backtest.Totals) error {
	before := "\n"
	if !r.started {
		before = jsonOpening
	}
	return r.print(before+`], "totals": %s}`+"\n", t)
}

func (r *jsonReport) print(format string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintf(r.out, format, text)
	}
	return err
}
