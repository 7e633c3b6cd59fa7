package main

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
)

//go:embed starter.yaml.tmpl
var starterTemplate string

// formatVariables has what each format's configuration reads from the environment.
var formatVariables = map[string][]string{
	"json": {"ALERT_WEBHOOK"}, "slack": {"ALERT_WEBHOOK"}, "discord": {"ALERT_WEBHOOK"}, "teams": {"ALERT_WEBHOOK"}, "alertmanager": {"ALERT_WEBHOOK"},
	"telegram": {"ALERT_WEBHOOK", "TELEGRAM_CHAT_ID"}, "pagerduty": {"PAGERDUTY_ROUTING_KEY"}, "email": {"SMTP_URL"},
}

// starter is what the flags ask for. The template reads it.
type starter struct {
	Logs, PollHeaders, MailTo                   []string
	Jobs, Poll, Preset, Query, Format, MailFrom string
	OTLP, CheckIns, Sentry, Watchdog            bool
}

func newInitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Print a starter configuration",
		Long: `Print a configuration that runs as it is, with the sources and the destination that the flags name.
With no source it takes OTLP and check-ins. It has the keys in JOBWATCH_PING_KEY and JOBWATCH_SENTRY_KEY,
or else new ones, so keep it private. Other secrets come from the environment, and it names the variables
that are not set.`,
		Example: `  jobwatch init --logs '/var/log/game/*.log' --checkins --format slack > jobwatch.yaml
  ALERT_WEBHOOK=https://hooks.example.invalid/T0/B0 otelcol-jobwatch --config jobwatch.yaml
  jobwatch test`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var s starter
	flags := command.Flags()
	flags.StringArrayVar(&s.Logs, "logs", nil, "read the log files that match this `pattern`, in quotes; may be repeated")
	flags.BoolVar(&s.OTLP, "otlp", false, "take logs by OTLP")
	flags.BoolVar(&s.CheckIns, "checkins", false, "take jobs' check-ins")
	flags.StringVar(&s.Jobs, "jobs", "", "take check-ins, and expect the jobs in this `file`")
	flags.BoolVar(&s.Sentry, "sentry", false, "take errors and check-ins from Sentry's SDKs")
	flags.StringVar(&s.Poll, "poll", "", "poll the API at this `URL` for errors")
	flags.StringVar(&s.Preset, "preset", "", "the `kind` of that API, such as loki or elasticsearch")
	flags.StringVar(&s.Query, "query", "", "the preset's `query`")
	flags.StringArrayVar(&s.PollHeaders, "poll-header", nil, "send the header of this `name` to that API, with a value from the environment; may be repeated")
	flags.StringVar(&s.Format, "format", "", "the destination's `format`: json, slack, discord, teams, telegram, pagerduty, alertmanager or email (default $ALERT_FORMAT, or json)")
	flags.StringSliceVar(&s.MailTo, "mail-to", nil, "send alerts by e-mail to these `addresses`")
	flags.StringVar(&s.MailFrom, "mail-from", "", "the `address` that e-mail comes from")
	flags.BoolVar(&s.Watchdog, "watchdog", false, "ping an outside monitor while all is well")

	command.RunE = func(command *cobra.Command, _ []string) error {
		s.addDefaults()
		if err := s.check(); err != nil {
			return err
		}
		functions := template.FuncMap{
			"quote": quoteYAML, "join": strings.Join, "variable": headerVariable,
			"key": keyFrom, "newPingKey": rand.Text, "newSentryKey": newSentryKey,
		}
		err := template.Must(template.New("starter").Funcs(functions).Parse(starterTemplate)).Execute(command.OutOrStdout(), s)
		for _, name := range s.variables() {
			if os.Getenv(name) == "" {
				// It is a comment, so that a configuration saved with it still loads.
				command.PrintErrf("# %s is not set. Give it to the collector, or alerts may reach no one.\n", name)
			}
		}
		return err
	}
	return command
}

func (s *starter) addDefaults() {
	s.Format, s.Preset = strings.ToLower(s.Format), strings.ToLower(s.Preset)
	s.CheckIns = s.CheckIns || s.Jobs != ""
	if s.AlertReceivers() == nil {
		s.OTLP, s.CheckIns = true, true
	}
	if s.Format == "" && len(s.MailTo) > 0 {
		s.Format = "email"
	}
}

func (s starter) check() error {
	var errs []error
	if s.Format != "" {
		errs = append(errs, check.KeyOf("--format", s.Format, formatVariables))
	}
	if isMail := s.Format == "email"; isMail != (len(s.MailTo) > 0) || isMail != (s.MailFrom != "") {
		errs = append(errs, errors.New("e-mail needs both --mail-to and --mail-from, and no other format takes them"))
	}
	if s.Poll != "" {
		errs = append(errs, httpclient.CheckURL("--poll", s.Poll))
	} else if s.Preset != "" || s.Query != "" || len(s.PollHeaders) > 0 {
		errs = append(errs, errors.New("--preset, --query and --poll-header need --poll"))
	}
	if strings.ContainsAny(strings.Join(s.PollHeaders, ""), ":= ") {
		errs = append(errs, errors.New("--poll-header takes only a name, such as Authorization; its value comes from the environment"))
	}
	return errors.Join(errs...)
}

// CheckInReceivers returns the receivers that can bring check-ins.
func (s starter) CheckInReceivers() (names []string) {
	for name, wanted := range map[string]bool{"otlp": s.OTLP, "checkin": s.CheckIns, "log_poll": s.Poll != "", "sentry": s.Sentry} {
		if wanted {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// AlertReceivers returns those of the pipeline that ends in the destination.
func (s starter) AlertReceivers() []string {
	names := s.CheckInReceivers()
	if names != nil {
		names = append(names, "heartbeat")
	}
	if len(s.Logs) > 0 {
		names = append(names, "log_tail")
	}
	return names
}

func (s starter) variables() []string {
	names := slices.Clone(formatVariables[cmp.Or(s.Format, "json")])
	for _, header := range s.PollHeaders {
		names = append(names, headerVariable(header))
	}
	if s.Watchdog {
		names = append(names, "WATCHDOG_URL")
	}
	return names
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

func headerVariable(header string) string {
	return "POLL_" + notInVariable.ReplaceAllString(strings.ToUpper(header), "_")
}

// plainKey is one that means the same inside ${…} and in YAML.
var plainKey = regexp.MustCompile(`^[\w.~+=-]+$`)

// keyFrom returns a reference to a key's variable. Jobs may already use the key that is set, so that is
// the default, and a start without the variable does not turn them away.
func keyFrom(variable, newKey string) string {
	key := cmp.Or(os.Getenv(variable), newKey)
	if !plainKey.MatchString(key) {
		return "${env:" + variable + "}"
	}
	return "${env:" + variable + ":-" + key + "}"
}

// newSentryKey has the shape of Sentry's own, which some SDKs insist on.
func newSentryKey() string {
	key := make([]byte, 16)
	_, _ = rand.Read(key) // It never fails.
	return hex.EncodeToString(key)
}

// quoteYAML writes text, or a list of it, so that the collector expands nothing in it.
func quoteYAML(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "$", "$$"), err
}
