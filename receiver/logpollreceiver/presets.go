package logpollreceiver

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// presets describe known APIs in the keys that a user could write. They start from the default
// fields, so `game`, `job` and `errorClass` are found in whatever `within` names.
var presets = map[string]func(*Config){
	"loki": func(c *Config) {
		c.Path = "/loki/api/v1/query_range"
		c.Params = map[string]Param{
			"query": "{{ .Query }}", "start": "{{ .From.UnixNano }}", "end": "{{ .To.UnixNano }}",
			"limit": "{{ .PageSize }}", "direction": "forward",
		}
		c.Pagination.Type, c.Pagination.PageSize, c.Pagination.Precision = bySplit, 5000, time.Nanosecond
		c.FailIf = []string{"status=error", "data.resultType=matrix"}
		c.Mapping.Records = "data.result[].values"
		// A row is [time, line]. The line comes before the labels, whose `job` is often the shipper's.
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time, f.Message = "1 | 2.structuredMetadata | 2.parsed | stream", "", "0", "message | msg | 1"
		f.Severity, f.Service, f.Host = "level | severity", "service_name", "host"
	},

	"elasticsearch": elasticsearch,
	"opensearch":    elasticsearch,

	"victorialogs": func(c *Config) {
		c.Path = "/select/logsql/query"
		c.Params = map[string]Param{"query": "{{ .Query }}", "start": "{{ .From }}", "end": "{{ .To }}"}
		c.Pagination.Type = noPages
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time, f.Message = "_msg", "", "_time", "message | msg | _msg"
		f.Severity, f.Service, f.Host = "level | severity | severity_text | log.level", "service.name", "host.name | host"
		addConventions(c)
	},

	"sentry": func(c *Config) {
		c.Path = "/api/0/projects/{{ .Project }}/events/"
		c.Params = map[string]Param{"query": "{{ .Query }}", "start": "{{ .From }}", "end": "{{ .To }}"}
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time, f.Message = "tags", "eventID | id", "dateCreated", "message | metadata.value | title"
		f.Severity, f.Host, f.Player = "level", "server_name", "playerId | user.id | user.username | user.email"
		f.ErrorClass, f.Deployment = "errorClass | metadata.type", "deployment | release"
	},

	"datadog": func(c *Config) {
		c.Method, c.Path = http.MethodPost, "/api/v2/logs/events/search"
		c.Body = `{"filter": {"query": "{{ .Query }}", "from": "{{ .From.UnixMilli }}", "to": "{{ .To.UnixMilli }}"}, "sort": "timestamp",
			"page": {"limit": {{ .PageSize }}{{ if .Token }}, "cursor": {{ json .Token }}{{ end }}}}`
		c.Pagination.Type, c.Pagination.Path, c.Pagination.PageSize = byToken, "meta.page.after", 1000
		c.FailIf = []string{"meta.status=timeout", "meta.warnings"}
		c.Mapping.Records = "data"
		f := &c.Mapping.Fields
		f.Within, f.Time = "attributes | attributes.attributes | attributes.tags", "timestamp"
		f.Severity, f.Service, f.Host, f.Player = "status", "service", "host", "playerId | usr.id"
		f.ErrorClass, f.Deployment, f.Stack = "errorClass | error.kind", "deployment | version", "stack | error.stack"
	},

	"gcp": func(c *Config) {
		c.Method, c.Path = http.MethodPost, "/v2/entries:list"
		// The line break ends a comment in the query.
		c.Body = `{"resourceNames": ["projects/{{ .Project }}"], "orderBy": "timestamp asc", "pageSize": {{ .PageSize }},
			"filter": "timestamp>=\"{{ .From }}\" AND timestamp<\"{{ .To }}\" AND ({{ .Query }}\n)"
			{{- if .Token }}, "pageToken": {{ json .Token }}{{ end }}}`
		c.Pagination.Type, c.Pagination.Path, c.Pagination.PageSize = byToken, "nextPageToken", 1000
		c.FailIf = []string{"error"}
		c.Mapping.Records = "entries?"
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time = "jsonPayload | labels | resource.labels", "logName + timestamp + insertId", "timestamp"
		f.Message = "textPayload | message | msg | protoPayload.status.message"
		f.Severity, f.Service, f.TraceID = "severity", "serviceContext.service | service_name", "trace"
		f.Deployment, f.Stack = "deployment | serviceContext.version", "stack | stack_trace"
	},
}

// elasticsearch needs no point in time, whose API differs between products and releases. _seq_no is
// the same on every replica and unique within a shard, and search_after reads ties across shards again.
func elasticsearch(c *Config) {
	c.Method, c.Path = http.MethodPost, "/_search"
	c.Params = map[string]Param{"allow_partial_search_results": "false"}
	c.Body = `{"size": {{ .PageSize }}, "track_total_hits": false,
		"query": {"bool": {"filter": [
			{"range": {"{{ .TimeField }}": {"gte": "{{ .From }}", "lt": "{{ .To }}", "format": "strict_date_optional_time_nanos"}}},
			{"query_string": {"query": "{{ .Query }}"}}]}},
		"sort": [
			{"{{ .TimeField }}": {"order": "asc", "unmapped_type": "date", "numeric_type": "date_nanos"}},
			{"_seq_no": {"order": "asc", "unmapped_type": "long"}}]
		{{- if .Token }}, "search_after": {{ json .Token }}{{ end }}}`
	c.Pagination.Type, c.Pagination.Path, c.Pagination.PageSize = bySearchAfter, "sort", 1000
	c.FailIf = []string{"timed_out", "terminated_early", "_shards.failed", "_clusters.skipped", "_clusters.partial", "_clusters.failed"}
	c.Mapping.Records = "hits.hits"
	f := &c.Mapping.Fields
	f.Within, f.ID, f.Time = "_source | _source.labels | _source.attributes", "_index + _id", "@timestamp"
	f.Message, f.Severity = "message | error.message | body", "log.level | level | severity"
	f.Service, f.Host = "service.name", "host.name"
	addConventions(c)
}

// addConventions also reads the names that OpenTelemetry and the Elastic Common Schema give to fields.
func addConventions(c *Config) {
	f := &c.Mapping.Fields
	f.Game, f.Job = "game.name | game", "job.name | job"
	f.ErrorClass, f.Deployment = "errorClass | error.type | exception.type", "service.version | deployment"
	f.RunID, f.TraceID = "runId | job.run.id", "traceId | trace_id | trace.id"
	f.Stack, f.Player = "stack | error.stack_trace | exception.stacktrace", "playerId | user.id"
}

// projectPaths match the end of an endpoint that names the project: the API's address, or a browser's.
var projectPaths = map[string]*regexp.Regexp{
	"sentry": regexp.MustCompile(`(?:/api/0/projects/([^/]+)|/organizations/([^/]+)/projects)(/[^/]+)(?:/events)?/?$`),
	"gcp":    regexp.MustCompile(`(?:/v2)?/projects/([^/]+)/?$`),
}

// findProject moves the project from the endpoint to its own key, so that each spelling is the same source.
func (c *Config) findProject() error {
	pattern, needed := projectPaths[c.Preset]
	if !needed {
		return nil
	}
	c.Project = strings.Trim(c.Project, "/ ")
	if c.Preset == "gcp" {
		c.Project = strings.TrimPrefix(c.Project, "projects/")
	}
	address, query, hasQuery := strings.Cut(c.Client.Endpoint, "?")
	match := pattern.FindStringSubmatch(address)
	if match == nil {
		return nil
	}
	named := strings.Join(match[1:], "")
	if c.Project != "" && c.Project != named {
		return fmt.Errorf("project is %q, and the endpoint names another; set only one of them", c.Project)
	}
	c.Project, c.Client.Endpoint = named, strings.TrimSuffix(address, match[0])
	if hasQuery {
		c.Client.Endpoint += "?" + query
	}
	return nil
}

func (c *Config) validatePreset() error {
	switch {
	case c.Preset == "":
		return nil
	case c.Preset == "sentry" && strings.Count(c.Project, "/") != 1:
		return fmt.Errorf("project is %q, and must be organization/project unless the endpoint ends in /api/0/projects/ORGANIZATION/PROJECT", c.Project)
	case c.Preset == "sentry": // All its events are errors, so it needs no query.
		return nil
	case c.Preset == "gcp" && c.Project == "":
		return errors.New("project is required by the gcp preset, unless the endpoint ends in /projects/PROJECT")
	}
	return errors.Join(check.KeyOf("preset", c.Preset, presets), check.Required("query", c.Query))
}
