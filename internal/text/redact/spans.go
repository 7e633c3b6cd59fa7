package redact

import (
	"cmp"
	"slices"
	"strings"
)

// The masks that say what kind of value was removed.
const (
	maskEmail  = "[email]"
	maskID     = "[id]"
	maskIP     = "[ip]"
	maskPlayer = "[player]"
)

var masks = []string{Mask, maskEmail, maskID, maskIP, maskPlayer}

// A span is a part of a text that gives way to a mask. Every rule searches the same text, so that
// none can spoil what another would have recognised.
type span struct {
	start, end int
	mask       string
}

func (s span) of(text string) string { return text[s.start:s.end] }

// masksIn returns the masks that text already has.
func masksIn(text string) (spans []span) {
	for i := range len(text) {
		if mask := leadingMask(text[i:]); mask != "" {
			spans = append(spans, span{i, i + len(mask), mask})
		}
	}
	return spans
}

func leadingMask(text string) string {
	if at(text, 0) != '[' {
		return ""
	}
	for _, mask := range masks {
		if strings.HasPrefix(text, mask) {
			return mask
		}
	}
	return leadingPseudonym(text)
}

// merged returns spans in order, with those that overlap made one. Of equal spans, the earlier in
// the list gives the mask.
func merged(spans []span) (out []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	for _, s := range spans {
		last := len(out) - 1
		switch {
		case s.start >= s.end:
		case last >= 0 && s.start < out[last].end:
			out[last].end = max(out[last].end, s.end)
		default:
			out = append(out, s)
		}
	}
	return out
}

// subtract returns the parts of spans that lie in no hole.
func subtract(spans, holes []span) (rest []span) {
	holes = merged(holes)
	for _, s := range merged(spans) {
		for len(holes) > 0 && holes[0].end <= s.start {
			holes = holes[1:]
		}
		for _, hole := range holes {
			if hole.start >= s.end {
				break
			}
			if hole.start > s.start {
				rest = append(rest, span{s.start, hole.start, s.mask})
			}
			s.start = hole.end
		}
		if s.start < s.end {
			rest = append(rest, s)
		}
	}
	return rest
}

// replace returns text[from:to] with one mask for each run of overlapping spans.
func replace(text string, from, to int, spans []span) string {
	if len(spans) == 0 {
		return text[from:to]
	}
	var out strings.Builder
	done := from
	for _, s := range merged(spans) {
		if s.end > from && s.start < to {
			out.WriteString(text[done:max(done, s.start)])
			out.WriteString(s.mask)
			done = s.end
		}
	}
	out.WriteString(text[min(done, to):to])
	return out.String()
}

// HasMask reports whether something in a text has been masked.
func HasMask(text string) bool {
	return slices.ContainsFunc(masks[:], func(mask string) bool { return strings.Contains(text, mask) })
}
