// Package rows turns what a log API sends, or a file saved from one, into log records. It reads a
// JSON array, an array at a path, or JSON lines, as a stream and with numbers kept exact.
//
//	decoder, err := rows.NewDecoder(rows.DefaultMapping(), "")
//	_, err = decoder.Decode(file, func(row *rows.Row) error {
//		row.CopyTo(records.AppendEmpty(), time.Now())
//		return nil
//	})
package rows

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// Mapping says where the rows of a reply are, and what their fields mean.
type Mapping struct {
	// Records is the path to the array of rows. Empty means the reply itself, or its lines. In
	// `groups[].rows` each group has an array of its own, and a final `?` lets the array be absent.
	Records string `mapstructure:"records"`
	Fields  Fields `mapstructure:"fields"`
	// Timezone is the zone of times that state none.
	Timezone string `mapstructure:"timezone"`
}

// Fields holds a [Path] for each meaning. An empty one is not read.
type Fields struct {
	// ID may join several paths with `+`. A row without one is identified by its content.
	ID         string `mapstructure:"id"`
	Time       string `mapstructure:"time"`
	Message    string `mapstructure:"message"`
	Severity   string `mapstructure:"severity"`
	Game       string `mapstructure:"game"`
	Job        string `mapstructure:"job"`
	ErrorClass string `mapstructure:"error_class"`
	// Exception is a language's type of error, which says less than a class of the user's own.
	Exception string `mapstructure:"exception"`
	// Cause is an exception's message, where the row has it apart from its own.
	Cause       string `mapstructure:"cause"`
	Environment string `mapstructure:"environment"`
	Deployment  string `mapstructure:"deployment"`
	Service     string `mapstructure:"service"`
	Host        string `mapstructure:"host"`
	RunID       string `mapstructure:"run_id"`
	TraceID     string `mapstructure:"trace_id"`
	Stack       string `mapstructure:"stack"`
	Player      string `mapstructure:"player"`
	// Attributes maps the names of further attributes to their paths.
	Attributes map[string]string `mapstructure:"attributes"`
	// Within lists the parts of a row in which a path is tried when the row itself lacks it.
	Within string `mapstructure:"within"`
}

// DefaultMapping returns the mapping of the default row shape.
func DefaultMapping() Mapping {
	return Mapping{Fields: Fields{
		ID: "id", Time: "occurredAt", Message: "message",
		Game: "game", Job: "job", ErrorClass: "errorClass", Deployment: "deployment",
		RunID: "runId", TraceID: "traceId", Stack: "stack", Player: "playerId",
	}}
}

// Validate implements the collector's configuration check.
func (m Mapping) Validate() error {
	_, err := schedule.Zone(m.Timezone)
	if strings.Count(m.Records, groupMark) > 1 {
		err = errors.Join(err, fmt.Errorf("records is %q, and may have %q only once", m.Records, groupMark))
	}
	return err
}

const groupMark = "[]."

// location is a parsed [Mapping.Records].
type location struct {
	array    string
	inGroup  string // the array within each element of the first
	optional bool
}

func parseLocation(records string) (l location) {
	records, l.optional = strings.CutSuffix(strings.TrimSpace(records), "?")
	l.array, l.inGroup, _ = strings.Cut(records, groupMark)
	l.array = strings.TrimSuffix(l.array, "[]")
	return l
}

// paths is the parsed [Fields].
type paths struct {
	id                               [][]route
	time, message, severity, traceID []route
	within                           []part
	noTime                           error // why a row is undated
	// texts are the attributes with a meaning to jobwatch. The extras keep their JSON type.
	texts, extras []attribute
	names         names
}

type attribute struct {
	name string
	path []route
}

func parseFields(f Fields) paths {
	p := paths{
		time: parseRoutes(f.Time), message: parseRoutes(f.Message), severity: parseRoutes(f.Severity),
		traceID: parseRoutes(f.TraceID), within: parseParts(f.Within),
		noTime: fmt.Errorf("%w at %q (`fields.time`)", errNoTime, strings.TrimSpace(f.Time)),
		texts: parseAttributes(map[string]string{
			record.Game: f.Game, record.Job: f.Job, record.ErrorType: f.ErrorClass, record.Deployment: f.Deployment,
			record.Service: f.Service, record.Host: f.Host, record.RunID: f.RunID,
			record.Stacktrace: f.Stack, record.Player: f.Player,
			record.ExceptionType: f.Exception, record.ExceptionMessage: f.Cause, record.Environment: f.Environment,
		}),
		extras: parseAttributes(f.Attributes),
	}
	for path := range strings.SplitSeq(f.ID, "+") {
		p.id = append(p.id, parseRoutes(path))
	}
	p.names = names{}
	p.names.add(strings.Join([]string{f.ID, f.Time, f.Message, f.Severity, f.TraceID, f.Within}, "|"))
	for _, a := range slices.Concat(p.texts, p.extras) {
		for _, route := range a.path {
			p.names.add(route.path)
		}
	}
	return p
}

func parseAttributes(byName map[string]string) (attributes []attribute) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if path := parseRoutes(byName[name]); len(path) > 0 {
			attributes = append(attributes, attribute{name, path})
		}
	}
	return attributes
}
