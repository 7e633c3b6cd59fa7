package sentryreceiver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

func (r *sentryReceiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	to, found := routeOf(req)
	var eventID string
	var refused *refusal
	switch {
	case !found:
		refused = refusedPath
	case req.Method != http.MethodPost:
		refused = refusedMethod
	default:
		eventID, refused = r.accept(w, req, to)
	}

	switch {
	case refused != nil:
		r.metrics.refused(req.Context(), refused.status, 1)
		refused.write(w)
	case to.isCrashUpload():
		w.Header().Set("Content-Type", "text/plain")
		// Crashpad wants a UUID's dashes.
		fmt.Fprintf(w, "%s-%s-%s-%s-%s", eventID[:8], eventID[8:12], eventID[12:16], eventID[16:20], eventID[20:])
	case eventID != "":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":%q}`, eventID)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	}
}

// accept returns no refusal once all the request's records are stored. It stores what it can of a bad request too.
func (r *sentryReceiver) accept(w http.ResponseWriter, req *http.Request, to route) (eventID string, refused *refusal) {
	p := r.projects.find(to.project, to.key)
	if p == nil {
		refused = refusedKey
		if to.key == "" {
			refused = refusedNoKey
		}
		r.noteRefusal(to.project, refused)
		return "", refused
	}

	held := lease{memory: p.memory}
	defer held.release()
	q := protocol.Request{Project: p.Project, Arrival: time.Now(), Reserve: held.reserve}
	unread := refusalOf(r.read(w, req, to, &q, &held))
	if unread != nil && req.Context().Err() == nil { // Players lose their connections all day, which is no news.
		r.noteRefusal(p.ID, unread)
	}
	r.metrics.read(req.Context(), &q)

	// A process that is crashing does not wait for the answer.
	ctx := context.WithoutCancel(req.Context())
	taken, limited := r.limit(ctx, p, q.Reports, q.Arrival)
	p.runs.link(p.Project, taken, q.Arrival)
	if err := r.storeWithin(ctx, taken); err != nil {
		r.metrics.items(ctx, p.ID, taken, "refused")
		r.losses.keep(p.ID, taken)
		return "", refusedBusy // The cause is in the log and the component's status.
	}
	r.metrics.items(ctx, p.ID, taken, "stored")
	return q.EventID, cmp.Or(unread, limited)
}

func (r *sentryReceiver) read(w http.ResponseWriter, req *http.Request, to route, q *protocol.Request, held *lease) error {
	if err := held.reserve(requestMemory); err != nil {
		return err
	}
	return held.decompress(req.Context(), req, func(plain io.Reader) error {
		plain = http.MaxBytesReader(w, io.NopCloser(plain), r.config.ServerConfig.MaxRequestBodySize)
		if err := to.read(q, plain, req.Header); err != nil {
			return err
		}
		// A crash reporter reads no answer until it has sent all.
		_, err := io.Copy(io.Discard, plain)
		return err
	})
}

// storeWithin gives up on a pipeline that hangs, so that its requests do not pile up.
func (r *sentryReceiver) storeWithin(ctx context.Context, reports []protocol.Report) error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return r.store(ctx, reports)
}

func (r *sentryReceiver) noteRefusal(projectID string, refused *refusal) {
	if refused == refusedBusy {
		r.losses.note(alert.TypeSentryLost, projectID, errNoMemory.Error())
	} else {
		r.losses.note(alert.TypeSentryRefused, projectID, refused.reason)
	}
}

// limit returns the reports that the project's rate limits let through.
func (r *sentryReceiver) limit(ctx context.Context, p *project, reports []protocol.Report, now time.Time) (taken []protocol.Report, refused *refusal) {
	var dropped []protocol.Report
	for _, report := range reports {
		decision, pause := p.limits[report.Kind].judge(report.Fault, now)
		if decision == take {
			taken = append(taken, report)
			continue
		}
		dropped = append(dropped, report)
		if refused == nil {
			refused = &refusal{status: http.StatusTooManyRequests, reason: "the project is over its rate_limit"}
		}
		if !slices.Contains(refused.kinds, report.Kind) {
			refused.kinds = append(refused.kinds, report.Kind)
		}
		switch {
		case pause:
			refused.pause = pauseSeconds
			r.losses.note(alert.TypeSentryLost, p.ID, "far over its rate_limit, so its SDKs were told to pause")
		case decision == dropUntold:
			r.losses.note(alert.TypeSentryLost, p.ID, "so far over its rate_limit that a fault's first record was dropped")
		case report.Fault != 0:
			r.losses.note(alert.TypeSentryLimited, p.ID, "over its rate_limit, so a repeat was dropped")
		}
	}
	r.metrics.items(ctx, p.ID, dropped, "limited")
	return taken, refused
}
