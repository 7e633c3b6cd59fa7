package matcher

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// The limits of one matcher.
const (
	maxNames  = 20
	maxValues = 1000
)

// choices has all the values of the fields that have few. Only firing alerts are ever matched.
var choices = map[string][]string{
	"severity": {"critical", "error", "warning", "info"},
	"status":   {"firing"},
	"novelty":  {"new", "recurring", "regressed"},
}

// normalize forgives the letter case of a field that has few values.
func normalize(name string, p Pattern) Pattern {
	if choices[name] == nil {
		return p
	}
	return p.Map(strings.ToLower)
}

// Validate refuses what is surely a mistake, and says how to mend it. The collector calls it.
func (m Matcher) Validate() error {
	if _, found := m[Destination]; found {
		return errors.New("only a silence can match on destination; for a label of that name, write labels.destination")
	}
	return m.Check(func(string) bool { return false })
}

// Unchecked is a matcher that the collector does not validate by itself, for a configuration that
// allows more, or that names the key better in its error.
type Unchecked Matcher

// Unmarshal implements [confmap.Unmarshaler].
func (m *Unchecked) Unmarshal(conf *confmap.Conf) error { return (*Matcher)(m).Unmarshal(conf) }

// Check is [Matcher.Validate] for a caller that knows of labels which look like a misspelt field.
func (m Matcher) Check(isLabel func(name string) bool) error {
	if len(m) > maxNames {
		return fmt.Errorf("it has %d fields or labels, and may have %d", len(m), maxNames)
	}
	var errs []error
	for _, name := range m.Names() {
		if field := misspelt(name); field != "" && !isLabel(name) {
			errs = append(errs, fmt.Errorf("%s is no field; did you mean %s? For a label of that name, write labels.%[1]s", name, field))
		}
		errs = append(errs, m[name].check(name))
	}
	return errors.Join(errs...)
}

func (p Pattern) check(name string) error {
	values := slices.Concat(p.Is, p.Not)
	tooLong := func(value string) bool { return len(value) > redact.MaxText }
	if name == "" || len(name) > redact.MaxLabel || len(values) > maxValues || slices.ContainsFunc(values, tooLong) {
		return fmt.Errorf("a name must have 1 to %d bytes, and at most %d values of %d bytes", redact.MaxLabel, maxValues, redact.MaxText)
	}
	allowed := choices[name]
	for _, value := range values {
		if allowed != nil && value != "" && !slices.ContainsFunc(allowed, func(choice string) bool { return Glob(value, choice) }) {
			return fmt.Errorf("%s is never %q; it is one of %s", name, value, strings.Join(allowed, ", "))
		}
	}
	if !p.canMatch(allowed) {
		return fmt.Errorf("%s can never match: it excludes every value that it allows", Matcher{name: p})
	}
	return nil
}

// canMatch tries the pattern's own values, in which a star then stands for itself.
func (p Pattern) canMatch(allowed []string) bool {
	if allowed != nil {
		return slices.ContainsFunc(allowed, p.Matches) || slices.Contains(p.Is, "")
	}
	return len(p.Is) == 0 || slices.ContainsFunc(p.Is, p.Matches)
}

// misspelt returns the field that a name is one slip away from, or "". The first letter is taken to
// be right, since `name` and `cost` are likelier labels than slips for `game` and `host`.
func misspelt(name string) string {
	name = strings.ToLower(name)
	if name == "" || name == Destination || IsField(name) {
		return ""
	}
	bare := strings.NewReplacer("_", "", "-", "").Replace(name)
	for _, field := range append(slices.Sorted(maps.Keys(fields)), Destination) {
		edits := levenshtein.ComputeDistance(bare, field)
		if name[0] == field[0] && len(field) > 2 && (edits <= 1 || edits == 2 && check.SortLetters(bare) == check.SortLetters(field)) {
			return Name(field)
		}
	}
	return ""
}
