package outbox

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// page returns [Send.Page] for a row's next request. The choice is stored before the request, so
// that a retry or a replay goes to the same page.
func (o *Outbox) page(r *row, a alert.Alert, now time.Time) int64 {
	if !o.settings.Pages {
		return 0
	}
	if r.Pages == nil {
		r.Pages = o.choosePages(r, a, now)
		o.rows.put(r)
	}
	return r.Pages[r.PagesDone]
}

// choosePages gives a resolve or an acknowledgement every page of its incident. A firing gets the latest,
// or a new one if it brings another cause or a higher severity, or if the others were acknowledged.
func (o *Outbox) choosePages(r *row, a alert.Alert, now time.Time) []int64 {
	pages := []int64{0}
	known := o.episodes.Get(a.IncidentKey)
	if known != nil {
		pages = append(pages, known.Pages...)
	}
	if r.Status == alert.Resolved || r.acknowledges() && known == nil {
		return pages
	}
	e := o.renew(r, now)
	acknowledged := e.PagesAcknowledged
	e.PagesAcknowledged = r.acknowledges()
	if r.acknowledges() {
		return pages
	}
	first, higher := e.Paged == "", a.Severity.Compare(e.Paged) > 0
	if higher {
		e.Paged = a.Severity
	}
	// A digest's text changes with its members, and it exists to page only once.
	otherCause := a.Type != TypeDigest && e.Causes.Learn(a)
	if first || !higher && !otherCause && !acknowledged {
		return pages[len(pages)-1:]
	}
	e.Pages = append(e.Pages, r.Version)
	return []int64{r.Version}
}
