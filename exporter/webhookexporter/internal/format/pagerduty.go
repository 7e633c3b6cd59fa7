package format

import (
	"cmp"
	"regexp"
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

func init() {
	formats["pagerduty"] = func(o Options) (Format, error) {
		return Format{
			Render:   func(m Message) ([]byte, error) { return renderPagerDuty(m, o.RoutingKey) },
			Classify: classifyPagerDuty, Keys: []string{"routing_key"}, Digest: true, Pages: true,
			Limits: []pace.Limit{{Requests: 120, Per: time.Minute}},
		}, check.Required("routing_key", o.RoutingKey)
	}
}

const pagerDutyMaxSummary = 1024

func renderPagerDuty(m Message, routingKey string) ([]byte, error) {
	event := object{"routing_key": routingKey, "event_action": "resolve", "dedup_key": m.IncidentKey}
	if m.Page != 0 {
		// PagerDuty only logs a second trigger under an open key: no one is paged, and the title stays.
		event["dedup_key"] = m.IncidentKey + ":" + strconv.FormatInt(m.Page, 10)
	}
	if m.Status == alert.Resolved {
		return encode(event)
	}
	if m.IsAcknowledgement() {
		event["event_action"] = "acknowledge"
		return encode(event)
	}
	title := summary(m.Alert)
	if note := note(m.Alert); note != "" {
		title += " — " + note
	}
	payload := object{
		"summary": cut(title, pagerDutyMaxSummary), "source": cmp.Or(oneLine(m.Game), "jobwatch"),
		"severity": m.Severity, "class": cmp.Or(m.ErrorClass, m.Type), "custom_details": m.Alert,
	}
	if m.Job != "" {
		payload["component"] = m.Job
	}
	if m.Deployment != "" {
		payload["group"] = m.Deployment
	}
	if !m.LatestSeen.IsZero() {
		payload["timestamp"] = m.LatestSeen
	}
	var links []object
	for _, l := range linksOf(m.Alert) {
		links = append(links, object{"href": l.URL, "text": l.Name})
	}
	if links != nil {
		event["links"] = links
	}
	if page := webAddress(m.URL); page != "" {
		event["client_url"] = page
	}
	event["event_action"], event["payload"], event["client"] = "trigger", payload, "jobwatch"
	return encode(event)
}

// classifyPagerDuty finds the 400 that is about the key, and so about every message.
func classifyPagerDuty(status int, body []byte) Verdict {
	if retry.OfStatus(status) == retry.Rejected && pagerDutyBadKey.Match(body) {
		return Verdict{Class: retry.Unauthorized}
	}
	return Verdict{}
}

var pagerDutyBadKey = regexp.MustCompile(`(?i)routing[ _]key`)
