package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// statusProblem is the exit status of a command that worked, and has bad news.
const statusProblem = exitStatus(1)

// maxCell keeps a table's row near the width of a terminal. --json has whole texts.
const maxCell = 100

// remote is what every command that talks to the console has.
type remote struct {
	*consoleapi.Client
	json bool
}

// newRemote gives a command and its subcommands the flags of a remote, and connects before they run.
func newRemote(command *cobra.Command) *remote {
	r := &remote{}
	command.PersistentFlags().BoolVar(&r.json, "json", false, "print JSON, for scripts")
	// The default is applied later, since --help prints a flag's default and this one may hold a password.
	command.PersistentFlags().String("console", "", "the console's `URL` (default $JOBWATCH_CONSOLE, else "+consoleapi.DefaultAddress+
		");\nit may have user:password@, or set $JOBWATCH_CONSOLE_TOKEN")
	command.PersistentPreRunE = func(command *cobra.Command, _ []string) (err error) {
		r.Client, err = connect(command)
		return err
	}
	return r
}

func connect(command *cobra.Command) (*consoleapi.Client, error) {
	address := cmp.Or(command.Flag("console").Value.String(), os.Getenv("JOBWATCH_CONSOLE"), consoleapi.DefaultAddress)
	return consoleapi.NewClient(strings.TrimSpace(address), strings.TrimSpace(os.Getenv("JOBWATCH_CONSOLE_TOKEN")))
}

// print writes value as JSON if that was asked for, and else what asText prints.
func (r *remote) print(command *cobra.Command, value any, asText func(printer)) error {
	if r.json {
		return writeJSON(command.OutOrStdout(), value)
	}
	columns := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
	asText(printer{columns})
	return columns.Flush()
}

// writeJSON also escapes the control characters that JSON allows as they are.
func writeJSON(w io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range text.String() {
		if r != '\n' && isControl(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // Flush reports it.
		}
	}
	return out.Flush()
}

// printer writes lines and rows. Flush reports its errors.
type printer struct{ columns io.Writer }

func (p printer) line(format string, args ...any) {
	fmt.Fprintln(p.columns, printable(fmt.Sprintf(format, args...)))
}

func (p printer) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(redact.Cut(printable(fmt.Sprint(cell)), maxCell), "-")
	}
	fmt.Fprintln(p.columns, strings.Join(texts, "\t"))
}

// printTable prints a blank line, the titles and a row for each item, or nothing if there is none.
func printTable[T any](p printer, titles string, items []T, row func(T) []any) {
	if len(items) > 0 {
		fmt.Fprintf(p.columns, "\n%s\n", strings.ReplaceAll(titles, ", ", "\t"))
	}
	for _, item := range items {
		p.row(row(item)...)
	}
}

func (p printer) more(total, shown int) {
	if total > shown {
		p.line("and %d more", total-shown)
	}
}

// printable replaces the control characters in text from logs, which a terminal would obey or which would
// break a table.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return ' '
		}
		return r
	}, text)
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// relative writes a time as "5m ago" or "in 5m", and the zero time as "".
func relative(at, now time.Time) string {
	switch {
	case at.IsZero():
		return ""
	case at.After(now):
		return "in " + roughly(at.Sub(now))
	}
	return roughly(now.Sub(at)) + " ago"
}

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

func localTime(at time.Time) string { return at.Local().Format("2006-01-02 15:04:05 MST") }
