package alertconsoleextension

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	maxMatchers = 20
	// maxSilenceLength catches a mistyped year.
	maxSilenceLength = 366 * 24 * time.Hour
)

// fieldOfAttribute lets a silence use the names that a rule's group_by does.
var fieldOfAttribute = map[string]string{
	record.Game: "game", record.Job: "job", record.Deployment: "deployment",
	record.ErrorType: "errorClass", "error.class": "errorClass",
}

// newSilence checks a request. A silence cannot start in the past, whose alerts are already out.
func newSilence(id string, request consoleapi.NewSilence, redactor redact.Redactor, now time.Time) (silence.Silence, error) {
	comment := redact.Cut(redactor.Credentials(strings.TrimSpace(request.Comment)), redact.MaxText)
	s := silence.Silence{ID: id, Start: now.UTC(), Comment: comment, Redactor: redactor}
	if request.Start.After(now) {
		s.Start = request.Start.UTC()
	}
	if s.Start.Sub(now) > maxSilenceLength {
		return s, fmt.Errorf("the start is %s, and must be within a year", request.Start.Format(time.RFC3339))
	}
	var matchErr, endErr error
	s.Match, matchErr = cleanMatch(request.Match)
	s.Match = withPseudonyms(s.Match, redactor)
	s.End, endErr = silenceEnd(request, s.Start)
	return s, errors.Join(matchErr, endErr, check.Required("comment", s.Comment))
}

func cleanMatch(given map[string]string) (map[string]string, error) {
	if len(given) == 0 || len(given) > maxMatchers {
		return nil, fmt.Errorf("match has %d fields or labels, and needs from 1 to %d; type=* matches every alert", len(given), maxMatchers)
	}
	match, narrow := map[string]string{}, false
	for name, pattern := range given {
		name, pattern = strings.TrimSpace(name), strings.TrimSpace(pattern)
		name = cmp.Or(fieldOfAttribute[name], name)
		if name == "" || len(name) > redact.MaxLabel || len(pattern) > redact.MaxText {
			return nil, fmt.Errorf("match needs names of 1 to %d bytes, and values of at most %d", redact.MaxLabel, redact.MaxText)
		}
		if _, twice := match[name]; twice {
			return nil, fmt.Errorf("match has %s twice", name)
		}
		match[name], narrow = pattern, narrow || pattern != ""
	}
	if !narrow {
		// The usual cause is a script's unset variable.
		return nil, errors.New("match has only empty values, and so would hide every alert that lacks those fields")
	}
	return match, nil
}

func silenceEnd(request consoleapi.NewSilence, start time.Time) (time.Time, error) {
	end := request.End.UTC()
	if end.IsZero() == (request.Duration == "") {
		return end, errors.New("a silence needs either an end or a duration")
	}
	if end.IsZero() {
		length, err := duration.Parse(strings.ToLower(request.Duration))
		if err != nil {
			return end, fmt.Errorf("duration is %q, and must be like 30m, 2h or 7d", request.Duration)
		}
		// A duration runs from the start that was asked for, even if that has passed.
		end = cmp.Or(request.Start.UTC(), start).Add(length)
	}
	if length := end.Sub(start); length <= 0 || length > maxSilenceLength {
		return end, fmt.Errorf("the end is %s, and must be after the start, %s, by at most a year",
			end.Format(time.RFC3339), start.Format(time.RFC3339))
	}
	return end, nil
}

// cancelled returns the silence ended now. One that had not begun is left with no length.
func cancelled(s silence.Silence, now time.Time) silence.Silence {
	s.End, s.Cancelled = now.UTC(), true
	if s.Start.After(now) {
		s.Start = s.End
	}
	return s
}

func viewSilence(s silence.Silence, now time.Time) consoleapi.Silence {
	state := consoleapi.SilenceActive
	switch {
	case s.Cancelled:
		state = consoleapi.SilenceCancelled
	case !s.End.After(now):
		state = consoleapi.SilenceEnded
	case s.Start.After(now):
		state = consoleapi.SilenceScheduled
	}
	return consoleapi.Silence{Silence: s, State: state}
}

// timeline has silences with the latest end first, so that a question about the recent past reads
// only its beginning. It is never changed once made.
type timeline []silence.Silence

func newTimeline(silences []silence.Silence) timeline {
	slices.SortFunc(silences, func(a, b silence.Silence) int { return cmp.Or(b.End.Compare(a.End), cmp.Compare(a.ID, b.ID)) })
	return silences
}

func (t timeline) endingAfter(at time.Time) timeline {
	for i := range t {
		if !t[i].End.After(at) {
			return t[:i]
		}
	}
	return t
}

func (t timeline) between(from, to time.Time) (found silence.List) {
	for _, s := range t.endingAfter(from) {
		if !s.Start.After(to) && s.Start.Before(s.End) {
			found = append(found, s)
		}
	}
	return found
}

func (t timeline) list(query console.Query, now time.Time) console.List[consoleapi.Silence] {
	list := console.List[consoleapi.Silence]{Items: []consoleapi.Silence{}}
	for _, s := range t {
		view := viewSilence(s, now)
		if query.Selects(view.State, s.ID, s.Comment, s.Matchers()) {
			list.Total++
			if list.Total <= query.Limit {
				list.Items = append(list.Items, view)
			}
		}
	}
	return list
}
