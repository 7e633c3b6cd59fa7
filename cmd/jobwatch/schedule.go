package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

type scheduleOptions struct {
	dialect, timezone, after string
	count                    int
}

func newScheduleCommand() *cobra.Command {
	var options scheduleOptions
	command := &cobra.Command{
		Use:   "schedule EXPR",
		Short: "Show the next runs of a cron expression",
		Long:  "Print the next runs as heartbeat expects them, a line each: the instant in UTC, then the local time.",
		Example: `  jobwatch schedule '*/10 * * * *'
  jobwatch schedule '30 2 * * *' --timezone Europe/Berlin --after 2027-03-27`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one expression, in quotes so that the shell leaves it alone: jobwatch schedule '0 * * * *'")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return options.print(bufio.NewWriter(command.OutOrStdout()), args[0])
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.dialect, "dialect", schedule.Debian, "debian, node-cron, systemd or kubernetes")
	flags.StringVar(&options.timezone, "timezone", "UTC", "the IANA zone in which the scheduler runs")
	flags.StringVar(&options.after, "after", "", "an RFC 3339 time, or a date and time in that zone (default now)")
	flags.IntVar(&options.count, "count", 5, "how many runs")
	return command
}

func (o scheduleOptions) print(out *bufio.Writer, expression string) error {
	cron, err := schedule.Parse(expression, o.dialect, o.timezone)
	if err = errors.Join(err, check.AtLeast("--count", o.count, 1)); err != nil {
		return err
	}
	zone, _ := schedule.Zone(o.timezone) // Parse has accepted it.
	slot, err := parseAfter(o.after, zone)
	if err != nil {
		return err
	}
	for range o.count {
		slot = cron.Next(slot)
		if slot.IsZero() {
			return errors.Join(out.Flush(), fmt.Errorf("it never runs again: its years are over, or the clocks in %s skip every later slot", zone))
		}
		if _, err := fmt.Fprintf(out, "%s  %s\n", slot.Format(time.RFC3339), slot.In(zone).Format("Mon 2006-01-02 15:04:05 MST")); err != nil {
			return err
		}
	}
	return out.Flush()
}

func parseAfter(text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	spelt := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if after, err := time.ParseInLocation(layout, spelt, zone); err == nil {
			return after, nil
		}
	}
	return time.Time{}, fmt.Errorf("--after is %q, and must be like 2026-10-18T12:00:00Z, 2026-10-18 12:00 or 2026-10-18", text)
}
