package webhookexporter

import (
	"context"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

const (
	fallbackName = "fallback"

	// outageDelay is how long a destination may fail before its fallback is told.
	outageDelay = 5 * time.Minute
)

// fallback is a second destination. Its methods need the store locked, and on nil do nothing.
type fallback struct {
	destination *destination
	// outage is the firing alert about the primary, or nil while there is none.
	outage store.Cell[*alert.Alert]
}

// offerFailed passes on an alert that the primary could not deliver.
func (f *fallback) offerFailed(failed outbox.Ending) {
	if f == nil {
		return
	}
	// A digest lacks the fields in which its members differ, so a route cannot judge it.
	wanted := failed.Alert.Type == outbox.TypeDigest || f.destination.wants(context.Background(), routing.SubjectOf(failed.Alert))
	f.add(outbox.Arrival{Alert: failed.Alert, Unwanted: !wanted, OneOff: failed.OneOff, Members: failed.Members}, failed.At)
}

// offerSequel passes on a resolve or an acknowledgement, which the fallback takes only if it took the firing.
func (f *fallback) offerSequel(a alert.Alert, now time.Time) {
	if f != nil && (a.Status == alert.Resolved || a.IsAcknowledgement()) {
		f.add(outbox.Arrival{Alert: a, Unwanted: true}, now)
	}
}

// reportOutage tells the fallback when the primary has been failing for outageDelay or refuses
// everything, and when it has recovered. It returns when to call it again, or the zero time.
func (f *fallback) reportOutage(primary *destination, status console.Destination, now time.Time) time.Time {
	if f == nil {
		return time.Time{}
	}
	switch told, since := f.outage.Get(), status.FailingSince; {
	case told != nil && since.IsZero():
		recovery := *told
		recovery.Status, recovery.Version, recovery.LatestSeen = alert.Resolved, told.Version+1, now.UTC()
		recovery.ResolvedAt = now.UTC()
		recovery.Summary = primary.name + " is delivering alerts again; " + backlog(status)
		f.add(outbox.Arrival{Alert: recovery, Forced: true}, now)
		f.outage.Set(nil)
	case told != nil || since.IsZero():
	case now.Sub(since) < outageDelay && !primary.outbox.Refusing():
		return since.Add(outageDelay)
	default:
		group := alert.GroupKey(alert.TypeDestinationFailing, primary.name)
		outage := alert.Alert{
			Type: alert.TypeDestinationFailing, Status: alert.Firing, Severity: alert.Critical,
			IncidentKey: alert.IncidentKey(alert.TypeDestinationFailing, group, now, 0), Version: 1, GroupKey: group,
			Summary:   primary.name + " cannot deliver alerts; " + backlog(status),
			FirstSeen: since.UTC(), LatestSeen: now.UTC(), LatestError: status.Reason,
		}
		f.add(outbox.Arrival{Alert: outage, Forced: true}, now)
		f.outage.Set(&outage)
	}
	return time.Time{}
}

func backlog(status console.Destination) string {
	return fmt.Sprintf("%d pending, %d failed", status.Pending, status.Failed)
}

// add leaves silences to the fallback's own loop.
func (f *fallback) add(arrival outbox.Arrival, now time.Time) {
	d := f.destination
	d.outbox.Add(arrival, silence.List{}, now)
	d.loop.Wake()
}
