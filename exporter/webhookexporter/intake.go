package webhookexporter

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (

	// maxKey leaves room for the version in a key of 255 bytes, the most that services take.
	maxKey       = 230
	maxNodeNames = 32
)

// read turns any record into an alert that is safe to store and send.
func (e *webhookExporter) read(r record.Record, identifier *seen.Identifier, now time.Time) outbox.Arrival {
	var a alert.Alert
	if alert.Is(r) {
		var err error
		if a, err = alert.FromRecord(r); err != nil {
			e.settings.Logger.Warn("An alert is malformed, and is sent as far as it can be read", zap.Error(err))
		}
	}
	oneOff := a.IncidentKey == ""
	if oneOff {
		describe(&a, r, now)
		a.IncidentKey = fmt.Sprintf("%s:%016x", alert.TypeRecord, recordID(r, identifier))
	}
	redactor := e.redactor.For(r).Sparing(a.Job, a.Game, a.ErrorClass, a.Labels[record.Service])
	a = normalize(a, r, redactor).Redacted(redactor)
	if a.Summary == "" && oneOff {
		// Cut after redaction, which might not recognise half a secret.
		a.Summary = cause.Why(a)
	}
	return outbox.Arrival{Alert: a, OneOff: oneOff || a.Type == alert.TypeSilenceEnded, Refusable: oneOff}
}

// recordID is the same for a record that is sent again. One with neither an id nor a time cannot be
// told from a recurrence, and so is new each time.
func recordID(r record.Record, identifier *seen.Identifier) seen.ID {
	if seen.Anonymous(r) {
		return seen.ID(rand.Uint64())
	}
	return identifier.ID(r)
}

// describe fills in an alert from a record's ordinary attributes.
func describe(a *alert.Alert, r record.Record, now time.Time) {
	for field, value := range map[*string]string{
		&a.Game: r.Text(record.Game), &a.Job: r.Text(record.Job), &a.ErrorClass: r.ErrorClass(), &a.LatestError: r.Message(),
		&a.Deployment: r.Text(record.Deployment), &a.RunID: r.Text(record.RunID),
		&a.TraceID: r.Log.TraceID().String(), &a.SpanID: r.Log.SpanID().String(),
	} {
		*field = cmp.Or(*field, value)
	}
	a.FirstSeen, a.LatestSeen, a.Count = r.Time(now), r.Time(now), max(a.Count, 1)
	a.SetLabel(record.Service, r.Text(record.Service))
	a.SetPlace(cmp.Or(a.Host, r.Text(record.Host)), cmp.Or(a.Environment, r.Text(record.Environment), record.EnvironmentOf(r.Resource)))
}

// normalize gives an alert from another program the form of jobwatch's own.
func normalize(a alert.Alert, r record.Record, redactor redact.Redactor) alert.Alert {
	a.Type = cmp.Or(a.Type, alert.TypeRecord)
	for _, key := range []*string{&a.Type, &a.IncidentKey, &a.GroupKey, &a.TraceID, &a.SpanID} {
		if len(*key) > maxKey || !utf8.ValidString(*key) || strings.ContainsFunc(*key, unicode.IsControl) {
			*key = alert.GroupKey(*key) // It could not go in a header.
		}
	}
	resolved := strings.EqualFold(string(a.Status), string(alert.Resolved))
	a.Status = alert.Firing
	if resolved {
		a.Status = alert.Resolved
	}
	if a.Version < 1 {
		a.Version = 1
		if resolved {
			a.Version = 2 // As version 1 it would be taken for a repeat of its firing.
		}
	}
	a.Severity = alert.SeverityOf(cmp.Or(a.Severity.Number(), r.Severity()))
	for _, t := range []*time.Time{&a.FirstSeen, &a.LatestSeen, &a.ScheduledAt, &a.AcknowledgedUntil, &a.ResolvedAt} {
		*t = t.UTC()
		if t.Year() < 1 || t.Year() > 9999 { // JSON has no form for it.
			*t = time.Time{}
		}
	}
	a.NodeNames = slices.Clone(a.NodeNames[:min(len(a.NodeNames), maxNodeNames)])
	for i, name := range a.NodeNames {
		a.NodeNames[i] = redactor.Attribute(record.Host, name)
	}
	return a
}
