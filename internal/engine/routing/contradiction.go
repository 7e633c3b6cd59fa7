package routing

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/matcher"
)

// comparison is an OTTL test of one field or label against plain text.
var comparison = regexp.MustCompile(`^(?:log\.)?attributes(\["labels"\])?\["([^"\\]+)"\]\s*(==|!=)\s*"([^"\\*]+)"$`)

// checkContradiction refuses a match that rules out every one of the conditions.
func (c *Config) checkContradiction() error {
	var name string
	for _, condition := range c.Conditions {
		name = contradicted(c.Match, condition)
		if name == "" {
			return nil
		}
	}
	if name == "" {
		return nil
	}
	return fmt.Errorf("no alert can meet both match (%s) and conditions (%s), and both must hold; to take either, write both as conditions",
		matcher.Matcher{name: c.Match[name]}, c.Conditions[len(c.Conditions)-1])
}

// contradicted returns the name of a pattern that cannot hold with the condition, or "". It reads
// only comparisons that are joined by `and`.
func contradicted(m matcher.Matcher, condition string) (found string) {
	for term := range strings.SplitSeq(condition, " and ") {
		parts := comparison.FindStringSubmatch(strings.TrimSpace(term))
		if parts == nil {
			return ""
		}
		isLabel, key, equal, value := parts[1] != "", parts[2], parts[3] == "==", parts[4]
		for name, pattern := range m {
			same := matcher.IsField(name) != isLabel && strings.TrimPrefix(name, "labels.") == key
			if same && (equal && !pattern.Matches(value) || !equal && slices.Equal(pattern.Is, []string{value})) {
				found = name
			}
		}
	}
	return found
}
