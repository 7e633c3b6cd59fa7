package redact

import (
	"slices"
	"strings"
)

// Sparing returns a redactor that leaves a known value where it is part of one of these names, so
// that the database user "payout" does not rename the job "store-payout". The rules still apply.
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
func (r Redactor) spares(lower string, start, end int) bool {
	return slices.ContainsFunc(r.spared, func(name string) bool {
		return end-start <= len(name) && strings.Contains(lower[max(0, end-len(name)):min(len(lower), start+len(name))], name)
	})
}
