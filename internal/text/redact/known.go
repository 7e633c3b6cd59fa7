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

// Knowing returns a redactor that also removes these very values, in any letter case. They need
// have no telling shape.
func (r Redactor) Knowing(values ...string) Redactor {
	r.known = slices.Clip(r.known)
	for _, value := range values {
		if value = Plain(value); len(value) >= minKnown {
			r.known = append(r.known, lowerASCII(value))
		}
	}
	slices.Sort(r.known)
	r.known = slices.Compact(r.known)
	return r
}

// For returns a redactor that knows the values of the record's private attributes and body fields,
// so that a player's name leaves its message too.
func (r Redactor) For(rec record.Record) Redactor {
	values := r.appendFields(nil, rec.Log.Attributes(), "", 0)
	values = r.appendFields(values, rec.Resource, "", 0)
	values = r.appendPrivate(values, rec.Log.Body(), "", 0)
	if len(values) == 0 {
		return r
	}
	return r.Knowing(values...)
}

func (r Redactor) appendFields(values []string, fields pcommon.Map, prefix string, depth int) []string {
	for key, value := range fields.All() {
		// A configured name may be a nested field's own, or its whole path.
		if prefix != "" && r.kindOf(key) == public {
			key = prefix[max(0, len(prefix)-maxName):] + "." + key
		}
		values = r.appendPrivate(values, value, key, depth+1)
	}
	return values
}

// appendPrivate judges a nested field by its path, so {user: {name: …}} is as private as user.name.
func (r Redactor) appendPrivate(values []string, value pcommon.Value, path string, depth int) []string {
	if depth > maxDepth {
		return values
	}
	switch value.Type() {
	case pcommon.ValueTypeMap:
		return r.appendFields(values, value.Map(), path, depth)
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			values = r.appendPrivate(values, element, path, depth+1)
		}
	case pcommon.ValueTypeBool:
	default:
		if k := r.kindOf(path); k != public && k.hides(value.AsString()) {
			values = append(values, value.AsString())
		}
	}
	return values
}

func (r Redactor) appendKnown(spans []span, lower string) []span {
	for _, value := range r.known {
		for end := 0; ; {
			i := strings.Index(lower[end:], value)
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(value)
			found := len(value) >= minEmbedded || !continuesWord(lower, start) && !continuesWord(lower, end)
			if found && !r.spares(lower, start, end) {
				spans = append(spans, span{start, end, Mask})
			}
		}
	}
	return spans
}

// continuesWord reports whether there are letters, or digits, on both sides of an offset.
func continuesWord(text string, i int) bool {
	before, after := at(text, i-1), at(text, i)
	return (isLetter(before) && isLetter(after) || isDigit(before) && isDigit(after)) && !followsEscape(text, i)
}
