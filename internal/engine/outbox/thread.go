package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxThreadSummary is more than a subject shows.
const maxThreadSummary = 400

// A Thread names the first message that a destination was sent about an incident, which need not be
// version 1. The later ones are replies to it.
type Thread struct {
	Version int64  `cbor:"1,keyasint"`
	Summary string `cbor:"2,keyasint"`
}

// thread returns [Send.Thread] for a row's next request. It is stored before the request, so that
// a retry, a replay or a restart keeps to it.
func (o *Outbox) thread(r *row, a alert.Alert, now time.Time) Thread {
	if !o.settings.Threads || r.Thread != (Thread{}) {
		return r.Thread
	}
	r.Thread = Thread{Version: a.Version, Summary: redact.Cut(a.Summary, maxThreadSummary)}
	// The episode outlives the rows of a long incident, and the rows outlive the episode of one that has resolved.
	if e := o.episodes.Get(r.incident()); e != nil && e.Thread != (Thread{}) {
		r.Thread = e.Thread
	} else if first := o.streamOf(r).find(func(other *row) bool { return other != r && other.Thread != Thread{} }); first != nil {
		r.Thread = first.Thread
	}
	if a.Status == alert.Firing {
		o.renew(r, now).Thread = r.Thread
	}
	o.rows.put(r)
	return r.Thread
}
