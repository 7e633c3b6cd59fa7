// Package alert defines the alert: as a value, as a log record and as the `json` payload.
package alert

import (
	"errors"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// EventName marks a log record as an alert.
const EventName = "jobwatch.alert"

// Status says whether an incident is open.
type Status string

// The statuses of an alert.
const (
	Firing   Status = "firing"
	Resolved Status = "resolved"
)

// The alert about stored state that was deleted, replaced or unreadable. It stays open for StoreLostLife.
const (
	StoreLostSummary = "Some of what jobwatch had stored was deleted, replaced or unreadable"
	StoreLostLife    = time.Hour
)

// NoticeEventName marks a record in which a receiver without a store reports its own failure. The record's
// error.type is the type of the alert that incident raises for it, whatever its rules are.
const NoticeEventName = "jobwatch.notice"

// Alert is one message about an incident. Whoever makes one redacts its text first.
type Alert struct {
	Type     string   `json:"type"`
	Status   Status   `json:"status"`
	Severity Severity `json:"severity"`
	// IncidentKey names one incident of a group, from firing to resolved.
	IncidentKey string `json:"incidentKey"`
	// Version counts the alerts about that incident, from 1.
	Version int64 `json:"version"`
	// Repeats, if set, is an earlier version that told the same cause. This one is only for the
	// destinations that did not get that.
	Repeats  int64  `json:"repeats,omitempty"`
	GroupKey string `json:"groupKey,omitempty"`
	Summary  string `json:"summary,omitempty"`

	Game       string    `json:"game,omitempty"`
	Job        string    `json:"job,omitempty"`
	ErrorClass string    `json:"errorClass,omitempty"`
	FirstSeen  time.Time `json:"firstSeen,omitzero"`
	LatestSeen time.Time `json:"latestSeen,omitzero"`
	Count      int64     `json:"count,omitempty"`
	// Affected counts distinct players.
	Affected int64 `json:"affected,omitempty"`
	// Nodes counts the affected nodes, and NodeNames has a few of them.
	Nodes     int64    `json:"nodes,omitempty"`
	NodeNames []string `json:"nodeNames,omitempty"`

	// Host is where it last failed, unless it has several Nodes.
	Host        string `json:"host,omitempty"`
	Environment string `json:"environment,omitempty"`

	Deployment  string    `json:"deployment,omitempty"`
	RunID       string    `json:"runId,omitempty"`
	TraceID     string    `json:"traceId,omitempty"`
	SpanID      string    `json:"spanId,omitempty"`
	ScheduledAt time.Time `json:"scheduledAt,omitzero"`
	// RunStartedAt is the earliest that a failed run can have begun.
	RunStartedAt time.Time `json:"runStartedAt,omitzero"`
	// Flapping means that the job keeps failing and recovering, so that its incident outlasts a good run.
	Flapping bool `json:"flapping,omitempty"`
	// Event is the scheduler's name for what happened.
	Event       string            `json:"event,omitempty"`
	LatestError string            `json:"latestError,omitempty"`
	Runbook     string            `json:"runbook,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	// URL is the incident's page, if the console has an external_url.
	URL string `json:"url,omitempty"`
	// Inhibits counts the incidents that this one holds.
	Inhibits int64 `json:"inhibits,omitempty"`

	// FaultKey names what failed and how, on any deployment. Novelty says whether that is news.
	FaultKey string  `json:"faultKey,omitempty"`
	Novelty  Novelty `json:"novelty,omitempty"`
	// KnownSince and FirstDeployment are those of the fault's first incident.
	KnownSince      time.Time `json:"knownSince,omitzero"`
	FirstDeployment string    `json:"firstDeployment,omitempty"`
	// PreviousAt is when the fault last failed before this incident.
	PreviousAt time.Time `json:"previousAt,omitzero"`
	// TimesThisWeek counts its incidents in seven days, with this one.
	TimesThisWeek int64 `json:"timesThisWeek,omitempty"`

	// AcknowledgedUntil marks a firing alert that only says that someone has taken the incident. Any
	// later version without it means that nobody has it any more.
	AcknowledgedUntil time.Time `json:"acknowledgedUntil,omitzero"`
	// By is who acknowledged the incident, let go of it or resolved it by hand, and Comment says why.
	By         string    `json:"by,omitempty"`
	Comment    string    `json:"comment,omitempty"`
	ResolvedAt time.Time `json:"resolvedAt,omitzero"`

	// Pseudonyms has, by attribute, what silences compare in place of a masked name or label. It does
	// not leave the component that made the alert.
	Pseudonyms map[string]string `cbor:"pseudonyms,omitempty" json:"-"`
}

// Fields lists the alert's fields under their public names.
func (a *Alert) Fields() []record.Field {
	return []record.Field{
		{Key: "type", Pointer: &a.Type},
		{Key: "status", Pointer: (*string)(&a.Status)},
		{Key: "severity", Pointer: (*string)(&a.Severity)},
		{Key: "incidentKey", Pointer: &a.IncidentKey},
		{Key: "version", Pointer: &a.Version},
		{Key: "repeats", Pointer: &a.Repeats},
		{Key: "groupKey", Pointer: &a.GroupKey},
		{Key: "summary", Pointer: &a.Summary},
		{Key: "game", Pointer: &a.Game},
		{Key: "job", Pointer: &a.Job},
		{Key: "errorClass", Pointer: &a.ErrorClass},
		{Key: "firstSeen", Pointer: &a.FirstSeen},
		{Key: "latestSeen", Pointer: &a.LatestSeen},
		{Key: "count", Pointer: &a.Count},
		{Key: "affected", Pointer: &a.Affected},
		{Key: "nodes", Pointer: &a.Nodes},
		{Key: "nodeNames", Pointer: &a.NodeNames},
		{Key: "host", Pointer: &a.Host},
		{Key: "environment", Pointer: &a.Environment},
		{Key: "deployment", Pointer: &a.Deployment},
		{Key: "runId", Pointer: &a.RunID},
		{Key: "traceId", Pointer: &a.TraceID},
		{Key: "spanId", Pointer: &a.SpanID},
		{Key: "scheduledAt", Pointer: &a.ScheduledAt},
		{Key: "runStartedAt", Pointer: &a.RunStartedAt},
		{Key: "flapping", Pointer: &a.Flapping},
		{Key: "event", Pointer: &a.Event},
		{Key: "latestError", Pointer: &a.LatestError},
		{Key: "runbook", Pointer: &a.Runbook},
		{Key: "labels", Pointer: &a.Labels},
		{Key: "url", Pointer: &a.URL},
		{Key: "inhibits", Pointer: &a.Inhibits},
		{Key: "faultKey", Pointer: &a.FaultKey},
		{Key: "novelty", Pointer: (*string)(&a.Novelty)},
		{Key: "knownSince", Pointer: &a.KnownSince},
		{Key: "firstDeployment", Pointer: &a.FirstDeployment},
		{Key: "previousAt", Pointer: &a.PreviousAt},
		{Key: "timesThisWeek", Pointer: &a.TimesThisWeek},
		{Key: "acknowledgedUntil", Pointer: &a.AcknowledgedUntil},
		{Key: "by", Pointer: &a.By},
		{Key: "comment", Pointer: &a.Comment},
		{Key: "resolvedAt", Pointer: &a.ResolvedAt},
	}
}

// IdempotencyKey is the same each time that this message is emitted or sent.
func (a Alert) IdempotencyKey() string {
	return a.IncidentKey + ":" + strconv.FormatInt(a.Version, 10)
}

// IsAcknowledgement reports whether the alert only says that someone has taken its incident.
func (a Alert) IsAcknowledgement() bool { return a.Status == Firing && !a.AcknowledgedUntil.IsZero() }

// Stream implements pending.Message: the alerts of one incident keep their order.
func (a Alert) Stream() string { return a.IncidentKey }

// CopyTo writes the alert into an empty log record.
func (a Alert) CopyTo(log plog.LogRecord) {
	log.SetEventName(EventName)
	if !a.LatestSeen.IsZero() {
		log.SetTimestamp(pcommon.NewTimestampFromTime(a.LatestSeen))
	}
	log.SetSeverityNumber(a.Severity.Number())
	log.SetSeverityText(string(a.Severity))
	log.Body().SetStr(a.Summary)
	log.Attributes().PutStr(record.UID, a.IdempotencyKey())
	record.PutFields(log.Attributes(), a.Fields())
}

// Is reports whether the record claims to be an alert.
func Is(r record.Record) bool { return r.EventName() == EventName }

// FromRecord reverses [Alert.CopyTo]. With an error, the alert holds what could be read.
func FromRecord(r record.Record) (Alert, error) {
	var a Alert
	err := r.ReadFields(a.Fields())
	if a.Type == "" || a.IncidentKey == "" || a.Version < 1 || (a.Status != Firing && a.Status != Resolved) {
		err = errors.Join(err, errors.New("an alert needs a type, an incidentKey, a version from 1 and the status firing or resolved"))
	}
	return a, err
}
