package redact

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	// A known value below minKnown bytes, such as 1, occurs by chance. One below minEmbedded does so
	// inside other words, so it counts only as a whole word.
	minKnown    = 3
	minEmbedded = 8

	// maxDepth bounds the search of nested attributes.
	maxDepth = 16
)

// Knowing returns a redactor that also removes these very secrets, in any letter case. They need
// have no telling shape.
func (r Redactor) Knowing(secrets ...string) Redactor {
	r.secrets = appendKnown(r.secrets, secrets)
	return r
}

func appendKnown(known, values []string) []string {
	if len(values) == 0 {
		return known
	}
	known = slices.Clone(known)
	for _, value := range values {
		if value = lowerASCII(Plain(value)); len(value) >= minKnown {
			known = append(known, value, strings.ReplaceAll(value, " ", "+")) // A form has + for a space.
		}
	}
	slices.Sort(known)
	return slices.Compact(known)
}

// For returns a redactor that knows the record's private values, so that a player's name leaves its message too.
func (r Redactor) For(rec record.Record) Redactor {
	r.written = appendKnown(r.written, writtenValuesOf(rec, r.finder(everything)))
	return r.ForLabels(rec)
}

// ForLabels is all of [Redactor.For] that [Redactor.Attribute] needs: the private attributes, and the fields of a structured body.
func (r Redactor) ForLabels(rec record.Record) Redactor {
	p := privateValues{finder: r.finder(everything)}
	p.addFields(rec.Log.Attributes(), "", 0)
	p.addFields(rec.Resource, "", 0)
	p.add(rec.Log.Body(), "", 0)
	r.secrets, r.identifiers = appendKnown(r.secrets, p.credentials), appendKnown(r.identifiers, p.personal)
	return r
}

type privateValues struct {
	finder
	credentials, personal []string
}

func (p *privateValues) addFields(fields pcommon.Map, prefix string, depth int) {
	for key, value := range fields.All() {
		p.add(value, p.pathOf(prefix, key), depth+1)
	}
}

// pathOf returns the name that a nested field is judged by. A configured name may be the field's own,
// or its whole path. A body's path says whose it is.
func (f finder) pathOf(prefix, key string) string {
	if k := f.kindOf(key); prefix != "" && (k == public || k.is(anyBody)) {
		return lastBytes(prefix, maxName) + "." + key
	}
	return key
}

// add judges a nested field by its path, so {user: {name: …}} is as private as user.name.
func (p *privateValues) add(value pcommon.Value, path string, depth int) {
	if depth > maxDepth {
		return
	}
	switch value.Type() {
	case pcommon.ValueTypeMap:
		p.addFields(value.Map(), path, depth)
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			p.add(element, path, depth+1)
		}
	case pcommon.ValueTypeBool:
	default:
		switch k := p.kindOf(path); {
		case k == public || !p.hides(k, record.TextOf(value)):
		case k.is(credential):
			p.credentials = append(p.credentials, record.TextOf(value))
		default:
			p.personal = append(p.personal, record.TextOf(value))
		}
	}
}

func (f finder) occurrences(known []string, lower string) (spans []span) {
	for _, value := range known {
		for end := 0; ; {
			i := strings.Index(lower[end:], value)
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(value)
			s := span{start, end, Mask}
			if (len(value) >= minEmbedded || !continuesWord(lower, start) && !continuesWord(lower, end)) && !f.spares(lower, s) {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

// continuesWord reports whether there are letters, or digits, on both sides of an offset.
func continuesWord(text string, i int) bool {
	before, after := at(text, i-1), at(text, i)
	return isLetter(before) && isLetter(after) || isDigit(before) && isDigit(after)
}
