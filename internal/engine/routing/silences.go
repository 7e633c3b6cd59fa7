package routing

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// Silences returns those in the configuration of each console.
func Silences(w wiring.Wiring) (silences []silence.Silence, err error) {
	for _, c := range w.Extensions {
		if !c.Is(wiring.Console) {
			continue
		}
		var keys struct {
			Silences []silence.Config `mapstructure:"silences"`
		}
		if err := c.Unmarshal(&keys, "silences"); err != nil {
			return nil, check.Key(c.ID.String(), err)
		}
		for _, config := range keys.Silences {
			s, err := config.Silence()
			if err != nil {
				return nil, check.Key(c.ID.String(), err)
			}
			silences = append(silences, s)
		}
	}
	return silences, nil
}

// CheckSilences refuses a configured silence that names a destination which does not exist.
func CheckSilences(w wiring.Wiring, silences []silence.Silence) error {
	var names []string
	for _, c := range w.Components() {
		if !c.Is(wiring.Webhook) {
			continue
		}
		names = append(names, c.ID.String())
		if c.Config.IsSet("fallback") {
			names = append(names, c.ID.String()+"/fallback")
		}
	}
	var errs []error
	for _, s := range silences {
		errs = append(errs, check.Key("the silence of "+s.Match.String(), silence.CheckDestinations(s.Match, names)))
	}
	return errors.Join(errs...)
}

// GivesLabel reports whether jobwatch itself or a rule can give an alert the label.
func GivesLabel(w wiring.Wiring, name string) bool {
	var rules []Origin
	for _, c := range w.Components() {
		if c.Is(wiring.Incident) {
			more, _ := originsOf(c, nil) // It names no file, and those that could be read will do.
			rules = append(rules, more...)
		}
	}
	_, labels := vocabulary(rules)
	return labels[name] != nil
}

// silenceWarnings names the labels in configured silences that no alert has. After a `not`, such a
// label hides the very alerts that were to be spared.
func silenceWarnings(silences []silence.Silence, origins []Origin) (warnings []wiring.Warning) {
	_, labels := vocabulary(origins)
	for _, s := range silences {
		match := s.Match.Without(matcher.Destination)
		warnings = append(warnings, checkMatch("The silence "+s.ID, match, origins)...)
		for _, name := range match.Labels() {
			label := strings.TrimPrefix(name, "labels.")
			if labels[label] == nil && len(match[name].Is) == 0 {
				warnings = append(warnings, wiring.Warning{
					Problem: fmt.Sprintf("The silence %s spares no alert by %s: no rule or job gives that label.", s.ID, matcher.Matcher{name: match[name]}),
					Mend:    suggestLabel(label, slices.Collect(maps.Keys(labels))),
				})
			}
		}
	}
	return warnings
}
