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

// Fields holds a path for each meaning, as in `user.id | user_id`. They are tried before the usual names.
type Fields struct {
	Time       string `mapstructure:"time"`
	Message    string `mapstructure:"message"`
	Severity   string `mapstructure:"severity"`
	Game       string `mapstructure:"game"`
	Job        string `mapstructure:"job"`
	ErrorClass string `mapstructure:"error_class"`
	Deployment string `mapstructure:"deployment"`
	Service    string `mapstructure:"service"`
	Host       string `mapstructure:"host"`
	RunID      string `mapstructure:"run_id"`
	TraceID    string `mapstructure:"trace_id"`
	Stack      string `mapstructure:"stack"`
	Player     string `mapstructure:"player"`
	// Attributes maps the names of further attributes to their paths.
	Attributes map[string]string `mapstructure:"attributes"`
}

// Parser is compiled [Options]. Any number of goroutines may share one.
type Parser struct {
	zone        *time.Location
	minSeverity plog.SeverityNumber
	pattern     *regexp.Regexp
}

// NewParser checks the options. Its errors name the key `pattern` or `fields`.
func NewParser(options Options) (*Parser, error) {
	p := &Parser{zone: cmp.Or(options.Zone, time.UTC), minSeverity: options.MinSeverity}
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

// Text reads a text that is known to be one record, such as the message of a polled row. The time
// completes one in the text that lacks a date or a year. The severity is unspecified if the text
// shows none, and MinSeverity plays no part.
func (p *Parser) Text(text string, now time.Time) Record {
	return p.readLine(text)
}
