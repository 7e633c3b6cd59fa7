package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/tmpl"
)

func init() { formats["template"] = newTemplate }

var errNotJSON = errors.New(`the result is not JSON; put text in quotes, as in "{{ .Summary }}", or set content_type`)

// trialAlert has every field, so that it enters the branches that test for one.
var trialAlert = alert.Alert{
	Type: "trial", IncidentKey: "trial:0", Version: 1, GroupKey: "0",
	Summary: "text", Game: "text", Job: "text", ErrorClass: "text", LatestError: "text", Deployment: "text", Runbook: "text",
	FirstSeen: time.Unix(0, 0), LatestSeen: time.Unix(0, 0), ScheduledAt: time.Unix(0, 0), Count: 1, Affected: 1, Nodes: 1,
	RunID: "text", TraceID: "text", SpanID: "text", Event: "text", NodeNames: []string{"text"}, Labels: map[string]string{"text": "text"},
	Host: "text", Environment: "text", URL: "text", Inhibits: 1, By: "text", Comment: "text", ResolvedAt: time.Unix(0, 0),
}

func newTemplate(o Options) (Format, error) {
	f := Format{ContentType: cmp.Or(o.ContentType, jsonType), Keys: []string{"template", "content_type"}}
	if err := check.Required("template", o.Template); err != nil {
		return f, err
	}
	parsed, err := tmpl.Parse[alert.Alert](o.Template, tmpl.For(f.ContentType))
	if err != nil {
		return f, check.Key("template", err)
	}
	mediaType, _, _ := strings.Cut(strings.ToLower(f.ContentType), ";")
	isJSON := mediaType == jsonType || strings.HasSuffix(mediaType, "+json")
	f.Render = func(m Message) ([]byte, error) {
		text, err := parsed.Render(m.Alert)
		if err == nil && isJSON && !json.Valid([]byte(text)) {
			err = errNotJSON
		}
		return []byte(text), check.Key("template", err)
	}
	return f, try(f)
}

// try finds a template's mistakes at the start, and not during an incident.
func try(f Format) error {
	m := Message{Alert: trialAlert}
	for _, m.Status = range []alert.Status{alert.Firing, alert.Resolved} {
		for _, m.Severity = range []alert.Severity{alert.Critical, alert.Error, alert.Warning, alert.Info} {
			for _, m.AcknowledgedUntil = range []time.Time{{}, time.Unix(0, 0)} {
				if _, err := f.Render(m); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
