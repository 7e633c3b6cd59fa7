// Package redact removes secrets and player identifiers from text that is stored or sent.
//
// A search finds spans of a text: by the name before a value, by a value's place in a command, by its
// shape, and because it is known. It is repeated with each layer of escapes undone, and every span
// then gives way to a mask in the text as it came.
package redact

import (
	"strings"
	"sync/atomic"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// Mask stands where a value was removed.
	Mask = "[redacted]"

	// MaxText is the bytes kept of a message.
	MaxText = 2000
	// MaxLabel is the bytes kept of a single value.
	MaxLabel = 256

	// margin is how much more than is kept gets searched, so that a secret across the cut is whole.
	// Its outermost bytes, the fringe, may hold a part of one that no rule knows, and are never shown.
	margin = 8 << 10
	fringe = 1 << 10

	// maxExcerpted is how much of each end of a text is searched for its cause.
	maxExcerpted = 1 << 20

	// maxPasses bounds the search for what only the masks of an earlier pass have set apart.
	maxPasses = 16

	ellipsis = "…"
)

// Redactor applies the rules. The zero value has the built-in ones. Redacting its results again
// changes nothing.
type Redactor struct {
	pool *atomic.Pointer[Pool] // nil in the zero value
	// These are known values, as appendKnown makes them.
	secrets, identifiers []string
	// written has the values that only a record's text names. They rewrite no label, so that a line
	// with "user":"economy" keeps the route of team=economy.
	written []string
	// spared has names in lower case.
	spared []string
	wary   bool
}

// New returns the redactor for a valid configuration.
func New(config Config) Redactor {
	var own Pool
	own.Add(config)
	return own.Redactor()
}

// Wary returns a redactor that removes every address and id, also those that the reader may see.
// What it removes depends on neither their context nor `keep`.
func (r Redactor) Wary() Redactor {
	r.wary = true
	return r
}

// All redacts a text, and does not cut it.
func (r Redactor) All(text string) string {
	return r.finder(everything).settle(Plain(text), strings.Clone)
}

// Credentials removes only credentials, and does not cut. It suits what an operator has typed.
func (r Redactor) Credentials(text string) string {
	return r.finder(credentials).settle(Plain(text), strings.Clone)
}

// Head redacts text and keeps at most limit bytes of its start.
func (r Redactor) Head(text string, limit int) string { return r.finder(everything).head(text, limit) }

func (f finder) head(text string, limit int) string {
	long := len(text) > limit+margin
	text = Plain(text[:min(len(text), limit+margin)])
	if long {
		shown := replace(text, 0, max(0, len(text)-fringe), f.find(text))
		text = Cut(strings.ToValidUTF8(shown, "")+ellipsis, limit)
	}
	return f.settle(text, func(text string) string { return Cut(text, limit) })
}

// Excerpt redacts an error or a stack trace, and then cuts it as [Excerpt] does.
func (r Redactor) Excerpt(text string, limit int) string {
	if len(text) > 3*maxExcerpted {
		text = r.Head(text, maxExcerpted) + "\n" + r.Tail(text, maxExcerpted)
	}
	return r.finder(everything).settle(Plain(text), func(text string) string { return Excerpt(text, limit) })
}

// Tail redacts text and keeps at most limit bytes of its end.
func (r Redactor) Tail(text string, limit int) string {
	f := r.finder(everything)
	text = Plain(text)
	// A request body can start any distance before the part that is kept.
	if len(text) > limit+margin {
		text = replace(text, 0, len(text), f.sparingKept(text, finder.namedValues))
	}
	if len(text) > limit+margin {
		text = text[len(text)-limit-margin:]
		shown := replace(text, fringe, len(text), f.find(text))
		text = CutStart(ellipsis+strings.ToValidUTF8(shown, ""), limit)
	}
	return f.settle(text, func(text string) string { return CutStart(text, limit) })
}

// Name redacts a name by which alerts are routed: a job, game, service, environment or class. No
// known value rewrites it, so the database user "payout" leaves the job "store-payout" as it is.
func (r Redactor) Name(name string) string { return r.finderOf(record.Job).head(name, MaxLabel) }

// Attribute redacts the value of a named attribute.
func (r Redactor) Attribute(key, value string) string {
	if value == "" {
		return ""
	}
	f := r.finderOf(key)
	if f.hidesWhole(key, value) {
		return Mask
	}
	return f.head(value, MaxLabel)
}

func (r Redactor) finderOf(key string) finder {
	r.written = nil
	f := r.finder(everything)
	switch key {
	case record.RunID, record.Deployment, record.Host:
		// These are shaped like a UUID or an address as a matter of course.
		f.scope = certain
	case record.Job, record.Game, record.Service, record.Environment, record.ErrorType, record.ExceptionType:
		f.knownSecrets, f.knownIdentifiers = nil, nil
	default:
		f.label = key
	}
	return f
}

// settle redacts and cuts until that changes nothing.
func (f finder) settle(text string, cut func(string) string) string {
	for range maxPasses {
		before := text
		text = cut(replace(text, 0, len(text), f.find(text)))
		if text == before {
			break
		}
	}
	return text
}

// Cut shortens valid UTF-8 to limit bytes, between characters, and marks the cut. The result never
// holds on to a longer string's memory.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// CutStart is [Cut] from the other end.
func CutStart(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-limit+len(ellipsis):], "")
}
