package silence

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Config is a recurring silence in the console's configuration.
type Config struct {
	Match    matcher.Unchecked `mapstructure:"match"`
	Schedule string            `mapstructure:"schedule"`
	Timezone string            `mapstructure:"timezone"`
	For      time.Duration     `mapstructure:"for"`
	Comment  string            `mapstructure:"comment"`
}

// Validate implements the collector's configuration check.
func (c Config) Validate() error {
	errs := []error{
		check.Key("match", CheckMatch(matcher.Matcher(c.Match), func(string) bool { return false })),
		check.Required("schedule", c.Schedule), check.AtLeast("for", c.For, time.Second),
	}
	if c.Schedule != "" {
		s, err := c.Silence()
		if err == nil {
			err = s.Recurs.Check(time.Now())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Silence returns the silence that is configured. Its id stays the same when others are added.
func (c Config) Silence() (Silence, error) {
	match := matcher.Matcher(c.Match)
	recurs, err := NewRecurrence(c.Schedule, c.Timezone, c.For)
	id := "config-" + alert.GroupKey(match.String(), c.Schedule, c.Timezone, c.For.String())[:8]
	return Silence{ID: id, Match: match, Comment: c.Comment, Configured: true, Recurs: recurs}, err
}

// CheckMatch is [matcher.Matcher.Check], and also refuses what would hide every alert by mistake.
func CheckMatch(m matcher.Matcher, isLabel func(name string) bool) error {
	if len(m) == 0 {
		return errors.New("it needs a field or a label; type=* matches every alert")
	}
	for _, pattern := range m {
		if slices.ContainsFunc(slices.Concat(pattern.Is, pattern.Not), func(value string) bool { return value != "" }) {
			return m.Check(isLabel)
		}
	}
	// The usual cause is a script's unset variable.
	return errors.New("it has only empty values, and so would hide every alert that lacks those fields")
}

// CheckDestinations refuses a destination that does not exist. After a `not`, it would silence the one that was to be spared.
func CheckDestinations(match matcher.Matcher, names []string) error {
	pattern := match[matcher.Destination]
	for _, glob := range slices.Concat(pattern.Is, pattern.Not) {
		if !slices.ContainsFunc(names, func(name string) bool { return matcher.Glob(glob, name) }) {
			return fmt.Errorf("no destination is named %q; there are: %s", glob, strings.Join(names, ", "))
		}
	}
	return nil
}
