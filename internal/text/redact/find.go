package redact

import (
	"regexp"
	"slices"
	"strings"
)

// A scope says how much a search removes. Each includes those before it.
type scope uint8

const (
	// credentials give access to something.
	credentials scope = iota
	// certain adds what is a player's wherever it stands.
	certain
	// everything adds the shapes that players' ids and addresses share with other things.
	everything
)

// A finder searches a text under the rules as they stood when it was made.
type finder struct {
	*custom
	scope                          scope
	knownSecrets, knownIdentifiers []string
	spared                         []string
	wary                           bool
	// label is the name of the attribute whose value is searched, if there is one.
	label string
}

func (r Redactor) finder(s scope) finder {
	f := finder{custom: r.custom(), scope: s, spared: r.spared, wary: r.wary}
	f.knownSecrets, f.knownIdentifiers = append(slices.Clip(f.secrets), r.secrets...), append(slices.Clip(r.identifiers), r.written...)
	return f
}

// find returns what must go from a text.
func (f finder) find(text string) []span { return f.sparingKept(text, finder.findInLayers) }

// sparingKept runs a search, and takes what `keep` matches out of its result. It puts the masks that
// the text already has first, so that a match inside one changes nothing.
func (f finder) sparingKept(text string, search func(finder, string) []span) []span {
	spans := search(f, text)
	if len(spans) == 0 {
		return nil
	}
	if kept := f.kept(text); len(kept) > 0 {
		f.scope = credentials
		spans = subtract(spans, subtract(kept, search(f, text)))
	}
	return append(masksIn(text), spans...)
}

func (f finder) kept(text string) []span {
	if f.wary {
		return nil
	}
	return matches(f.keep, text)
}

// findInLayers searches the text as it is, and again after undoing each layer of escapes.
func (f finder) findInLayers(text string) []span { return f.findBelow(layer{text: text}, true) }

func (f finder) findBelow(l layer, plusIsSpace bool) (spans []span) {
	// maxLayers is how many encodings within each other are seen through.
	const maxLayers = 6
	innermost := l.depth == maxLayers || !hasEscape(l.text)
	for _, s := range f.findInLayer(l.text, innermost) {
		spans = append(spans, l.inOriginal(s))
	}
	if innermost {
		return spans
	}
	inner := l.unescaped(plusIsSpace)
	// A + is a space in a form and itself in a path, and nothing says which this is.
	if plusIsSpace && strings.Contains(l.text, "+") {
		if literal := l.unescaped(false); literal.text != inner.text && literal.text != l.text {
			spans = append(spans, f.findBelow(literal, false)...)
		}
	}
	if inner.text == l.text {
		inner.depth = maxLayers
	}
	return append(spans, f.findBelow(inner, plusIsSpace)...)
}

func (f finder) findInLayer(text string, innermost bool) []span {
	lower := lowerASCII(text)
	spans := slices.Concat(f.namedValues(text), f.arguments(text), tokens(text), f.occurrences(f.knownSecrets, lower))
	for i := range rules {
		r := &rules[i]
		// An id or address has no escapes of its own, and those around it only hide its context.
		if r.scope <= f.scope && (innermost || r.scope == credentials) {
			spans = r.appendSpans(spans, f, text, lower)
		}
	}
	spans = append(spans, f.occurrences(repeatable(spans, text), lower)...)
	if f.scope == credentials {
		return spans
	}
	return slices.Concat(spans, matches(f.patterns, text), f.occurrences(f.knownIdentifiers, lower))
}

// repeatable returns the first few values found that cannot occur by chance. A tool that prints a
// secret after its name often prints it again without.
func repeatable(spans []span, text string) (values []string) {
	const limit = 16
	for _, s := range spans {
		value := s.of(text)
		if s.mask == Mask && len(values) < limit && len(value) <= MaxLabel && looksRandom(value) && !slices.Contains(values, lowerASCII(value)) {
			values = append(values, lowerASCII(value))
		}
	}
	return values
}

// hidesWhole reports whether an attribute's name alone makes its value go. If `keep` matches a
// value that is no credential, it must match all of it.
func (f finder) hidesWhole(key, value string) bool {
	k := f.kindOf(key)
	if !f.hides(k, value) {
		return false
	}
	return k.is(credential) || len(subtract([]span{{0, len(value), Mask}}, f.kept(value))) > 0
}

func matches(patterns []*regexp.Regexp, text string) (spans []span) {
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringIndex(text, -1) {
			if match[0] < match[1] {
				spans = append(spans, span{match[0], match[1], Mask})
			}
		}
	}
	return spans
}
