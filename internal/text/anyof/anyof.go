// Package anyof tests a text against several alternatives.
package anyof

import (
	"slices"
	"strings"
)

// HasPrefix reports whether text begins with any of the prefixes.
func HasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// Contains reports whether text contains any of the parts.
func Contains(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
