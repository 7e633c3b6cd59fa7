package alertconsoleextension

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

const (
	defaultLimit = 50
	maxOffset    = 1_000_000
)

// listing is a request for one page. Its query asks for every item up to the page's end.
type listing struct {
	console.Query
	offset int
}

func readListing(r *http.Request, states ...string) (listing, error) {
	values := r.URL.Query()
	get := func(name string) string { return strings.TrimSpace(values.Get(name)) }
	offset, offsetErr := readNumber("offset", get("offset"), 0, maxOffset)
	limit, limitErr := readNumber("limit", get("limit"), defaultLimit, consoleapi.MaxLimit)
	query := console.Query{
		State: strings.ToLower(get("state")), Text: strings.ToLower(get("q")),
		Incident: get("incident"), Key: get("key"), Limit: offset + limit,
	}
	var stateErr error
	if query.State != "" {
		stateErr = check.OneOf("state", query.State, states...)
	}
	if err := errors.Join(offsetErr, limitErr, stateErr); err != nil {
		return listing{}, refusal(http.StatusBadRequest, "%v", err)
	}
	return listing{query, offset}, nil
}

func readNumber(name, text string, fallback, most int) (int, error) {
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		return 0, fmt.Errorf("%s is %q, and must be a number from 0 to %d", name, text, most)
	}
	return n, nil
}

// pageOf drops the items before the page. Its items are never nil, which JSON would write as null.
func pageOf[T any](list console.List[T], l listing) console.List[T] {
	list.Items = append([]T{}, list.Items[min(l.offset, len(list.Items)):]...)
	return list
}

func (c *alertConsole) listIncidents(r *http.Request) (any, error) {
	l, err := readListing(r, string(alert.Firing), string(alert.Resolved))
	if err != nil {
		return nil, err
	}
	l.Match, err = c.readFilter(r)
	if err != nil {
		return nil, err
	}
	l.Match, err = narrowByNovelty(l.Match, r.URL.Query())
	if err != nil {
		return nil, err
	}
	rows := c.sources.rows()
	return c.describeRows(r.Context(), rows.complete(pageOf(rows.list(rows.searchingAlerts(l.Query)), l))), nil
}

func (c *alertConsole) getIncident(r *http.Request) (any, error) {
	key := r.PathValue("key")
	incident, found := c.sources.rows().get(key)
	if !found {
		return nil, refusal(http.StatusNotFound, "no incident that is still kept has the key %q", key)
	}
	return c.describe(r.Context(), incident, c.sources.outboxes()), nil
}

func (c *alertConsole) listJobs(r *http.Request) (any, error) {
	l, err := readListing(r, console.JobStates...)
	if err != nil {
		return nil, err
	}
	return console.View(jobPage(sourcesOf[console.JobSource](&c.sources), l), func(j sourcedJob) console.Job { return j.Job }), nil
}

func (c *alertConsole) listDeliveries(r *http.Request) (any, error) {
	l, err := readListing(r, console.DeliveryStates...)
	if err != nil {
		return nil, err
	}
	name := r.URL.Query().Get("destination")
	outboxes, err := c.sources.outboxesFor(name)
	if err != nil {
		return nil, err
	}
	var destination *outbox
	if name != "" {
		destination = &outboxes[0]
	}
	held := c.findUndelivered(r.Context(), l.Query, destination)
	return deliveryPage(r.Context(), append(listersOf(outboxes), lister{list: held.Deliveries}), l)
}

func (c *alertConsole) listSilences(r *http.Request) (any, error) {
	l, err := readListing(r, consoleapi.SilenceActive, consoleapi.SilenceScheduled, consoleapi.SilenceEnded, consoleapi.SilenceCancelled)
	if err != nil {
		return nil, err
	}
	return pageOf(c.ledger.silences().list(l.Query, time.Now()), l), nil
}

func (c *alertConsole) listActions(r *http.Request) (any, error) {
	l, err := readListing(r)
	if err != nil {
		return nil, err
	}
	return pageOf(c.ledger.actions(l.Query), l), nil
}
