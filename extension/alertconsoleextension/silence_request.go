package alertconsoleextension

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

// maxSilenceLength catches a mistyped year.
const maxSilenceLength = 366 * 24 * time.Hour

// fieldErrors has what is wrong with each field of a request.
type fieldErrors map[string]string

func (f fieldErrors) note(field string, err error) {
	if err != nil && f[field] == "" {
		f[field] = err.Error()
	}
}

func (f fieldErrors) refusal() error {
	if len(f) == 0 {
		return nil
	}
	var lines []string
	for _, field := range slices.Sorted(maps.Keys(f)) {
		lines = append(lines, f[field])
	}
	return &consoleapi.Error{Status: http.StatusBadRequest, Message: strings.Join(lines, "\n"), Fields: f}
}

// readSilence checks all of a request but its comment. A silence cannot start in the past, whose alerts are already out.
func (c *alertConsole) readSilence(request consoleapi.NewSilence, now time.Time) (silence.Silence, fieldErrors) {
	comment := redact.Cut(c.redactor.Credentials(strings.TrimSpace(request.Comment)), redact.MaxText)
	s, wrong := silence.Silence{Start: now.UTC(), End: request.End.UTC(), Comment: comment, Redactor: c.redactor}, fieldErrors{}
	match, err := c.readMatch(request)
	wrong.note("match", check.Key("match", err))
	s.Match = withPseudonyms(match, c.redactor)
	if request.Start.After(now) {
		s.Start = request.Start.UTC()
	}
	if s.Start.Sub(now) > maxSilenceLength {
		wrong["start"] = "the start must be within a year"
	}
	length, err := readLength(request.Duration)
	wrong.note("duration", err)
	if strings.TrimSpace(request.Schedule) != "" {
		s.Recurs = readRecurrence(request, length, now, wrong)
		if !s.End.IsZero() && !s.End.After(s.Start) {
			wrong["end"] = "the end must be after the start, and in the future"
		}
		return s, wrong
	}
	switch {
	case request.Timezone != "":
		wrong["timezone"] = "a timezone is only for a schedule"
	case err != nil:
	case s.End.IsZero() == (length == 0):
		wrong["duration"] = "a silence needs either an end or a duration"
	case length > 0:
		// A duration runs from the start that was asked for, even if that has passed.
		s.End = cmp.Or(request.Start.UTC(), s.Start).Add(length)
		if !s.End.After(now) {
			wrong["start"] = fmt.Sprintf("with this start, its %s would already be over", request.Duration)
		}
	case !s.End.After(s.Start) || s.End.Sub(s.Start) > maxSilenceLength:
		wrong["end"] = "the end must be after the start and in the future, by at most a year"
	}
	return s, wrong
}

func readLength(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	length, err := duration.Parse(strings.ToLower(text))
	if err != nil || length <= 0 || length > maxSilenceLength {
		return 0, fmt.Errorf("duration is %q, and must be like 30m, 2h or 7d, and at most a year", text)
	}
	return length, nil
}

func readRecurrence(request consoleapi.NewSilence, length time.Duration, now time.Time, wrong fieldErrors) *silence.Recurrence {
	if length == 0 {
		wrong.note("duration", errors.New("a schedule needs a duration, for each of its windows"))
	}
	zone := strings.TrimSpace(request.Timezone)
	_, err := schedule.Zone(zone)
	if err != nil {
		wrong.note("timezone", err)
		return nil
	}
	recurs, err := silence.NewRecurrence(strings.TrimSpace(request.Schedule), zone, length)
	if err == nil {
		err = recurs.Check(now)
	}
	wrong.note("schedule", err)
	return recurs
}

func (c *alertConsole) readMatch(request consoleapi.NewSilence) (match matcher.Matcher, err error) {
	match = request.Match
	if request.Matchers != "" {
		if len(match) > 0 {
			return nil, errors.New("give either match or matchers")
		}
		match, err = matcher.Parse([]string{request.Matchers})
		if err != nil {
			return nil, err
		}
	}
	errs := []error{silence.CheckMatch(match, c.isLabel), silence.CheckDestinations(match, namesOf(c.sources.outboxes()))}
	for _, name := range match.Without(matcher.Destination).Labels() {
		// Every alert lacks a misspelt label, and so meets its `not`.
		if len(match[name].Is) == 0 && !strings.HasPrefix(name, "labels.") && !c.isLabel(name) {
			errs = append(errs, fmt.Errorf("no rule, job or incident has the label %s, so this would spare no alert; if it is right, write labels.%[1]s", name))
		}
	}
	return match, errors.Join(errs...)
}

// isLabel reports whether a rule gives the label, or a job or an incident that is kept has it.
func (c *alertConsole) isLabel(name string) bool {
	hasLabel := console.Query{Match: func(a alert.Alert) bool { return a.Labels[name] != "" }}
	return routing.GivesLabel(c.wiring, name) || c.sources.jobs(hasLabel).Total > 0 || c.sources.rows().list(hasLabel).Total > 0
}
