package logpollreceiver

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/rows"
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
		// A row is [time, line], and Fluent Bit wraps the line in `log`. The line comes before the
		// labels, whose `job` is often the shipper's.
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time = "1 | 1.log | 2.structuredMetadata | 2.parsed | stream", "", "0"
		// Loki's own detected_level is left out, since it takes a word anywhere in the line for the level.
		f.Message, f.Severity = "message | msg | log | 1", "level | severity | severity_text | severity_number"
		addConventions(f)
		addSpellings(f, func(name string) string { return strings.ReplaceAll(name, ".", "_") })
	},

	"elasticsearch": elasticsearch,
	"opensearch":    elasticsearch,

	"victorialogs": func(c *Config) {
		c.Path = "/select/logsql/query"
		c.Params = map[string]Param{"query": "{{ .Query }}", "start": "{{ .From }}", "end": "{{ .To }}"}
		c.Pagination.Type = noPages
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time, f.Message = "_msg", "", "_time", "message | msg | _msg"
		f.Severity = "level | severity | severity_text | log.level | severity_number"
		addConventions(f)
	},

	"sentry": func(c *Config) {
		c.Path = "/api/0/projects/{{ .Project }}/events/"
		c.Params = map[string]Param{"query": "{{ .Query }}", "start": "{{ .From }}", "end": "{{ .To }}"}
		// Releases from before August 2025 ignore start and end, and a link has the server's public name.
		c.Pagination.Param, c.Pagination.NewestFirst = "cursor", true
		f := &c.Mapping.Fields
		f.Within, f.ID, f.Time, f.Message = "tags", "eventID | id", "dateCreated", "message | metadata.value | title"
		f.Severity, f.Host, f.Player = "level", "server_name", "playerId | user.id | user.username | user.email"
		f.Exception, f.Deployment, f.Environment = "metadata.type", "deployment | release", "environment"
	},

	"datadog": func(c *Config) {
		c.Method, c.Path = http.MethodPost, "/api/v2/logs/events/search"
		c.Body = `{"filter": {"query": "{{ .Query }}", "from": "{{ .From.UnixMilli }}", "to": "{{ .To.UnixMilli }}"
			{{- if .StorageTier }}, "storage_tier": "{{ .StorageTier }}"{{ end }}}, "sort": "timestamp",
			"page": {"limit": {{ .PageSize }}{{ if .Token }}, "cursor": {{ json .Token }}{{ end }}}}`
		c.Pagination.Type, c.Pagination.Path, c.Pagination.PageSize = byToken, "meta.page.after", 1000
		c.FailIf = []string{"meta.status=timeout", "meta.warnings"}
		c.Mapping.Records = "data"
		f := &c.Mapping.Fields
		f.Within, f.Time = "attributes | attributes.attributes | attributes.tags", "timestamp"
		f.Severity, f.Service, f.Host, f.Player = "status", "service", "host", "playerId | usr.id"
		f.Exception, f.Deployment, f.Stack, f.Environment = "error.kind", "deployment | version", "stack | error.stack", "env"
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

// elasticsearch needs no point in time, whose API differs between products and releases. _doc breaks
// ties within one copy of a shard, to which `preference` keeps, and search_after reads ties across
// shards again.
//
// The collector's OpenSearch exporter dates a record that has no time of its own in 1970, so such a row
// goes by when it was observed.
func elasticsearch(c *Config) {
	c.Method, c.Path = http.MethodPost, "/_search"
	c.Params = map[string]Param{"allow_partial_search_results": "false", "preference": "jobwatch"}
	const bounds = `{"gte": "{{ .From }}", "lt": "{{ .To }}", "format": "strict_date_optional_time_nanos"}`
	c.Body = `{"size": {{ .PageSize }}, "track_total_hits": false,
		"query": {"bool": {
			"filter": {"query_string": {"query": "{{ .Query }}"}},
			"minimum_should_match": 1,
			"should": [
				{"range": {"{{ .TimeField }}": ` + bounds + `}},
				{"bool": {"filter": [
					{"range": {"{{ .TimeField }}": {"lte": 0, "format": "epoch_millis"}}},
					{"range": {"observedTimestamp": ` + bounds + `}}]}}]}},
		"sort": [{"{{ .TimeField }}": {"order": "asc", "unmapped_type": "date", "numeric_type": "date_nanos"}}, "_doc"]
		{{- if .Token }}, "search_after": {{ json .Token }}{{ end }}}`
	c.Pagination.Type, c.Pagination.Path, c.Pagination.PageSize = bySearchAfter, "sort", 1000
	c.FailIf = []string{
		"timed_out", "terminated_early", "_shards.failed", "_clusters.skipped", "_clusters.partial", "_clusters.failed",
		"_shards.total=0", // The pattern matches no index that the credential may read.
	}
	c.Mapping.Records = "hits.hits"

	// The capitals are those of the exporters' older layouts, and `log` and `kubernetes` are Fluent Bit's.
	f := &c.Mapping.Fields
	f.Within = "_source | _source.labels | _source.attributes | _source.resource.attributes | _source.resource | " +
		"_source.body.structured | _source.body.text | _source.body | _source.Body | _source.log_processed | _source.log"
	f.ID, f.Time = "_index + _id", "@timestamp | observedTimestamp"
	f.Message = "message | error.message | body.text | body.structured | body | Body | msg | log"
	f.Severity = "log.level | level | severity | severity_text | severity.text | SeverityText | severity_number | severity.number | SeverityNumber"
	addConventions(f)
	addSpellings(f, func(name string) string { return "Attributes." + name + " | Resource." + name })
	f.Cause += " | error.message"
	f.Stack += " | error.stacktrace"
	f.TraceID += " | TraceId"
	f.Environment += " | service.environment"
}

// addConventions also reads the names that OpenTelemetry, the Elastic Common Schema and Fluent Bit's
// Kubernetes filter give to fields.
func addConventions(f *rows.Fields) {
	f.Game, f.Job = "game.name | game", "job.name | job"
	f.ErrorClass, f.Exception, f.Cause = "errorClass | error.type", "exception.type", "exception.message"
	f.Deployment, f.Environment = "service.version | deployment", "deployment.environment.name | deployment.environment"
	f.Service, f.Host = "service.name | kubernetes.container_name", "host.name | host | kubernetes.host"
	f.RunID, f.TraceID = "runId | job.run.id", "traceId | trace_id | trace.id"
	f.Stack, f.Player = "stack | error.stack_trace | exception.stacktrace", "playerId | user.id"
}

// addSpellings also reads each name that has dots as a store spells it.
func addSpellings(f *rows.Fields, spell func(name string) string) {
	for _, field := range []*string{
		&f.Game, &f.Job, &f.ErrorClass, &f.Exception, &f.Cause, &f.Deployment, &f.Environment, &f.Service, &f.Host, &f.RunID, &f.Stack, &f.Player,
	} {
		var names []string
		for _, name := range rows.ParsePath(*field) {
			names = append(names, name)
			if strings.Contains(name, ".") {
				names = append(names, spell(name))
			}
		}
		*field = strings.Join(names, " | ")
	}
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

// These are parts of a LogsQL query.
var (
	quotedOrNested = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\x60[^\x60]*\x60|\([^()]*\)`)
	limitPipe      = regexp.MustCompile(`(?i)\|\s*(?:limit|head|first|last|(?:sort|order)\b[^|]*\slimit)(?:\s|\||$)`)
)

func (c *Config) validatePreset() error {
	switch {
	case c.Preset == "":
		return nil
	case c.Preset == "sentry" && strings.Count(c.Project, "/") != 1:
		return fmt.Errorf("project is %q, and must be organization/project unless the endpoint ends in /api/0/projects/ORGANIZATION/PROJECT", c.Project)
	case c.Preset == "sentry": // All its events are errors, so it needs no query.
		return nil
	case c.Preset == "victorialogs" && limitPipe.MatchString(quotedOrNested.ReplaceAllString(c.Query, "")):
		return errors.New("query has a pipe that limits its result, which would drop rows unnoticed; remove it")
	case c.Preset == "gcp" && c.Project == "":
		return errors.New("project is required by the gcp preset, unless the endpoint ends in /projects/PROJECT")
	}
	return errors.Join(check.KeyOf("preset", c.Preset, presets), check.Required("query", c.Query))
}
