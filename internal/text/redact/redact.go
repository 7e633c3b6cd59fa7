// Package redact removes secrets and player identifiers from text that is stored or sent.
package redact

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

const (
	// Mask stands where a value was removed.
	Mask = "[redacted]"

	// MaxText is the bytes kept of a message.
	MaxText = 2000
	// MaxLabel is the bytes kept of a single value.
	MaxLabel = 256

	// margin is how much more than is kept gets searched, so that a secret across the cut is whole.
	// Its outermost bytes, the fringe, may hold a part of one that no rule knows, and are never shown.
	margin = 8 << 10
	fringe = 1 << 10

	// maxPasses bounds the search for what only the masks of an earlier pass have set apart.
	maxPasses = 8

	ellipsis = "…"
)

// Config adds to the built-in rules.
type Config struct {
	// Patterns are regular expressions whose matches are removed.
	Patterns []string `mapstructure:"patterns"`
	// Attributes are names whose values are removed, as attributes and after `name=` in text.
	Attributes []string `mapstructure:"attributes"`
}

// Validate implements the collector's configuration check.
func (c Config) Validate() error {
	var errs []error
	for i, pattern := range c.Patterns {
		_, err := regexp.Compile(pattern)
		errs = append(errs, check.Key(fmt.Sprintf("patterns[%d]", i), err))
	}
	return errors.Join(errs...)
}

// Redactor applies the rules. The zero value has the built-in ones. Redacting its results again
// changes nothing.
type Redactor struct {
	patterns []*regexp.Regexp
	names    []string // squeezed
	known    []string // in lower case
	spared   []string // in lower case
}

// New returns the redactor for a valid configuration.
func New(config Config) Redactor {
	var r Redactor
	for _, name := range config.Attributes {
		if name = squeeze(name); name != "" {
			r.names = append(r.names, name)
		}
	}
	for _, pattern := range config.Patterns {
		r.patterns = append(r.patterns, regexp.MustCompile(pattern))
	}
	return r
}

// Head redacts text and keeps at most limit bytes of its start.
func (r Redactor) Head(text string, limit int) string { return r.head(text, limit, allRules) }

func (r Redactor) head(text string, limit int, rules []rule) string {
	long := len(text) > limit+margin
	text = Plain(text[:min(len(text), limit+margin)])
	if long {
		shown := replace(text, 0, max(0, len(text)-fringe), r.search(text, rules))
		text = Cut(strings.ToValidUTF8(shown, "")+ellipsis, limit)
	}
	return r.settle(text, rules, func(text string) string { return Cut(text, limit) })
}

// Excerpt redacts all of an error or a stack trace, and then cuts it as [Excerpt] does.
func (r Redactor) Excerpt(text string, limit int) string {
	return r.settle(Plain(text), allRules, func(text string) string { return Excerpt(text, limit) })
}

// Tail redacts text and keeps at most limit bytes of its end.
func (r Redactor) Tail(text string, limit int) string {
	text = Plain(text)
	// A request body can start any distance before the part that is kept.
	if len(text) > limit+margin {
		text = replace(text, 0, len(text), r.appendNamedValues(nil, text))
	}
	if len(text) > limit+margin {
		text = text[len(text)-limit-margin:]
		shown := replace(text, fringe, len(text), r.search(text, allRules))
		text = cutStart(ellipsis+strings.ToValidUTF8(shown, ""), limit)
	}
	return r.settle(text, allRules, func(text string) string { return cutStart(text, limit) })
}

// Attribute redacts the value of a named attribute.
func (r Redactor) Attribute(key, value string) string {
	switch {
	case value == "":
		return ""
	case r.kindOf(key).hides(value):
		return Mask
	case key == record.RunID || key == record.Deployment || key == record.Host:
		// These are shaped like a UUID or an address as a matter of course.
		return r.head(value, MaxLabel, certainRules)
	}
	return r.Head(value, MaxLabel)
}

// settle redacts and cuts until that changes nothing.
func (r Redactor) settle(text string, rules []rule, cut func(string) string) string {
	for range maxPasses {
		before := text
		if text = cut(replace(text, 0, len(text), r.search(text, rules))); text == before {
			break
		}
	}
	return text
}

func (r Redactor) search(text string, rules []rule) []span {
	lower := lowerASCII(text)
	spans := r.appendNamedValues(appendMasks(nil, text), text)
	for _, rule := range rules {
		spans = rule.appendSpans(spans, text, lower)
	}
	for _, pattern := range r.patterns {
		for _, match := range pattern.FindAllStringIndex(text, -1) {
			spans = append(spans, span{match[0], match[1], Mask})
		}
	}
	return r.appendKnown(spans, lower)
}

var colour = regexp.MustCompile("\x1b(?:\\[[0-9;]*[A-Za-z])?")

// Plain returns valid UTF-8 without a terminal's colours, which loggers put between a name and its value.
func Plain(text string) string {
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = colour.ReplaceAllLiteralString(text, "")
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Cut shortens valid UTF-8 to limit bytes, between characters, and marks the cut. The result never
// holds on to a longer string's memory.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// cutStart is [Cut] from the other end.
func cutStart(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-limit+len(ellipsis):], "")
}
