package redact

import (
	"slices"
	"strings"
)

// A gate is a cheap test on the lower-cased text, since most rules match few texts.
type gate func(lower string) bool

func has(parts ...string) gate {
	return func(text string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
}

func both(a, b gate) gate {
	return func(text string) bool { return a(text) && b(text) }
}

// hasRun tests for part, and for n bytes of a class in a row.
func hasRun(n int, class func(byte) bool, part string) gate {
	return func(text string) bool {
		if !strings.Contains(text, part) {
			return false
		}
		// Looking back from where a run would end skips most of the text.
		for start := 0; start+n <= len(text); {
			i := start + n - 1
			for i >= start && class(text[i]) {
				i--
			}
			if i < start {
				return true
			}
			start = i + 1
		}
		return false
	}
}

func mayHaveIPv4(text string) bool { return hasJoined(text, '.', 3, isDigit) }

func mayHaveIPv6(text string) bool {
	return strings.Contains(text, "::") || hasJoined(text, ':', 7, isHex)
}

// hasJoined reports whether text has n separators with only bytes of a class between them.
func hasJoined(text string, separator byte, n int, class func(byte) bool) bool {
	for joined := 0; joined < n; {
		i := strings.IndexByte(text, separator)
		if i < 0 {
			return false
		}
		if joined++; run(text, class) < i {
			joined = 1
		}
		text = text[i+1:]
	}
	return true
}

func mayHavePgpass(text string) bool {
	return hasJoined(text, ':', 4, func(c byte) bool { return isNameByte(c) || c == '*' })
}
