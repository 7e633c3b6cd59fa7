package outbox

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// TypeDigest is the type of an alert that stands for several.
const TypeDigest = "digest"

const (
	firstInterval = time.Minute
	maxNamed      = 100
	maxName       = 80
)

// digest is an incident of its own, which speaks for its members.
type digest struct {
	// Alert has what the members have in common, their Count, and the last Version announced.
	Alert alert.Alert `cbor:"1,keyasint"`
	Open  int64       `cbor:"2,keyasint"`
	// Named has the first members.
	Named []member `cbor:"3,keyasint"`
	// Alone counts the related incidents that were sent before it.
	Alone   int  `cbor:"4,keyasint,omitempty"`
	Backlog bool `cbor:"5,keyasint,omitempty"`
	Chat    bool `cbor:"6,keyasint,omitempty"`

	// A change is announced at QuietUntil. The Interval between announcements doubles.
	Changed     bool          `cbor:"7,keyasint,omitempty"`
	QuietUntil  time.Time     `cbor:"8,keyasint"`
	Interval    time.Duration `cbor:"9,keyasint"`
	MaxInterval time.Duration `cbor:"10,keyasint"`
}

type member struct {
	Incident string `cbor:"1,keyasint"`
	Name     string `cbor:"2,keyasint"`
	Closed   bool   `cbor:"3,keyasint,omitempty"`
}

func newDigest(key string, first alert.Alert, now time.Time) *digest {
	return &digest{QuietUntil: now, Alert: alert.Alert{
		Type: TypeDigest, IncidentKey: key, Severity: first.Severity, FirstSeen: now,
		Game: first.Game, ErrorClass: first.ErrorClass, Deployment: first.Deployment, Runbook: first.Runbook,
	}}
}

func (d *digest) add(a alert.Alert, now time.Time) {
	common := &d.Alert
	for field, value := range map[*string]string{
		&common.Game: a.Game, &common.ErrorClass: a.ErrorClass, &common.Deployment: a.Deployment, &common.Runbook: a.Runbook,
	} {
		if *field != value {
			*field = ""
		}
	}
	if a.Severity.Compare(common.Severity) > 0 {
		common.Severity, d.QuietUntil = a.Severity, now
	}
	common.Count++
	common.LatestSeen = now
	d.Open++
	d.Changed = true
	if len(d.Named) < maxNamed {
		name := cmp.Or(a.Job, a.Summary, a.Type)
		if a.Job != "" && a.Game != "" {
			name += " on " + a.Game
		}
		d.Named = append(d.Named, member{Incident: a.IncidentKey, Name: redact.Cut(name, maxName)})
	}
}

func (d *digest) close(incident string) {
	d.Open--
	for i := range d.Named {
		if d.Named[i].Incident == incident {
			d.Named[i].Closed = true
		}
	}
}

// due returns when the digest is next announced, or the zero time.
func (d *digest) due() time.Time {
	if d.Changed {
		return d.QuietUntil
	}
	return time.Time{}
}

// next returns the digest's next message.
func (d *digest) next(now time.Time) alert.Alert {
	d.Interval = min(max(firstInterval, 2*d.Interval), d.MaxInterval)
	d.Changed, d.QuietUntil = false, now.Add(d.Interval)
	d.Alert.Version++

	a := d.Alert
	a.Status = alert.Firing
	if d.Open == 0 {
		a.Status = alert.Resolved
	}
	a.Summary, a.LatestError = d.summary(), d.memberList()
	return a
}

func (d *digest) summary() string {
	count := d.Alert.Count
	text := alert.Plural(count, "more related alert")
	if d.Backlog {
		text = alert.Plural(count, "more alert") + " in a backlog"
	}
	if d.Alert.Deployment != "" {
		text += " on deployment " + d.Alert.Deployment
	}
	if d.Alone > 0 {
		text += fmt.Sprintf(", %d in all", count+int64(d.Alone))
	}
	if 0 < d.Open && d.Open < count {
		text += fmt.Sprintf(" (%d still open)", d.Open)
	}
	return text
}

// memberList names the members, the open ones first, so that a cut loses the least.
func (d *digest) memberList() string {
	var open, closed []string
	for _, m := range d.Named {
		if m.Closed && d.Open > 0 {
			closed = append(closed, m.Name+" (ended)")
		} else {
			open = append(open, m.Name)
		}
	}
	if unnamed := d.Alert.Count - int64(len(d.Named)); unnamed > 0 {
		closed = append(closed, fmt.Sprintf("and %d more", unnamed))
	}
	return strings.Join(append(open, closed...), "\n")
}
