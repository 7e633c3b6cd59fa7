package logtext

import (
	"maps"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// Fields holds a path for each meaning, as in `user.id | user_id`. They are tried before the usual names.
type Fields struct {
	Time        string `mapstructure:"time"`
	Message     string `mapstructure:"message"`
	Severity    string `mapstructure:"severity"`
	Game        string `mapstructure:"game"`
	Job         string `mapstructure:"job"`
	ErrorClass  string `mapstructure:"error_class"`
	Exception   string `mapstructure:"exception"`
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
}

// A meaning is what a field of JSON or logfmt says. Those from firstAttribute on become attributes.
type meaning int

const (
	levelField meaning = iota
	timeField
	messageField
	stackField
	causeField
	traceIDField
	// clefField is in every event of Serilog's compact format, which leaves out the level Information.
	clefField
	// The rest of these belong to wrappers.
	dockerField
	streamField
	journalField
	priorityField
	processField
	hostField
	serviceField

	firstAttribute = hostField
)

// A usualField has the names that loggers give to one meaning, the best first.
type usualField struct {
	attribute, paths string
	configured       string
}

// usualFields is in the order of the meanings. To read another logger, add its names here.
func usualFields(f Fields) []usualField {
	return []usualField{
		levelField: {configured: f.Severity, paths: `@l level severity log.level levelname level_name lvl loglevel log_level logLevel
			Level LogLevel Severity @level severity_text severityText SeverityText record.level.name levelno severity_number severityNumber`},
		timeField: {configured: f.Time, paths: `time timestamp @timestamp ts @t occurredAt Timestamp Time asctime datetime timeMillis
			instant.epochSecond record.time.timestamp __REALTIME_TIMESTAMP t date`},
		messageField: {configured: f.Message, paths: `msg message short_message @m @mt RenderedMessage Message MessageTemplate @message
			record.message fields.message body.text body Body text event`},
		stackField: {configured: f.Stack, paths: `err.stack error.stack error.stack_trace exception.stacktrace stack stacktrace stack_trace
			stackTrace exc_info @x Exception exception traceback full_message`},
		causeField:    {configured: f.Cause, paths: `err.message error.message exception.message thrown.message err error`},
		traceIDField:  {configured: f.TraceID, paths: `trace_id traceId trace.id TraceId @tr`},
		clefField:     {paths: `@t`},
		dockerField:   {paths: `log`},
		streamField:   {paths: `stream`},
		journalField:  {paths: `MESSAGE`},
		priorityField: {paths: `PRIORITY`},
		processField:  {paths: `_PID`},
		hostField:     {record.Host, `host.name hostname _HOSTNAME host`, f.Host},
		serviceField:  {record.Service, `service.name service SYSLOG_IDENTIFIER _SYSTEMD_UNIT`, f.Service},

		{record.Game, `game.name game`, f.Game},
		{record.Job, `job.name job`, f.Job},
		{record.RunID, `job.run.id runId run_id`, f.RunID},
		{record.Deployment, `service.version deployment`, f.Deployment},
		{record.Player, `user.id playerId player_id`, f.Player},
		{record.ErrorType, `errorClass error_class`, f.ErrorClass},
		{record.ExceptionType, `err.type err.name error.type error.kind exception.type thrown.name`, f.Exception},
		{record.Environment, `deployment.environment.name environment`, f.Environment},
	}
}

// A rank orders the paths of one meaning, the best highest.
type rank int

const (
	// A level's number under a usual name ranks below any word, since it may be a player's level.
	numberRank     rank = 1 << 10
	usualRank      rank = 2 << 10
	configuredRank rank = 3 << 10
)

// schema is a tree of the names that are worth reading.
type schema struct {
	root node
	// attributes has the name of the attribute for each meaning, if it becomes one.
	attributes []string
}

type node struct {
	name    string
	targets []target
	// children is indexed by a name's length and first byte, which rule out most names.
	children *[64][]*node
}

type target struct {
	meaning meaning
	rank    rank
	path    string
}

func newSchema(f Fields) *schema {
	all := usualFields(f)
	for _, name := range slices.Sorted(maps.Keys(f.Attributes)) {
		all = append(all, usualField{attribute: name, configured: f.Attributes[name]})
	}
	s := new(schema)
	for m, field := range all {
		s.attributes = append(s.attributes, field.attribute)
		for i, path := range strings.Split(field.configured, "|") {
			path = strings.TrimSpace(path)
			s.root.add(path, target{meaning(m), configuredRank - rank(i), path})
		}
		for i, path := range strings.Fields(field.paths) {
			s.root.add(path, target{meaning(m), usualRank - rank(i), path})
		}
	}
	return s
}

// maxNesting bounds how many dots of a path can lead into an object, since each doubles its spellings.
const maxNesting = 8

// add enters every spelling of a path: a dot either leads into an object, or is part of a name.
func (n *node) add(path string, t target) {
	if path == "" {
		return
	}
	leaf := n.ensure(path)
	leaf.targets = append(leaf.targets, t)
	for i := 1; i < len(path) && strings.Count(path, ".") <= maxNesting; i++ {
		if path[i] == '.' {
			n.ensure(path[:i]).add(path[i+1:], t)
		}
	}
}

func bucketOf(name string) int { return (int(at(name, 0)) + 7*len(name)) % 64 }

func (n *node) ensure(name string) *node {
	if child := n.child(name); child != nil {
		return child
	}
	if n.children == nil {
		n.children = new([64][]*node)
	}
	child := &node{name: name}
	n.children[bucketOf(name)] = append(n.children[bucketOf(name)], child)
	return child
}

func (n *node) child(name string) *node {
	if n.children == nil {
		return nil
	}
	for _, child := range n.children[bucketOf(name)] {
		if child.name == name {
			return child
		}
	}
	return nil
}
