package console

import (
	"context"
	"net/url"
	"strings"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// incidentsPage is the address of the list of incidents, within the console's page.
const incidentsPage = "/#/incidents"

// A Site is a console that may know the address at which people open it.
type Site interface {
	// ExternalURL is "" if none is configured.
	ExternalURL() string
}

// IncidentsURL returns the address of the list of incidents, or "" if no console has an address.
func (l *Link) IncidentsURL() string {
	for _, console := range l.consoles {
		if site, ok := console.(Site); ok && site.ExternalURL() != "" {
			return strings.TrimRight(site.ExternalURL(), "/") + incidentsPage
		}
	}
	return ""
}

// SilenceURL returns the address of the silence form, filled in for the incident at an alert's URL.
// It is "" if that is not the address of one incident.
func SilenceURL(incidentURL string) string {
	if !strings.Contains(incidentURL, incidentsPage+"/") {
		return ""
	}
	return incidentURL + "?silence"
}

// AddURLs returns next, made to give each alert the address of its incident. The address is added
// on the way out and is not stored, so it is always that of the present configuration.
func (l *Link) AddURLs(next consumer.Logs) consumer.Logs {
	if list := l.IncidentsURL(); list != "" {
		return urlAdder{next, list}
	}
	return next
}

type urlAdder struct {
	consumer.Logs
	list string
}

func (u urlAdder) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	for r := range record.All(logs) {
		if !alert.Is(r) {
			continue
		}
		address := u.list
		if r.Text("type") != alert.TypeSilenceEnded { // That only lists incidents.
			address += "/" + url.QueryEscape(r.Text("incidentKey"))
		}
		r.Log.Attributes().PutStr("url", address)
	}
	return u.Logs.ConsumeLogs(ctx, logs)
}
