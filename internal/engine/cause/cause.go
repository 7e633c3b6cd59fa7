// Package cause says when two texts of failure tell the same thing.
package cause

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

const (
	// MinWords is the least that a text needs to have variants, which differ from it in one word.
	MinWords = 4
	// FreeVariants of a text are causes of their own. More show that the word is a value, such as a name.
	FreeVariants = 3

	// maxWords bounds what is kept of a line. The last stands for all the rest.
	maxWords = 24
	// maxKnownLines bounds a [Known]. Past it the oldest is forgotten, and so is told again.
	maxKnownLines = 128
)

// filler matches the lines that runtimes and wrappers print around a cause: stack frames, banners
// and last words. A line that says more than these does not match.
var filler = regexp.MustCompile(`(?i)^(?:\s+(?:at |File "|from |\.\.\. \d|/|\[C\]|[\^~]+$)|[\w./*()\[\]$-]+\(.*\)$|\W*$|` +
	`(?:Traceback \(most recent call last\):|stack traceback:|goroutine \d+ \[.*\]:|created by \S+.*|Node\.js v\S+|` +
	`exit(?:ing|ed)?(?: with)?(?: status| code)?:?(?: -?\d+)?|abort(?:ing|ed)|giving up|done|failed)\W*$)`)

// goFrame matches a frame as zap prints it: a function without its arguments, above its file.
var goFrame = regexp.MustCompile(`(?m)^\S+\.\S+\n\t\S+\.(?:go|s):\d+$`)

// lines yields the lines of a text that may say something, each with its fingerprint's text.
func lines(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(goFrame.ReplaceAllString(text, "")) {
			line = strings.TrimRight(line, "\r\n")
			// A line that begins with an ellipsis was cut, at another place each time.
			cut := strings.HasPrefix(line, "…") && len(line) < len(strings.TrimRight(text, "\r\n"))
			if !cut && !filler.MatchString(line) && !yield(line, string(fingerprint.Append(nil, line, ""))) {
				return
			}
		}
	}
}

// Repeats reports whether a text says nothing that another does not, as an empty one never does.
func Repeats(text, heard string) bool {
	_, normalized := join(heard)
	for line, normal := range lines(text) {
		if !quotesInFields(heard, line) && !strings.Contains(normalized, normal) {
			return false
		}
	}
	return true
}

func join(text string) (all []string, normalized string) {
	var joined strings.Builder
	for line, normal := range lines(text) {
		all = append(all, line)
		joined.WriteString(normal + "\n")
	}
	return all, joined.String()
}

// Words is a line's normalized words, as hashes.
type Words []uint32

// WordsOf hashes the words of a text that [fingerprint.Append] has normalized.
func WordsOf(normalized string) (words Words) {
	for _, word := range strings.SplitN(normalized, " ", maxWords) {
		words = append(words, uint32(xxhash.Sum64String(word)))
	}
	return words
}

// IsVariantOf reports whether two texts are long enough, and differ in exactly one word.
func (w Words) IsVariantOf(other Words) bool {
	if len(w) < MinWords || len(w) != len(other) {
		return false
	}
	differences := 0
	for i := range w {
		if w[i] != other[i] {
			differences++
		}
	}
	return differences == 1
}

// Known is the lines that a job's failed runs have printed. It is stored.
type Known []Words

// Learn adds a text's lines. It returns those that were not known, and whether one of them tells of
// a new cause, which a further variant of a line does not.
func (k *Known) Learn(text string) (unknown []string, newCause bool) {
	for line, normalized := range lines(text) {
		words := WordsOf(normalized)
		if slices.ContainsFunc(*k, func(known Words) bool { return slices.Equal(known, words) }) {
			continue
		}
		unknown = append(unknown, line)
		if k.variants(words) < FreeVariants {
			newCause = true
			*k = append((*k)[max(0, len(*k)+1-maxKnownLines):], words)
		}
	}
	return unknown, newCause
}

// quotes reports whether a known line has all of a line's words in a row.
func (k Known) quotes(line string) bool {
	words := WordsOf(string(fingerprint.Append(nil, line, "")))
	for _, known := range k {
		for ; len(known) >= len(words); known = known[1:] {
			if slices.Equal(known[:len(words)], words) {
				return true
			}
		}
	}
	return false
}

func (k Known) variants(words Words) (count int) {
	for _, known := range k {
		if words.IsVariantOf(known) {
			count++
		}
	}
	return count
}
