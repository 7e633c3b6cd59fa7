package heartbeat

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

const (
	defaultGrace      = time.Minute
	defaultMaxRuntime = 30 * time.Minute
	defaultRepeat     = time.Hour
	// maxEarly is how long before its slot a run may start, since clocks differ.
	maxEarly = time.Minute

	nodesOne  = "one"
	nodesEach = "each"
)

// Spec describes a job. With neither Schedule nor Every, only its runs are watched.
type Spec struct {
	Name string `mapstructure:"name" yaml:"name" cbor:"name"`
	Game string `mapstructure:"game" yaml:"game" cbor:"game,omitempty"`

	Schedule string        `mapstructure:"schedule" yaml:"schedule" cbor:"schedule,omitempty"`
	Timezone string        `mapstructure:"timezone" yaml:"timezone" cbor:"timezone,omitempty"`
	Dialect  string        `mapstructure:"dialect" yaml:"dialect" cbor:"dialect,omitempty"`
	Every    time.Duration `mapstructure:"every" yaml:"every" cbor:"every,omitempty"`

	Grace        *time.Duration `mapstructure:"grace" yaml:"grace" cbor:"grace,omitempty"`
	MaxRuntime   time.Duration  `mapstructure:"max_runtime" yaml:"max_runtime" cbor:"maxRuntime,omitempty"`
	AllowOverlap bool           `mapstructure:"allow_overlap" yaml:"allow_overlap" cbor:"allowOverlap,omitempty"`
	Nodes        string         `mapstructure:"nodes" yaml:"nodes" cbor:"nodes,omitempty"`

	FailAfter    int           `mapstructure:"fail_after" yaml:"fail_after" cbor:"failAfter,omitempty"`
	RecoverAfter int           `mapstructure:"recover_after" yaml:"recover_after" cbor:"recoverAfter,omitempty"`
	MinItems     int64         `mapstructure:"min_items" yaml:"min_items" cbor:"minItems,omitempty"`
	SlowAfter    time.Duration `mapstructure:"slow_after" yaml:"slow_after" cbor:"slowAfter,omitempty"`

	Severity       alert.Severity    `mapstructure:"severity" yaml:"severity" cbor:"severity,omitempty"`
	Labels         map[string]string `mapstructure:"labels" yaml:"labels" cbor:"labels,omitempty"`
	Runbook        string            `mapstructure:"runbook" yaml:"runbook" cbor:"runbook,omitempty"`
	RepeatInterval *time.Duration    `mapstructure:"repeat_interval" yaml:"repeat_interval" cbor:"repeatInterval,omitempty"`
}

func (s *Spec) grace() time.Duration      { return *cmp.Or(s.Grace, new(defaultGrace)) }
func (s *Spec) repeat() time.Duration     { return *cmp.Or(s.RepeatInterval, new(defaultRepeat)) }
func (s *Spec) maxRuntime() time.Duration { return cmp.Or(s.MaxRuntime, defaultMaxRuntime) }
func (s *Spec) key() string               { return jobid.Key(s.Name, s.Game) }

// expression is all that decides a job's slots.
type expression struct {
	cron, dialect, timezone string
	every                   time.Duration
}

func (s *Spec) expression() expression { return expression{s.Schedule, s.Dialect, s.Timezone, s.Every} }

func (x expression) String() string {
	switch {
	case x.every > 0:
		return "every " + x.every.String()
	case x.cron != "":
		return x.cron + " in " + cmp.Or(x.timezone, "UTC")
	}
	return ""
}

// crons parses each expression once, however many jobs share it.
type crons map[expression]*schedule.Cron

// parse returns nil for a job without a cron schedule.
func (c crons) parse(s *Spec) (cron *schedule.Cron, err error) {
	x := s.expression()
	cron = c[x]
	if cron == nil && x.cron != "" {
		cron, err = schedule.Parse(x.cron, x.dialect, x.timezone)
		c[x] = cron
	}
	return cron, err
}

func (s *Spec) check(parsed crons) error {
	_, err := parsed.parse(s)
	errs := []error{
		err, check.Required("name", s.Name), check.OneOf("nodes", cmp.Or(s.Nodes, nodesOne), nodesOne, nodesEach),
		check.AtLeast("every", s.Every, 0), check.AtLeast("grace", s.grace(), 0),
		check.AtLeast("max_runtime", s.MaxRuntime, 0), check.AtLeast("repeat_interval", s.repeat(), 0),
		check.AtLeast("fail_after", cmp.Or(s.FailAfter, 1), 1), check.AtLeast("recover_after", cmp.Or(s.RecoverAfter, 1), 1),
		check.AtLeast("min_items", s.MinItems, 0), check.AtLeast("slow_after", s.SlowAfter, 0),
	}
	if len(s.Name) > redact.MaxLabel || len(s.Game) > redact.MaxLabel {
		errs = append(errs, fmt.Errorf("name and game must each be at most %d bytes", redact.MaxLabel))
	}
	if s.Schedule != "" && s.Every != 0 {
		errs = append(errs, errors.New("schedule and every are both set, and only one may be"))
	}
	if s.Every > 0 {
		errs = append(errs, check.AtLeast("every", s.Every, 10*time.Millisecond))
	}
	return errors.Join(errs...)
}

// Check reports what is wrong with a list of jobs, up to a screenful.
func Check(specs iter.Seq[Spec]) error {
	const maxErrors = 10
	var errs []error
	parsed, listed := crons{}, map[string]bool{}
	for s := range specs {
		if len(errs) == maxErrors {
			break
		}
		err, key := s.check(parsed), s.key()
		if s.MaxRuntime > 0 && s.SlowAfter >= s.MaxRuntime {
			err = errors.Join(err, fmt.Errorf("slow_after is %v, and must be less than max_runtime, which is %v", s.SlowAfter, s.MaxRuntime))
		}
		if listed[key] {
			err = errors.Join(err, errors.New("it is listed twice; two jobs of one name need different games"))
		}
		listed[key] = true
		if err != nil {
			errs = append(errs, fmt.Errorf("job %q: %w", s.Name, err))
		}
	}
	return errors.Join(errs...)
}
