package checkin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// JSONSuffix is the last segment of the URL that takes a check-in as JSON.
const JSONSuffix = "checkin"

// report is a check-in as clients send it. Its names are public.
type report struct {
	Job         string         `json:"job,omitempty"`
	Game        string         `json:"game,omitempty"`
	Status      Status         `json:"status"`
	RunID       string         `json:"runId,omitempty"`
	RunNumber   whole          `json:"runNumber,omitempty"`
	ScheduledAt instant        `json:"scheduledAt,omitzero"`
	StartedAt   instant        `json:"startedAt,omitzero"`
	FinishedAt  instant        `json:"finishedAt,omitzero"`
	Deadline    instant        `json:"deadline,omitzero"`
	Deployment  string         `json:"deployment,omitempty"`
	Host        string         `json:"host,omitempty"`
	Items       count          `json:"items,omitzero"`
	ExitStatus  whole          `json:"exitStatus,omitempty"`
	ErrorClass  string         `json:"errorClass,omitempty"`
	Event       string         `json:"event,omitempty"`
	Output      string         `json:"output,omitempty"`
	Create      bool           `json:"create,omitempty"`
	Schedule    reportSchedule `json:"schedule,omitzero"`
}

type reportSchedule struct {
	Cron       string `json:"cron,omitempty"`
	Every      period `json:"every,omitempty"`
	Timezone   string `json:"timezone,omitempty"`
	Dialect    string `json:"dialect,omitempty"`
	Grace      period `json:"grace,omitempty"`
	MaxRuntime period `json:"maxRuntime,omitempty"`

	Nodes        string `json:"nodes,omitempty"`
	FailAfter    whole  `json:"failAfter,omitempty"`
	RecoverAfter whole  `json:"recoverAfter,omitempty"`
	MinItems     whole  `json:"minItems,omitempty"`
	SlowAfter    period `json:"slowAfter,omitempty"`
}

// ToJSON returns the check-in as a client sends it. The ID travels in a header.
func (c CheckIn) ToJSON() ([]byte, error) {
	s := c.Schedule
	r := report{
		Job: c.Job, Game: c.Game, Status: c.Status, RunID: c.RunID, RunNumber: whole(c.RunNumber),
		ScheduledAt: instant(c.ScheduledAt), StartedAt: instant(c.StartedAt), Deadline: instant(c.Deadline),
		Deployment: c.Deployment, Host: c.Host, Items: count{whole(c.Items), c.HasItems()},
		ExitStatus: whole(c.ExitStatus), ErrorClass: c.ErrorClass, Event: c.Event, Output: c.Output, Create: c.Create,
		Schedule: reportSchedule{
			s.Cron, period(s.Every), s.Timezone, s.Dialect, period(s.Grace), period(s.MaxRuntime),
			s.Nodes, whole(s.FailAfter), whole(s.RecoverAfter), whole(s.MinItems), period(s.SlowAfter),
		},
	}
	if c.Status == Success || c.Status == Failure {
		r.FinishedAt = instant(c.At)
	}
	return json.Marshal(r)
}

// FromJSON reverses [CheckIn.ToJSON]. Job may be empty, since the URL names it too.
func FromJSON(data []byte, arrival time.Time) (CheckIn, error) {
	r, err := decodeReport(data)
	if err != nil {
		return CheckIn{}, err
	}
	s := r.Schedule
	c := CheckIn{
		Job: r.Job, Game: r.Game, Status: Status(strings.ToLower(strings.TrimSpace(string(r.Status)))), At: arrival, RunID: r.RunID, RunNumber: int64(r.RunNumber),
		ScheduledAt: time.Time(r.ScheduledAt), StartedAt: time.Time(r.StartedAt), Deadline: time.Time(r.Deadline),
		Deployment: r.Deployment, Host: r.Host,
		ExitStatus: int64(r.ExitStatus), ErrorClass: r.ErrorClass, Event: r.Event, Output: r.Output, Create: r.Create,
		Schedule: Schedule{
			s.Cron, time.Duration(s.Every), s.Timezone, s.Dialect, time.Duration(s.Grace), time.Duration(s.MaxRuntime),
			s.Nodes, int64(s.FailAfter), int64(s.RecoverAfter), int64(s.MinItems), time.Duration(s.SlowAfter),
		},
	}
	if r.Items.given {
		c.SetItems(int64(r.Items.number))
	}
	started, finished := c.StartedAt, time.Time(r.FinishedAt)
	if c.Status == Start && !started.IsZero() {
		c.At = started
	} else if !finished.IsZero() {
		c.At = finished
		if !started.IsZero() {
			c.Duration = max(0, finished.Sub(started))
		}
	}
	if !slices.Contains(statuses, c.Status) {
		err = fmt.Errorf("status is %.40q, and must be one of %v", r.Status, statuses)
	}
	return c, errors.Join(err, check.AtLeast("runNumber", c.RunNumber, 0), check.AtLeast("items", c.Items, 0))
}

// decodeReport refuses unknown fields: a misspelt runId would otherwise pair the wrong runs, silently.
func decodeReport(data []byte) (r report, err error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&r)
	wrongType, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType && wrongType.Field != "":
		return r, fmt.Errorf("%s must be %s", wrongType.Field, forms[wrongType.Type])
	case isWrongType, err == nil && decoder.More():
		return r, errors.New("the body must be one JSON object")
	case err != nil:
		return r, fmt.Errorf("the body is not a JSON check-in: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return r, nil
}

// forms says, in errors, what a field of each type must be.
var forms = map[reflect.Type]string{
	reflect.TypeFor[string]():         "a string",
	reflect.TypeFor[Status]():         "a string",
	reflect.TypeFor[whole]():          "a whole number",
	reflect.TypeFor[bool]():           "true or false",
	reflect.TypeFor[instant]():        `an RFC 3339 time with its zone, such as "2026-10-18T12:00:00Z"`,
	reflect.TypeFor[period]():         `a duration such as "90s"`,
	reflect.TypeFor[reportSchedule](): `an object such as {"cron": "0 * * * *"}`,
}

// These types report a bad value as a [json.UnmarshalTypeError], to which the decoder adds the field's name.
type (
	instant time.Time
	period  time.Duration
	whole   int64
)

func (i instant) IsZero() bool                 { return time.Time(i).IsZero() }
func (i instant) MarshalText() ([]byte, error) { return time.Time(i).UTC().MarshalText() }
func (p period) MarshalText() ([]byte, error)  { return []byte(time.Duration(p).String()), nil }

func (i *instant) UnmarshalText(text []byte) error {
	if len(text) == 0 { // A shell variable that is not set.
		return nil
	}
	// date(1) and Python may write a space for the T, and no colon in the offset.
	spelt := strings.Replace(string(text), " ", "T", 1)
	at, err := time.Parse(time.RFC3339, spelt)
	if err != nil {
		at, err = time.Parse("2006-01-02T15:04:05Z0700", spelt)
	}
	// A record's timestamp is nanoseconds since 1970, in 63 bits.
	if err != nil || !at.IsZero() && (at.Year() < 1970 || at.Year() > 2261) {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[instant]()}
	}
	*i = instant(at.UTC())
	return nil
}

func (p *period) UnmarshalText(text []byte) error {
	length, err := duration.Parse(string(text))
	if err != nil || length < 0 {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[period]()}
	}
	*p = period(length)
	return nil
}

// UnmarshalJSON also takes "7" and 7.0, as scripts write them.
func (w *whole) UnmarshalJSON(data []byte) error {
	text := numberText(data)
	if text == "" {
		return nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[whole]()}
	}
	*w = whole(number)
	return nil
}

// numberText returns the digits of a JSON value, or nothing for null and for an unset shell variable.
func numberText(data []byte) string {
	text := strings.TrimSuffix(strings.Trim(string(data), `" `), ".0")
	if text == "null" {
		return ""
	}
	return text
}

// A count is a whole number for which 0 differs from none.
type count struct {
	number whole
	given  bool
}

func (c count) MarshalJSON() ([]byte, error) { return json.Marshal(c.number) }

func (c *count) UnmarshalJSON(data []byte) error {
	c.given = numberText(data) != ""
	return c.number.UnmarshalJSON(data)
}
