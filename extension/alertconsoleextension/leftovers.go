package alertconsoleextension

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	engine "github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

var kindOfType = map[string]component.Kind{
	wiring.Incident: component.KindProcessor, wiring.Heartbeat: component.KindConnector, wiring.Webhook: component.KindExporter,
}

// leftovers is the unfinished work in the store of a component that is not running.
type leftovers struct {
	id     component.ID
	unsent int
	// open has the keys of an exporter's open incidents, or of a source's rows for them.
	open []string
	err  error
}

func readLeftovers(ctx context.Context, host component.Host, id component.ID, storage string) leftovers {
	l, owner := leftovers{id: id}, store.Owner{Kind: kindOfType[id.Type().String()], ID: id, Storage: new(component.ID)}
	if owner.Storage.UnmarshalText([]byte(storage)) != nil {
		owner.Storage = nil // It used the only one.
	}
	if !l.isExporter() {
		var pending, incidents store.Table[struct{}]
		l.err = store.Peek(ctx, host, owner, map[string]store.Part{"pending": &pending, "incidents": &incidents})
		l.unsent = pending.Len()
		for key := range incidents.All() {
			l.open = append(l.open, key)
		}
		return l
	}
	var primary, fallback engine.Stored
	parts := map[string]store.Part{}
	primary.AddParts("/", parts)
	fallback.AddParts("fallback/", parts)
	l.err = store.Peek(ctx, host, owner, parts)
	for _, stored := range []*engine.Stored{&primary, &fallback} {
		unsent, open := stored.Unfinished(time.Now())
		// Otherwise the very alert about one rename would be what the next leaves behind.
		l.unsent += len(withoutTypes(unsent, alert.TypeUnfinished))
		// A digest's members are counted, and no resolve follows the list of a silence's errors.
		l.open = append(l.open, withoutTypes(open, alert.TypeUnfinished, engine.TypeDigest, alert.TypeSilenceEnded)...)
	}
	l.open = slices.Compact(slices.Sorted(slices.Values(l.open)))
	return l
}

func withoutTypes(incidentKeys []string, types ...string) []string {
	return slices.DeleteFunc(incidentKeys, func(key string) bool {
		alertType, _, _ := strings.Cut(key, ":")
		return slices.Contains(types, alertType)
	})
}

func (l leftovers) isExporter() bool { return l.id.Type().String() == wiring.Webhook }

func (l leftovers) isEmpty() bool { return l.unsent == 0 && len(l.open) == 0 && l.err == nil }

// alert names the work in its summary, and the way to take it over in its text.
func (l leftovers) alert(now time.Time) alert.Alert {
	left := fmt.Sprintf("it has %s and %s", alert.Plural(l.unsent, "unsent alert"), alert.Plural(len(l.open), "open incident"))
	if l.err != nil {
		left = "its store cannot be read: " + redact.Redactor{}.Head(l.err.Error(), redact.MaxText)
	}
	mend := fmt.Sprintf("Its work is stored under its name. If it was renamed, name it %s again, and it carries on.", l.id)
	if l.isExporter() {
		mend += fmt.Sprintf(" Or put %s back in its pipeline beside the others, with `conditions: [\"false\"]`: it then takes nothing new, "+
			"sends its backlog and resolves its incidents.", l.id)
	}
	group := alert.GroupKey(alert.TypeUnfinished, l.id.String())
	return alert.Alert{
		Type: alert.TypeUnfinished, Status: alert.Firing, Severity: alert.Error, Version: 1, Count: 1,
		IncidentKey: alert.IncidentKey(alert.TypeUnfinished, group, now, 0), GroupKey: group, FirstSeen: now.UTC(), LatestSeen: now.UTC(),
		Summary:     fmt.Sprintf("%s is no longer configured, and %s", l.id, left),
		LatestError: fmt.Sprintf("%s To give the work up, run `jobwatch forget %s`.", mend, l.id),
	}
}
