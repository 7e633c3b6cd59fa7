// Package format renders alerts for each kind of destination, and reads its answers.
// Each format is one file, which registers it.
package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const jsonType = "application/json"

// Options are the configuration keys that formats read.
type Options struct {
	RoutingKey, ChatID, Template, ContentType string
	// From and To are those of e-mail, and Destination is the name of the destination.
	From        string
	To          []string
	Destination string
}

// Message is what a request says.
type Message struct {
	alert.Alert
	// Unannounced marks a resolve that also stands for its firing.
	Unannounced bool
	// Replaced has the incident's delivered firings that this alert ends, if the format has Refresh.
	Replaced []alert.Alert
	// Page, unless it is 0, is the version that opened a further page about the incident.
	Page int64
	// ThreadVersion and ThreadSummary are of the incident's first message there, if the format has Threads.
	ThreadVersion int64
	ThreadSummary string
	// SentAt is the time of this attempt.
	SentAt time.Time
	// MovedTo is the last [Verdict.MovedTo], if any.
	MovedTo string
}

// Verdict is what an answer means.
type Verdict struct {
	Class retry.Class
	// MovedTo is the recipient's new name.
	MovedTo string
}

// Format describes a kind of destination. Only Render is required.
type Format struct {
	Render func(Message) ([]byte, error)
	// Classify reads an answer's body. Without a class from it, the status decides.
	Classify func(status int, body []byte) Verdict
	// Address corrects the configured URL.
	Address     func(*url.URL)
	ContentType string
	UserAgent   string
	// Keys names the options that it reads.
	Keys []string

	// Limits is the service's published quota.
	Limits []pace.Limit
	// Digest is whether related alerts fold by default. Chat folds a backlog as well.
	Digest, Chat bool
	// Pages means that it shows only the first message under a key, so news needs another key.
	Pages bool
	// Threads means that an incident's later messages are replies to its first.
	Threads bool
	// EveryVersion means that it routes by labels, and so needs an alert that repeats another too.
	EveryVersion bool
	// Refresh renders alerts that are still firing, for a service that forgets them unless it
	// hears of them every RefreshInterval.
	Refresh         func(alerts []alert.Alert, now time.Time) ([]byte, error)
	RefreshInterval time.Duration
}

var formats = map[string]func(Options) (Format, error){}

// New returns the format of that name.
func New(name string, options Options) (Format, error) {
	if err := check.KeyOf("format", name, formats); err != nil {
		return Format{}, err
	}
	f, err := formats[name](options)
	f.ContentType = cmp.Or(f.ContentType, jsonType)
	return f, err
}

// Judge returns the meaning of an answer.
func (f Format) Judge(status int, body []byte) (verdict Verdict) {
	if f.Classify != nil {
		verdict = f.Classify(status, body)
	}
	verdict.Class = cmp.Or(verdict.Class, retry.OfStatus(status))
	return verdict
}

// object is a JSON object.
type object = map[string]any

// encode leaves <, > and & as they are, where json.Marshal would spend six bytes on each.
func encode(value any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(body.Bytes(), []byte("\n")), err
}
