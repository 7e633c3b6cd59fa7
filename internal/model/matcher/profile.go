package matcher

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	maxProfileNames  = 64
	maxProfileValues = 16

	labelPrefix = "labels."
)

// profiled has the fields that a profile keeps. The others are long, or differ in every alert.
var profiled = []string{
	"type", "status", "severity", "incidentKey", "groupKey", "game", "job", "errorClass",
	"host", "environment", "deployment", "event", "faultKey", "novelty",
}

// A Profile has the values that some alerts have, by field and label, and so can show that a matcher
// holds for all of them. A name that has had too many values has none. A nil profile knows nothing.
type Profile map[string][]string

// ProfileOf returns the profile of one alert.
func ProfileOf(a *alert.Alert) Profile {
	p := Profile{}
	for _, name := range profiled {
		p[name] = []string{a.Text(name)}
	}
	for label, value := range a.Labels {
		p[labelPrefix+label] = []string{value}
	}
	return p
}

// With returns a profile that has one more alert. It leaves p as it is.
func (p Profile) With(a *alert.Alert) Profile {
	if p == nil {
		return nil
	}
	joined := ProfileOf(a)
	for name := range p {
		joined[name] = nil
	}
	if len(joined) > maxProfileNames {
		return nil
	}
	for name := range joined {
		values, value := p.Values(name), a.Text(name)
		if len(values) > 0 && !slices.Contains(values, value) {
			values = append(slices.Clip(values), value)
		}
		if len(values) > maxProfileValues {
			values = nil
		}
		joined[name] = values
	}
	return joined
}

// Values returns all that the alerts have under a matcher's name, or none if that is not known.
func (p Profile) Values(name string) []string {
	if p == nil || IsField(name) {
		return p[Name(name)]
	}
	if values, found := p[labelPrefix+strings.TrimPrefix(name, labelPrefix)]; found {
		return values
	}
	return []string{""}
}
