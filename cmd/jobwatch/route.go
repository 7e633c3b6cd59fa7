package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/routes"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

type routeFlags struct {
	config, at string
	json       bool
}

func newRouteCommand() *cobra.Command {
	var f routeFlags
	command := &cobra.Command{
		Use:   "route --config FILE [NAME=VALUE...]",
		Short: "Show where a configuration would send an alert",
		Long: `Show which destinations would take an alert with these fields and labels, at once or after how
long, and why the others would not. No collector need run, and nothing is sent.

The alert also gets the labels and severity of the job that job=NAME names, or of the rule that
type=NAME does. The exit status is 1 if no destination takes it.`,
		Example: `  jobwatch route --config jobwatch.yaml job=payout
  jobwatch route --config jobwatch.yaml team=economy severity=critical --at 2026-10-20T03:00:00+02:00`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVar(&f.config, "config", "", "the collector's configuration `file`")
	flags.StringVar(&f.at, "at", "", "the `time` of the alert, for configured silences and quiet hours (default now)")
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	cobra.CheckErr(command.MarkFlagRequired("config"))
	return command
}

func (f *routeFlags) run(command *cobra.Command, words []string) error {
	answer, err := f.ask(command, words)
	if err != nil {
		return err
	}
	if f.json {
		err = json.NewEncoder(command.OutOrStdout()).Encode(answer)
	} else {
		err = printAnswer(command.OutOrStdout(), answer)
	}
	if err == nil && !answer.Routed() {
		return exitStatus(1)
	}
	return err
}

func (f *routeFlags) ask(command *cobra.Command, words []string) (none routes.Answer, err error) {
	at := time.Now().Truncate(time.Second)
	if f.at != "" {
		at, err = time.Parse(time.RFC3339, f.at)
	}
	if err != nil {
		return none, fmt.Errorf("--at is %q, and must be a time such as 2026-10-20T03:00:00+02:00", f.at)
	}
	pairs, err := matcher.Parse(words)
	if err != nil {
		return none, err
	}
	loaded, err := routes.Load(command.Context(), f.config, warningsOf(command))
	if err == nil && !loaded.HasExporters() {
		err = errors.New("no logs pipeline under service::pipelines has an exporter")
	}
	if err != nil {
		return none, fmt.Errorf("%s: %w", f.config, err)
	}
	return loaded.Ask(command.Context(), pairs, at)
}

func printAnswer(out io.Writer, answer routes.Answer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(text string) { fmt.Fprintln(table, printable(text)) }
	held := func(h *console.Hold) string {
		return fmt.Sprintf("held until %s, since %s", h.Until.In(answer.At.Location()).Format(time.RFC3339), h.Detail)
	}
	line("An alert with " + pairsOf(answer.Alert).String())
	if answer.Hold != nil {
		line("It is " + held(answer.Hold) + ". If it is told then:")
	}
	fmt.Fprint(table, "\nDESTINATION\tGETS IT\tWHY\n")
	for _, d := range answer.Destinations {
		when, why := "at once", ""
		if d.Default {
			why = "it is a default, and no other takes the alert at once"
		}
		if d.After() > 0 {
			when, why = "after "+duration.Format(d.After()), "if the incident is still open and unacknowledged"
		}
		if d.Hold != nil {
			when, why = "later", "it is "+held(d.Hold)
		}
		if !d.Takes {
			when, why = "no", d.Why
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable(d.Name), when, printable(why))
	}
	if !answer.Routed() {
		line("")
		line("No destination takes it. Widen a match, or give one destination `default: true`.")
	}
	for _, warning := range answer.Warnings {
		line("")
		line("Warning: " + warning.Problem + " " + warning.Mend)
	}
	return table.Flush()
}

// pairsOf returns the fields and labels that routes usually go by.
func pairsOf(a alert.Alert) matcher.Matcher {
	for _, name := range []string{"type", "severity", "game", "job", "errorClass", "host", "environment", "deployment"} {
		a.SetLabel(name, a.Text(name))
	}
	return matcher.Of(a.Labels)
}
