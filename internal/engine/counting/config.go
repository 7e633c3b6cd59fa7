package counting

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/engine/distinct"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// The keys of group_by that are not attributes.
const (
	keyClass       = "error.class"
	KeyFingerprint = "error.fingerprint"
)

// Config says what is counted.
type Config struct {
	Rules []Rule `mapstructure:"rules"`

	PlayerAttribute string              `mapstructure:"player_attribute"`
	PlayerKey       configopaque.String `mapstructure:"player_key"`
	Redaction       redaction           `mapstructure:"redaction"`

	MaxGroups int `mapstructure:"max_groups"`
	MaxIDs    int `mapstructure:"max_ids"`
}

// redaction has no Validate, for the reason that [Config.Check] gives.
type redaction redact.Config

// Rule says which records are failures, which belong together, and when they are an incident.
type Rule struct {
	Name           string         `mapstructure:"name"`
	Conditions     []string       `mapstructure:"conditions"`
	GroupBy        []string       `mapstructure:"group_by"`
	Threshold      Threshold      `mapstructure:"threshold"`
	Severity       alert.Severity `mapstructure:"severity"`
	RepeatInterval time.Duration  `mapstructure:"repeat_interval"`
	ResolveAfter   time.Duration  `mapstructure:"resolve_after"`
	Runbook        string         `mapstructure:"runbook"`

	// Labels are on each of its alerts. LabelAttributes are too, where a record has them, and part its groups.
	Labels          map[string]string `mapstructure:"labels"`
	LabelAttributes []string          `mapstructure:"label_attributes"`
}

// Threshold is met by a window that reaches all of its figures.
type Threshold struct {
	Count   int64         `mapstructure:"count"`
	Window  time.Duration `mapstructure:"window"`
	Players int           `mapstructure:"players"`
	// Ratio is failures over all of the group's records, once there are MinTotal of those.
	Ratio    float64 `mapstructure:"ratio"`
	MinTotal int64   `mapstructure:"min_total"`
	// For is how long it must stay met.
	For time.Duration `mapstructure:"for"`
}

// NewConfig returns the defaults.
func NewConfig() Config {
	return Config{PlayerAttribute: record.Player, MaxGroups: 200_000, MaxIDs: 1_500_000}
}

// NewRule returns the rule that applies when there is none.
func NewRule() Rule {
	return Rule{
		Name:      "game_job_failure",
		GroupBy:   []string{record.Service, record.Environment, record.Game, record.Job, keyClass},
		Threshold: Threshold{Count: 1, Window: 10 * time.Minute},
		Severity:  alert.Error, RepeatInterval: time.Hour, ResolveAfter: 30 * time.Minute,
	}
}

// Unmarshal gives each rule its defaults.
func (r *Rule) Unmarshal(conf *confmap.Conf) error {
	*r = NewRule()
	if conf.IsSet("threshold::ratio") {
		r.GroupBy = slices.DeleteFunc(r.GroupBy, isErrorKey)
		r.Threshold.MinTotal = 20
	}
	return conf.Unmarshal(r)
}

func isErrorKey(key string) bool { return key == keyClass || key == KeyFingerprint }

// Check says all that is wrong. Nothing here has a Validate method, since the collector would put the
// Go name of each squashed field in its errors, as if it were a key.
func (c Config) Check() error {
	errs := []error{
		check.Required("player_attribute", c.PlayerAttribute),
		check.AtLeast("max_groups", c.MaxGroups, 1),
		check.AtLeast("max_ids", c.MaxIDs, 1000),
		check.Key("redaction", redact.Config(c.Redaction).Validate()),
	}
	for i, rule := range c.Rules {
		errs = append(errs, check.Key(fmt.Sprint("rules::", i), rule.check()))
		if slices.ContainsFunc(c.Rules[:i], func(other Rule) bool { return other.Name == rule.Name }) {
			errs = append(errs, fmt.Errorf("rules::%d: name is %q, and must differ from every other rule's", i, rule.Name))
		}
	}
	return errors.Join(errs...)
}

// A name goes into the Idempotency-Key header, and is the alertname in Alertmanager.
var ruleName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

func (r Rule) check() error {
	_, err := compile(r)
	errs := []error{
		err, r.checkLabels(), check.Key("threshold", r.Threshold.check()),
		check.AtLeast("repeat_interval", r.RepeatInterval, 0), check.AtLeast("resolve_after", r.ResolveAfter, time.Millisecond),
	}
	if !ruleName.MatchString(r.Name) {
		errs = append(errs, fmt.Errorf("name is %q, and must be 1 to 100 letters, digits, dots, hyphens and underscores", r.Name))
	}
	if r.Name == alert.TypeOverflow || newNotices()[r.Name] != nil {
		errs = append(errs, fmt.Errorf("name is %q, and must not be the type of a built-in alert", r.Name))
	}
	if i := slices.IndexFunc(r.GroupBy, isErrorKey); i >= 0 && r.Threshold.Ratio > 0 {
		errs = append(errs, fmt.Errorf("group_by has %s, which must be left out with threshold::ratio: the good records of a group have none", r.GroupBy[i]))
	}
	return errors.Join(errs...)
}

func (t Threshold) check() error {
	errs := []error{
		check.AtLeast("count", t.Count, 1), check.AtLeast("window", t.Window, time.Millisecond),
		check.AtLeast("min_total", t.MinTotal, 0),
	}
	if t.Players < 0 || t.Players > distinct.Exact {
		errs = append(errs, fmt.Errorf("players is %d, and must be from 0 to %d", t.Players, distinct.Exact))
	}
	if !(t.Ratio >= 0 && t.Ratio <= 1) {
		errs = append(errs, fmt.Errorf("ratio is %v, and must be from 0 to 1 (5%% is 0.05)", t.Ratio))
	}
	if t.MinTotal > 0 && t.Ratio == 0 {
		errs = append(errs, fmt.Errorf("min_total is %d, and needs a ratio", t.MinTotal))
	}
	if t.For < 0 || t.For/slotsPerWindow > t.Window {
		errs = append(errs, fmt.Errorf("for is %v, and must be from 0 to %d times the window", t.For, slotsPerWindow))
	}
	return errors.Join(errs...)
}

// CountsOnlyErrors reports whether a record below the severity error can change nothing.
func (c Config) CountsOnlyErrors() bool {
	return !slices.ContainsFunc(c.Rules, func(r Rule) bool { return len(r.Conditions) > 0 || r.Threshold.Ratio > 0 })
}
