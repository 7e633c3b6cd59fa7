package incident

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
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// The roles.
const (
	Gateway = "gateway"
	Agent   = "agent"
)

// The keys of group_by that are not attributes.
const (
	keyClass       = "error.class"
	keyFingerprint = "error.fingerprint"
)

const minPlayerKey = 16

// Config is the processor's configuration, apart from its storage.
type Config struct {
	Role  string `mapstructure:"role"`
	Rules []Rule `mapstructure:"rules"`
	// Node is an agent's name, and CheckInInterval how often it says that it is alive.
	Node            string        `mapstructure:"node"`
	CheckInInterval time.Duration `mapstructure:"checkin_interval"`

	PlayerAttribute string              `mapstructure:"player_attribute"`
	PlayerKey       configopaque.String `mapstructure:"player_key"`
	Redaction       redact.Config       `mapstructure:"redaction"`
	// MergeJobFailures makes one incident of a job's errors and its job_failed alert.
	MergeJobFailures bool `mapstructure:"merge_job_failures"`

	Retention time.Duration `mapstructure:"retention"`
	MaxGroups int           `mapstructure:"max_groups"`
	MaxIDs    int           `mapstructure:"max_ids"`
}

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
	return Config{
		Role: Gateway, CheckInInterval: 15 * time.Second, PlayerAttribute: record.Player, MergeJobFailures: true,
		Retention: 7 * 24 * time.Hour, MaxGroups: 200_000, MaxIDs: 1_500_000,
	}
}

// NewRule returns the rule that applies when there is none.
func NewRule() Rule {
	return Rule{
		Name:      "game_job_failure",
		GroupBy:   []string{record.Service, record.Game, record.Job, keyClass},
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

func isErrorKey(key string) bool { return key == keyClass || key == keyFingerprint }

// Validate implements the collector's configuration check, which also visits each rule.
func (c Config) Validate() error {
	errs := []error{
		check.OneOf("role", c.Role, Gateway, Agent),
		check.AtLeast("checkin_interval", c.CheckInInterval, time.Second),
		check.Required("player_attribute", c.PlayerAttribute),
		check.AtLeast("retention", c.Retention, 0),
		check.AtLeast("max_groups", c.MaxGroups, 1),
		check.AtLeast("max_ids", c.MaxIDs, 1000),
	}
	if c.CheckInInterval > checkin.MaxAgentInterval {
		errs = append(errs, fmt.Errorf("checkin_interval is %v, and must be at most %v", c.CheckInInterval, checkin.MaxAgentInterval))
	}
	if len(c.PlayerKey) < minPlayerKey && (c.PlayerKey != "" || c.Role == Agent) {
		errs = append(errs, fmt.Errorf("player_key must be a secret of at least %d characters, the same on the gateway and every agent", minPlayerKey))
	}
	for i, rule := range c.Rules {
		if slices.ContainsFunc(c.Rules[:i], func(other Rule) bool { return other.Name == rule.Name }) {
			errs = append(errs, fmt.Errorf("rules::%d: name is %q, and must differ from every other rule's", i, rule.Name))
		}
	}
	return errors.Join(errs...)
}

// A name goes into the Idempotency-Key header, and is the alertname in Alertmanager.
var ruleName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// Validate implements the collector's configuration check.
func (r Rule) Validate() error {
	_, err := compile(r)
	errs := []error{err, check.AtLeast("repeat_interval", r.RepeatInterval, 0), check.AtLeast("resolve_after", r.ResolveAfter, time.Millisecond)}
	if !ruleName.MatchString(r.Name) {
		errs = append(errs, fmt.Errorf("name is %q, and must be 1 to 100 letters, digits, dots, hyphens and underscores", r.Name))
	}
	if r.Name == TypeOverflow || r.Name == TypeMismatch {
		errs = append(errs, fmt.Errorf("name is %q, and must not be the type of a built-in alert", r.Name))
	}
	if i := slices.IndexFunc(r.GroupBy, isErrorKey); i >= 0 && r.Threshold.Ratio > 0 {
		errs = append(errs, fmt.Errorf("group_by has %s, which must be left out with threshold::ratio: the good records of a group have none", r.GroupBy[i]))
	}
	return errors.Join(errs...)
}

// Validate implements the collector's configuration check.
func (t Threshold) Validate() error {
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
