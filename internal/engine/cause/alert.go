package cause

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// Cause is what an alert says went wrong, without the values that change from one time to the next.
// It is stored.
type Cause struct {
	// Scope hashes what must be equal: the class and environment, and without text the type and game.
	Scope uint64  `cbor:"1,keyasint"`
	Lines []Words `cbor:"2,keyasint,omitempty"`
}

// Of returns an alert's cause. All of its [Lines] count, so two outputs that only end alike differ.
func Of(a alert.Alert) Cause {
	var c Cause
	for _, line := range Lines(a) {
		c.Lines = append(c.Lines, wordsWithout(line, a.Job))
	}
	scope := []string{Class(a), a.Labels[record.Environment]}
	if len(c.Lines) == 0 {
		scope = append(scope, a.Type, a.Game)
	}
	c.Scope = xxhash.Sum64String(strings.Join(scope, "\x00"))
	return c
}

// pythonSource matches a frame of a traceback, and the line of the program that is quoted under it.
var pythonSource = regexp.MustCompile(`(?m)^( +File ".*", line \d+.*)\n {4,}\S.*$`)

// Lines returns the lines of an alert's text that say what went wrong.
func Lines(a alert.Alert) (said []string) {
	text := strings.TrimSpace(a.LatestError)
	if text == "" || a.Type == alert.TypeMissedStart || a.Type == alert.TypeMissedFinish {
		return nil // The text of a missed run only gives its times.
	}
	for line := range lines(pythonSource.ReplaceAllString(text, "$1")) {
		said = append(said, strings.TrimSpace(line))
	}
	if len(said) == 0 {
		return []string{text} // It looks like filler, but nothing else tells it from another.
	}
	if a.Type == alert.TypeFailed {
		return withoutProgress(said)
	}
	return said
}

// LastLine returns the last thing that an alert's text says, which in output and traces is the cause, or "".
func LastLine(a alert.Alert) string {
	a.LatestError = nodeProperties.ReplaceAllString(a.LatestError, "$1")
	said := Lines(a)
	if len(said) == 0 {
		return ""
	}
	return said[len(said)-1]
}

var fingerprintClass = regexp.MustCompile(`^[0-9a-f]{16}$`)

// Class returns the alert's error class, unless that is the fingerprint which stands in for one.
func Class(a alert.Alert) string {
	if fingerprintClass.MatchString(a.ErrorClass) {
		return ""
	}
	return a.ErrorClass
}

// wordsWithout hashes all of a line's words but a job's own name, which says nothing of the cause.
func wordsWithout(line, job string) (words Words) {
	said := strings.Fields(line)
	for i, word := range said {
		if job != "" && strings.Trim(word, `[]():,'"`) == job {
			said[i] = "job"
		}
	}
	for word := range strings.FieldsSeq(string(fingerprint.Append(nil, strings.Join(said, " "), ""))) {
		words = append(words, uint32(xxhash.Sum64String(word)))
	}
	return words
}

// ID is equal for equal causes.
func (c Cause) ID() uint64 { return c.sumWithout(-1, -1) }

// Family reports whether two causes are variants, which differ in one word of a long enough line.
// Its id is the same for all that differ in that place.
func (c Cause) Family(other Cause) (id uint64, ok bool) {
	if c.Scope != other.Scope || len(c.Lines) != len(other.Lines) {
		return 0, false
	}
	line := -1
	for i, words := range c.Lines {
		if slices.Equal(words, other.Lines[i]) {
			continue
		}
		if line >= 0 || !words.IsVariantOf(other.Lines[i]) {
			return 0, false
		}
		line = i
	}
	if line < 0 {
		return 0, false
	}
	word := 0
	for c.Lines[line][word] == other.Lines[line][word] {
		word++
	}
	return c.sumWithout(line, word), true
}

func (c Cause) sumWithout(line, word int) uint64 {
	data := binary.LittleEndian.AppendUint64(nil, c.Scope)
	for i, words := range c.Lines {
		for j, hash := range words {
			if i == line && j == word {
				hash = 0
			}
			data = binary.LittleEndian.AppendUint32(data, hash)
		}
		data = append(data, '\n')
	}
	return xxhash.Sum64(data)
}

// Heard is the causes that someone has been told about one incident. It is stored.
type Heard struct {
	Lines   Known    `cbor:"1,keyasint,omitempty"`
	Classes []string `cbor:"2,keyasint,omitempty"`
}

// maxClasses bounds a [Heard]. Past it the oldest is forgotten, and so is told again.
const maxClasses = 16

// Learn adds an alert's cause, and reports whether any of it was not known. A line is known if an
// earlier one has quoted it, as a run's output does the error that it logged.
func (h *Heard) Learn(a alert.Alert) (news bool) {
	_, news = h.Lines.Learn(strings.Join(slices.DeleteFunc(Lines(a), h.Lines.quotes), "\n"))
	if class := Class(a); class != "" && !slices.Contains(h.Classes, class) {
		h.Classes = append(h.Classes[max(0, len(h.Classes)+1-maxClasses):], class)
		return true
	}
	return news
}
