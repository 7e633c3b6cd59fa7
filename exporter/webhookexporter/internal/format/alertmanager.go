package format

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func init() {
	formats["alertmanager"] = func(Options) (Format, error) {
		return Format{
			Render: renderAlertmanager, Address: addressAlertmanager, EveryVersion: true,
			Refresh: alertmanagerAlerts, RefreshInterval: alertmanagerInterval,
		}, nil
	}
}

// An alert is sent again at each interval, and survives three lost refreshes.
const (
	alertmanagerInterval = time.Minute
	alertmanagerLifetime = 4 * alertmanagerInterval
)

func addressAlertmanager(u *url.URL) {
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/api/v2/alerts"
	}
}

func renderAlertmanager(m Message) ([]byte, error) {
	var alerts []alert.Alert
	for _, old := range m.Replaced {
		// Under other labels, as after an escalation, it is another alert there, so the old one must end.
		if !maps.Equal(alertmanagerLabels(old), alertmanagerLabels(m.Alert)) {
			old.Status = alert.Resolved
			alerts = append(alerts, old)
		}
	}
	return alertmanagerAlerts(append(alerts, m.Alert), m.SentAt)
}

func alertmanagerAlerts(alerts []alert.Alert, now time.Time) ([]byte, error) {
	now = now.UTC()
	posted := make([]object, len(alerts))
	for i, a := range alerts {
		ends := now.Add(alertmanagerLifetime)
		if a.Status == alert.Resolved {
			ends = now
		}
		// A start from a clock that runs ahead could fall after the end, which is refused.
		starts := a.FirstSeen
		if starts.IsZero() || starts.After(now) {
			starts = now
		}
		posted[i] = object{"labels": alertmanagerLabels(a), "startsAt": starts, "endsAt": ends, "annotations": withValues(map[string]string{
			"summary": summary(a), "description": a.LatestError, "runbook_url": webAddress(a.Runbook), "error_class": a.ErrorClass,
			"count": number(a.Count), "affected": number(a.Affected), "nodes": number(a.Nodes),
			"deployment": a.Deployment, "run_id": a.RunID, "trace_id": a.TraceID,
			"host": a.Host, "environment": a.Environment, "note": note(a), "silence_url": webAddress(console.SilenceURL(a.URL)),
		})}
		if page := webAddress(a.URL); page != "" {
			posted[i]["generatorURL"] = page
		}
	}
	return encode(posted)
}

var notInLabelName = regexp.MustCompile(`^[0-9]|^$|[^a-zA-Z0-9_]`)

// alertmanagerLabels is the alert's identity, so counts, texts and the latest host stay out of it.
func alertmanagerLabels(a alert.Alert) map[string]string {
	labels := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		labels[notInLabelName.ReplaceAllString(name, "_")] = a.Labels[name]
	}
	maps.Copy(labels, withValues(map[string]string{
		"alertname": a.Type, "severity": string(a.Severity), "game": a.Game, "job": a.Job, "incident_key": a.IncidentKey,
		"novelty": string(a.Novelty),
	}))
	return labels
}

func withValues(entries map[string]string) map[string]string {
	maps.DeleteFunc(entries, func(_, value string) bool { return value == "" })
	return entries
}
