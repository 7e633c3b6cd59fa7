package outbox

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// TypeDigest is the type of an alert that stands for several.
const TypeDigest = "digest"

const (
	firstInterval = time.Minute
	maxNamed      = 100
	maxName       = 80

	// digestCause is the cause of all a digest's messages, since each says what those before it did.
	digestCause = 1
)

// kind says what a digest's members share. Its values are stored.
type kind uint8

const (
	related   kind = iota // the fields in [DigestPolicy.By]
	backlog               // they found a chat behind
	sameCause             // one cause
	variants              // a text, but for one word
	flood                 // they came after floodCauses others
)

// mixed reports whether members may have nothing to do with each other.
func (k kind) mixed() bool { return k == backlog || k == flood }

// digest is an incident of its own, which speaks for its members.
type digest struct {
	// Alert has what the members have in common, their Count, and the last Version announced.
	Alert alert.Alert `cbor:"1,keyasint"`
	Open  int64       `cbor:"2,keyasint"`
	// Named has the first members.
	Named []member `cbor:"3,keyasint"`
	// Alone counts the related incidents that were sent before it.
	Alone int  `cbor:"4,keyasint,omitempty"`
	Chat  bool `cbor:"6,keyasint,omitempty"`

	// A change is announced at QuietUntil. The Interval between announcements doubles.
	Changed     bool          `cbor:"7,keyasint,omitempty"`
	QuietUntil  time.Time     `cbor:"8,keyasint"`
	Interval    time.Duration `cbor:"9,keyasint"`
	MaxInterval time.Duration `cbor:"10,keyasint"`

	Kind kind `cbor:"11,keyasint,omitempty"`
	// Sections has the causes that it gives.
	Sections []section `cbor:"12,keyasint,omitempty"`
	// Headline is the first member's cause in one line.
	Headline string `cbor:"13,keyasint,omitempty"`
	// Verb is what happened to the members, if all are jobs and it is the same for all.
	Verb string `cbor:"14,keyasint,omitempty"`
	// Ends is when a flood's members are told by themselves.
	Ends time.Time `cbor:"15,keyasint,omitzero"`
	// Members has all the alerts that it has stood for, as a silence sees them.
	Members matcher.Profile `cbor:"16,keyasint,omitempty"`
	// AcknowledgedUntil is that of its last acknowledgement, unless a member has fired since.
	AcknowledgedUntil time.Time `cbor:"17,keyasint,omitzero"`
}

type member struct {
	Incident string `cbor:"1,keyasint"`
	Name     string `cbor:"2,keyasint"`
	Closed   bool   `cbor:"3,keyasint,omitempty"`
	Cause    uint64 `cbor:"4,keyasint,omitempty"`
}

// section is one cause in a digest.
type section struct {
	Cause uint64 `cbor:"1,keyasint"`
	Text  string `cbor:"2,keyasint"`
	Count int64  `cbor:"3,keyasint"`
}

func newDigest(g gathering, first alert.Alert, policy *DigestPolicy, now time.Time) *digest {
	d := &digest{
		Kind: g.kind, Chat: policy.Chat, QuietUntil: now, MaxInterval: policy.Window, Headline: headline(first), Verb: verb(first),
		Members: matcher.ProfileOf(&first),
		Alert: alert.Alert{
			Type: TypeDigest, IncidentKey: g.Digest, Severity: first.Severity, FirstSeen: now,
			Game: first.Game, ErrorClass: first.ErrorClass, Deployment: first.Deployment, Runbook: first.Runbook,
			Host: first.Host, Environment: first.Environment,
		},
	}
	if g.kind == flood {
		d.Ends = g.Closes
	} else {
		d.Alone = g.Alone
	}
	return d
}

// canTake is false if a digest of unrelated alerts has no room left to give this one's cause.
func (d *digest) canTake(causeID uint64, a alert.Alert) bool {
	return !d.Kind.mixed() || d.section(causeID) != nil || d.hasRoomFor(d.causeText(a))
}

func (d *digest) section(causeID uint64) *section {
	if i := slices.IndexFunc(d.Sections, func(s section) bool { return s.Cause == causeID }); i >= 0 {
		return &d.Sections[i]
	}
	return nil
}

func (d *digest) add(causeID uint64, a alert.Alert, now time.Time) {
	common := &d.Alert
	for field, value := range map[*string]string{
		&common.Game: a.Game, &common.ErrorClass: a.ErrorClass, &common.Deployment: a.Deployment, &common.Runbook: a.Runbook,
		&common.Host: a.Host, &common.Environment: a.Environment, &d.Verb: verb(a),
	} {
		if *field != value {
			*field = ""
		}
	}
	d.note(a, now)
	if a.Novelty.Compare(common.Novelty) > 0 {
		common.Novelty = a.Novelty
	}
	common.Count++
	d.Open++
	d.countCause(causeID, a)
	if len(d.Named) < maxNamed {
		d.Named = append(d.Named, member{Incident: a.IncidentKey, Name: redact.Cut(d.nameOf(a), maxName), Cause: causeID})
	}
}

// note takes a member's firing. The digest is announced at once if that is more severe than it,
// or ends its acknowledgement, since the destination takes the digest to need no one.
func (d *digest) note(a alert.Alert, now time.Time) {
	d.Changed, d.Alert.LatestSeen, d.Members = true, now, d.Members.With(&a)
	if !d.AcknowledgedUntil.IsZero() {
		d.AcknowledgedUntil, d.QuietUntil = time.Time{}, now
	}
	if a.Severity.Compare(d.Alert.Severity) > 0 {
		d.Alert.Severity, d.QuietUntil = a.Severity, now
	}
}

func (d *digest) countCause(causeID uint64, a alert.Alert) {
	if s := d.section(causeID); s != nil {
		s.Count++
		return
	}
	if text := d.causeText(a); d.Kind != related && d.hasRoomFor(text) {
		d.Sections = append(d.Sections, section{Cause: causeID, Text: text, Count: 1})
	}
}

func (d *digest) markEnded(incident string) {
	// To a pager an update is a trigger, which good news must not be.
	d.Changed = d.Changed || d.Chat
	for i := range d.Named {
		if d.Named[i].Incident == incident {
			d.Named[i].Closed = true
		}
	}
}

// hold is what keeps a member's alert from the destination.
func (d *digest) hold() hold.Hold {
	h := folded("a digest of alerts with the same cause stands for it")
	switch d.Kind {
	case related:
		h.Detail = "a digest of related alerts stands for it"
	case backlog:
		h.Detail = "the chat was behind, so a digest of the backlog gives its cause"
	case flood:
		h.Detail, h.Until = "it came in a flood of different causes, whose digest gives each", d.Ends
	}
	return h
}

// due returns when the digest is next announced, or the zero time.
func (d *digest) due() time.Time {
	if d.Changed {
		return d.QuietUntil
	}
	return time.Time{}
}

// beginQuiet notes that the digest's news has been announced.
func (d *digest) beginQuiet(now time.Time) {
	d.Interval = min(max(firstInterval, 2*d.Interval), d.MaxInterval)
	d.Changed, d.QuietUntil = false, now.Add(d.Interval)
}

// next returns the digest's next message.
func (d *digest) next(now time.Time) alert.Alert {
	d.Alert.Version++

	a := d.Alert
	a.Status = alert.Firing
	if d.Open == 0 {
		a.Status, a.ResolvedAt = alert.Resolved, now.UTC()
	}
	a.Summary, a.LatestError = d.summary(), d.text()
	return a
}
