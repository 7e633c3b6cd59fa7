package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

func newSilenceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "silence [NAME=VALUE...]",
		Short: "Hold back alerts for a while",
		Long: `Hold back the alerts that match every NAME=VALUE. When the silence ends, what is still broken is told.
NAME is a field of the alert or a label. VALUE may be a list such as a,b, and * in it stands for any text.
NAME!=VALUE matches every other value, and none. With destination=NAME, alerts are held only there.
With no arguments, list the silences that have not ended.`,
		Example: `  jobwatch silence job=match-settlement --for 2h --comment "fix is rolling out"
  jobwatch silence 'game=arena-*' --start 02:00 --end 04:30 --comment "database upgrade"
  jobwatch silence destination=webhook/chat 'severity!=critical' --schedule '0 22 * * *' --for 9h --comment "quiet hours"
  jobwatch silence list --all
  jobwatch silence cancel k3vq7xw2ab`,
		Args: cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.FixedCompletions([]string{"job=", "game=", "type=", "errorClass=", "severity=", "deployment=", "destination="},
			cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp),
	}
	r := newRemote(command)
	var flags silenceFlags
	command.Flags().StringVar(&flags.duration, "for", "", "its `length`, such as 30m, 2h or 7d (default 1h)")
	command.Flags().StringVar(&flags.start, "start", "", "the `time` when it starts: 02:00, \"2026-10-18 02:00\" or RFC 3339 (default now)")
	command.Flags().StringVar(&flags.end, "end", "", "the `time` when it ends, in place of --for")
	command.Flags().StringVarP(&flags.comment, "comment", "m", "", "why, for whoever is on call next (required)")
	command.Flags().StringVar(&flags.schedule, "schedule", "", "a cron `expression` at which it begins again each time; --end then ends the series")
	command.Flags().StringVar(&flags.timezone, "timezone", "", "the `zone` of --schedule (default this machine's)")

	command.RunE = func(command *cobra.Command, matchers []string) error {
		if len(matchers) == 0 && flags == (silenceFlags{}) {
			return r.listSilences(command, false)
		}
		request, err := flags.request(matchers, time.Now())
		if err != nil {
			return err
		}
		added, err := consoleapi.Post[consoleapi.AddedSilence](command.Context(), r.Client, "silences", request)
		if err != nil {
			return err
		}
		return r.print(command, added, func(p printer) {
			p.line("Added the silence. It matches %s.", alert.Plural(added.Matches, "open incident"))
			printSilences(p, []consoleapi.Silence{added.Silence})
		})
	}
	command.AddCommand(newSilenceListCommand(r), newSilenceCancelCommand(r))
	return command
}

type silenceFlags struct{ duration, start, end, schedule, timezone, comment string }

func (f silenceFlags) request(matchers []string, now time.Time) (consoleapi.NewSilence, error) {
	request := consoleapi.NewSilence{Duration: f.duration, Schedule: f.schedule, Timezone: f.timezone, Comment: f.comment}
	var matchErr, startErr, endErr, zoneErr error
	request.Match, matchErr = matcher.Parse(matchers)
	if f.schedule != "" && f.timezone == "" {
		request.Timezone, zoneErr = zoneName(os.Getenv("TZ"))
	}
	if f.start != "" {
		request.Start, startErr = parseMoment(f.start, now)
	}
	if f.end != "" {
		request.End, endErr = parseMoment(f.end, cmp.Or(request.Start, now).In(now.Location()))
	}
	if f.end == "" || f.schedule != "" {
		request.Duration = cmp.Or(f.duration, "1h")
	} else if f.duration != "" {
		endErr = errors.New("give either it or --for")
	}
	return request, errors.Join(matchErr, zoneErr, check.Key("--start", startErr), check.Key("--end", endErr), check.Required("--comment", f.comment))
}

// parseMoment reads a time in after's zone unless it has its own. A time of day is the next one.
func parseMoment(text string, after time.Time) (time.Time, error) {
	clean := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, clean, after.Location()); err == nil {
			return at, nil
		}
	}
	clock, err := time.Parse("15:04", clean)
	if err != nil {
		return time.Time{}, fmt.Errorf(`%q is not a time like 02:00, "2026-10-18 02:00" or 2026-10-18T02:00:00Z`, text)
	}
	year, month, day := after.Date()
	at := time.Date(year, month, day, clock.Hour(), clock.Minute(), 0, 0, after.Location())
	if !at.Add(time.Minute).After(after) { // A time within the current minute means today, not tomorrow.
		at = at.AddDate(0, 0, 1)
	}
	return at, nil
}

func newSilenceListCommand(r *remote) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List silences", Example: "  jobwatch silence list --all --json",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	all := command.Flags().Bool("all", false, "also those that have ended")
	command.RunE = func(command *cobra.Command, _ []string) error { return r.listSilences(command, *all) }
	return command
}

func (r *remote) listSilences(command *cobra.Command, all bool) error {
	list, err := consoleapi.Get[console.List[consoleapi.Silence]](command.Context(), r.Client, "silences",
		url.Values{"limit": {strconv.Itoa(consoleapi.MaxLimit)}})
	if err != nil {
		return err
	}
	silences := slices.DeleteFunc(list.Items, func(s consoleapi.Silence) bool { return !all && !isOpen(s) })
	return r.print(command, silences, func(p printer) {
		p.line("%s.", alert.Plural(len(silences), "silence"))
		printSilences(p, silences)
	})
}

func newSilenceCancelCommand(r *remote) *cobra.Command {
	return &cobra.Command{
		Use: "cancel ID", Short: "End a silence now", Example: "  jobwatch silence cancel k3vq7xw2ab",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeFrom("silences", nil, completeSilences),
		RunE: func(command *cobra.Command, ids []string) error {
			path := "silences/" + url.PathEscape(strings.TrimSpace(ids[0])) + "/cancel"
			silence, err := consoleapi.Post[consoleapi.Silence](command.Context(), r.Client, path, nil)
			if err != nil {
				return err
			}
			return r.print(command, silence, func(p printer) { p.line("The silence of %s has ended.", silence.Matchers) })
		},
	}
}

func isOpen(s consoleapi.Silence) bool {
	return s.State == consoleapi.SilenceActive || s.State == consoleapi.SilenceScheduled
}

func printSilences(p printer, silences []consoleapi.Silence) {
	printTable(p, "SILENCE, STATE, MATCH, START, END, RECURS, COMMENT", silences, func(s consoleapi.Silence) []any {
		return []any{s.ID, s.State, s.Matchers, localTime(s.Start), localTime(s.End), s.Recurrence(), s.Comment}
	})
}
