package incident

import (
	"bytes"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// carriedOver has the keys of the incidents that were open at an upgrade, by what their groups are about.
// The new release may give the same errors another group key, and their incident must then follow them,
// or it would resolve while they page anew.
type carriedOver map[string][]string

func (c carriedOver) add(inc *incident) {
	subject := subjectOf(inc.group)
	c[subject] = append(c[subject], inc.State.Key)
}

// subjectOf leaves out the parts of a group's key that an upgrade can change.
func subjectOf(g *counting.Group) string {
	parts := []string{g.Rule, g.Names.Game, g.Names.Job}
	for label := range slices.Chunk(g.Names.Labels, 2) {
		if label[0] != record.Environment && label[0] != counting.KeyFingerprint {
			parts = append(parts, label...)
		}
	}
	return strings.Join(parts, "\x00")
}

// take returns the incident that a new group continues, or nil.
func (c carriedOver) take(g *counting.Group, open *incidents) *incident {
	if len(c) == 0 {
		return nil
	}
	subject := subjectOf(g)
	c[subject] = slices.DeleteFunc(c[subject], func(key string) bool {
		inc := open.get(key)
		return inc == nil || !inc.CarriedOver || inc.group == nil
	})
	if len(c[subject]) == 0 {
		delete(c, subject)
	}
	for _, key := range c[subject] {
		if inc := open.get(key); continues(g.WholeSample(), inc.group.WholeSample()) {
			inc.CarriedOver = false
			return inc
		}
	}
	return nil
}

// continues reports whether two samples are of one fault. The new one may add its exception's message.
func continues(sample, former counting.Sample) bool {
	if sample.OwnClass {
		return sample.Class == former.Class
	}
	return bytes.HasPrefix(normalizedAlike(sample.Error, former.Error)) && bytes.Equal(normalizedAlike(sample.Stack, former.Stack))
}

// normalizedAlike normalizes two texts that may have been redacted and cut by different rules. Of texts
// that were cut, only the start that both have kept counts.
func normalizedAlike(a, b string) (normalA, normalB []byte) {
	const cutMark = "…"
	wary := redact.Redactor{}.Wary()
	a, _, cutA := strings.Cut(wary.All(a), cutMark)
	b, _, cutB := strings.Cut(wary.All(b), cutMark)
	if cutA || cutB {
		wordsA, wordsB := strings.SplitAfter(a, " "), strings.SplitAfter(b, " ")
		shared := min(len(wordsA), len(wordsB)) - 1 // The last may be half a word.
		a, b = strings.Join(wordsA[:shared], ""), strings.Join(wordsB[:shared], "")
	}
	return fingerprint.Append(nil, a, ""), fingerprint.Append(nil, b, "")
}
