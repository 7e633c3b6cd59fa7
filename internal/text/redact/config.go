package redact

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Config changes the built-in rules.
type Config struct {
	// Patterns are regular expressions whose matches are removed.
	Patterns []string `mapstructure:"patterns"`
	// Attributes are names whose values are removed, as attributes and after `name=` in text.
	Attributes []string `mapstructure:"attributes"`
	// Keep has regular expressions whose matches stay, unless they are credentials.
	Keep []string `mapstructure:"keep"`
}

// Validate implements the collector's configuration check.
func (c Config) Validate() error {
	return errors.Join(checkPatterns("patterns", c.Patterns), checkPatterns("keep", c.Keep))
}

func checkPatterns(key string, patterns []string) error {
	var errs []error
	for i, pattern := range patterns {
		_, err := regexp.Compile(pattern)
		errs = append(errs, check.Key(fmt.Sprintf("%s[%d]", key, i), err))
	}
	return errors.Join(errs...)
}
