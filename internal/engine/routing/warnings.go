package routing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Warnings names the routes and silences that can never match. They are not refused, since another collector may
// send alerts of any kind, and a jobs file may change.
func Warnings(w wiring.Wiring, silences []silence.Silence, readFile ReadFile) (warnings []wiring.Warning) {
	table, err := NewTable(w)
	if err != nil {
		return nil // The exporter says what is wrong.
	}
	origins, err := Origins(w, readFile)
	for _, d := range table.destinations {
		warnings = append(warnings, d.checkDefault(w)...)
		before := slices.DeleteFunc(slices.Clone(origins), func(o Origin) bool { return !table.routeFrom(o.Source).Reaches(d.name) })
		if err == nil && len(before) > 0 {
			warnings = append(warnings, checkMatch(d.name, d.route.Match, before)...)
			warnings = append(warnings, checkMatch("The fallback of "+d.name, d.fallbackMatch(), before)...)
		}
	}
	if err == nil && len(origins) > 0 {
		warnings = append(warnings, silenceWarnings(silences, origins)...)
	}
	return warnings
}

func (d *destination) checkDefault(w wiring.Wiring) (warnings []wiring.Warning) {
	if !d.route.Default {
		return nil
	}
	for _, other := range d.neighbors {
		if r := other.Route; r.takesAtOnce() && len(r.Match) == 0 && len(r.Conditions) == 0 {
			warnings = append(warnings, wiring.Warning{
				Problem: fmt.Sprintf("%s is a default, and gets nothing, since %s takes every alert.", d.name, other.Name),
				Mend:    fmt.Sprintf("Give %s a `match`, or take `default` from %s.", other.Name, d.name),
			})
		}
	}
	if sometimes := w.SometimesBeside(d.name); len(sometimes) > 0 {
		warnings = append(warnings, wiring.Warning{
			Problem: fmt.Sprintf("%s is a default, and also gets what %s takes, since only some of its pipelines list that.", d.name, sometimes[0]),
			Mend:    "Give each pipeline a default of its own.",
		})
	}
	return warnings
}

// fallbackMatch returns nil if there is none, or if it is one that the exporter refuses.
func (d *destination) fallbackMatch() matcher.Matcher {
	var keys struct {
		Fallback struct {
			Match matcher.Matcher `mapstructure:"match"`
		} `mapstructure:"fallback"`
	}
	if d.config.Unmarshal(&keys, confmap.WithIgnoreUnused()) != nil {
		return nil
	}
	return keys.Fallback.Match
}

func checkMatch(destination string, match matcher.Matcher, origins []Origin) (warnings []wiring.Warning) {
	if len(match) == 0 {
		return nil
	}
	types, labels := vocabulary(origins)
	for _, name := range match.Names() {
		pattern := match[name]
		label := strings.TrimPrefix(name, "labels.")
		values, isLabel := labels[label]
		warn := func(value, problem, mend string) {
			pair := matcher.Of(map[string]string{name: value})
			warnings = append(warnings, wiring.Warning{Problem: fmt.Sprintf("%s takes %s, which never matches: %s.", destination, pair, problem), Mend: mend})
		}
		for _, value := range pattern.Is {
			meets := func(known string) bool { return matcher.Glob(value, known) }
			switch {
			case name == "type" && !slices.ContainsFunc(types, meets):
				warn(value, "nothing raises alerts of that type", suggest(value, types, "A type is a rule's name, or one of jobwatch's own"))
			case value == "" || matcher.IsField(name):
			case !isLabel:
				warn(value, "no rule or job gives that label", suggestLabel(label, slices.Collect(maps.Keys(labels))))
			case !values[anyValue] && !slices.ContainsFunc(slices.Collect(maps.Keys(values)), meets):
				warn(value, "no rule or job gives the label that value", suggest(value, slices.Collect(maps.Keys(values)),
					"Give a job or a rule that value in its `labels`"))
			case (redact.Redactor{}).Attribute(label, value) != value:
				warn(value, "redaction masks that value in alerts", "Route by a label that names no person and holds no secret, such as a team.")
			}
		}
	}
	return warnings
}

// anyValue stands for the values of a label that comes from records.
const anyValue = ""

// vocabulary returns the types that alerts can have, and the values of each label.
func vocabulary(origins []Origin) (types []string, labels map[string]map[string]bool) {
	types, labels = alert.BuiltInTypes(), map[string]map[string]bool{}
	add := func(name, value string) {
		if labels[name] == nil {
			labels[name] = map[string]bool{}
		}
		labels[name][value] = true
	}
	for _, name := range ownLabels {
		add(name, anyValue)
	}
	for _, o := range origins {
		if !o.IsJob {
			types = append(types, o.Name)
		}
		for name, value := range o.Labels {
			add(name, value)
		}
		for _, name := range slices.Concat(o.GroupBy, o.LabelAttributes) {
			add(name, anyValue)
		}
	}
	return types, labels
}

func suggestLabel(wrong string, known []string) string {
	return suggest(wrong, known, "Add it to a job's or a rule's `labels`, or to `label_attributes`")
}

func suggest(wrong string, known []string, otherwise string) string {
	if nearest, isNear := check.Nearest(wrong, slices.Sorted(slices.Values(known))); isNear {
		return "Did you mean " + nearest + "?"
	}
	return otherwise + "."
}
