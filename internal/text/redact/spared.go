package redact

import (
	"slices"
	"strings"
)

// Sparing returns a redactor that leaves a known value where it is part of one of these names, as
// [Redactor.Name] does, in any text that mentions them. The rules still apply.
func (r Redactor) Sparing(names ...string) Redactor {
	r.spared = slices.Clip(r.spared)
	for _, name := range names {
		if name != "" && len(name) <= MaxLabel {
			r.spared = append(r.spared, lowerASCII(name))
		}
	}
	return r
}

// spares reports whether a span lies within a mention of a spared name.
func (f finder) spares(lower string, s span) bool {
	return slices.ContainsFunc(f.spared, func(name string) bool {
		return s.end-s.start <= len(name) && strings.Contains(lower[max(0, s.end-len(name)):min(len(lower), s.start+len(name))], name)
	})
}
