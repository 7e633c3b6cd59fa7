// Package logtext reads log text: it unwraps lines, joins them into records, and finds each record's
// level, time and fields. A [Reader] reads a file, and [Parser.Text] a text that is one record.
//
//	parser, err := logtext.NewParser(logtext.Options{})
//	reader := parser.NewReader(logtext.Checkpoint{}, func(r *logtext.Record) { r.CopyTo(records.AppendEmpty()) })
//	reader.Feed(data, modified)
//	reader.Flush()
package logtext

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
)

// Options say how text is read. The zero value reads every known format.
type Options struct {
	// Zone is that of times that state none. Nil is UTC.
	Zone *time.Location
	// MinSeverity makes a [Reader] pass over lower records. One without a level counts as information.
	MinSeverity plog.SeverityNumber
	// Fields describes JSON of another shape.
	Fields Fields
	// Pattern describes text of another shape: a regular expression with any of the groups time, level and message.
	Pattern string
}

// Parser is compiled [Options]. Any number of goroutines may share one.
type Parser struct {
	zone        *time.Location
	minSeverity plog.SeverityNumber
	pattern     *regexp.Regexp
	schema      *schema
	// texts has idle *textReaders.
	texts sync.Pool
}

// NewParser checks the options. Its errors name the key.
func NewParser(options Options) (*Parser, error) {
	p := &Parser{zone: cmp.Or(options.Zone, time.UTC), minSeverity: options.MinSeverity, schema: newSchema(options.Fields)}
	if options.Pattern == "" {
		return p, nil
	}
	var err error
	if p.pattern, err = regexp.Compile(options.Pattern); err != nil {
		return nil, fmt.Errorf("pattern: %w", err)
	}
	if max(p.pattern.SubexpIndex("time"), p.pattern.SubexpIndex("level"), p.pattern.SubexpIndex("message")) < 0 {
		return nil, errors.New("pattern needs a group named time, level or message, as in (?P<level>[A-Z]+)")
	}
	return p, nil
}

// readByPattern reports whether the user's pattern fits the line, and returns the time that it found.
func (p *Parser) readByPattern(l *line, text string, f *fields) (when string, ok bool) {
	match := p.pattern.FindStringSubmatch(text)
	if match == nil {
		return "", false
	}
	group := func(name string) string {
		if i := p.pattern.SubexpIndex(name); i >= 0 {
			return strings.TrimSpace(match[i])
		}
		return ""
	}
	message, level := cmp.Or(group("message"), text), group("level")
	if severity := Level("", level); severity != unknown {
		*l = line{}
		l.state(severity, level, message)
	} else {
		l.read(message, f)
	}
	l.format = "pattern"
	return group("time"), true
}
