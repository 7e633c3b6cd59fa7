package promise

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A day is what happens to a studio and its collector. Its times count from midnight. Things go wrong
// until troubleEnds, and by dayEnds all of that is long over, unless the studio is on holiday.
type day struct {
	seed uint64
	// date is the midnight at which it is played. The oracle counts from midnight, whatever the date.
	date time.Time
	// holiday is how long after troubleEnds no job runs, so that what is broken stays so.
	holiday time.Duration
	// labelsErrors gives the rules a team, which a record's own comes before.
	labelsErrors bool
	// fatalIsCritical gives fatal records a critical rule of their own.
	fatalIsCritical bool

	jobs      []*job
	outlets   []*outlet
	sightings []*sighting
	silences  []*silence
	downtimes []downtime

	inhibitions []inhibition
	recurrences []*recurrence
	reactions   []reaction
}

func (d *day) ends() time.Duration { return dayEnds + d.holiday }

const (
	troubleEnds = 3 * time.Hour
	allMended   = 4 * time.Hour
	dayEnds     = 5 * time.Hour

	// These are the defaults that the manual gives.
	grace        = time.Minute
	resolveAfter = 30 * time.Minute

	maxRuntime = 5 * time.Minute
)

// midnight is when a bubble's clock starts.
var midnight = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type span struct{ from, to time.Duration }

func (s span) contains(at time.Duration) bool { return s.from <= at && at < s.to }
func (s span) overlaps(other span) bool       { return s.from <= other.to && other.from <= s.to }

type downtime struct {
	span
	crash bool
}

// up returns the first time, from at on, that jobwatch runs. Senders wait for that.
func (d *day) up(at time.Duration) time.Duration {
	for _, down := range d.downtimes {
		if down.contains(at) {
			at = down.to
		}
	}
	return at
}

type job struct {
	name, game, team, severity string
	// schedule is empty if jobwatch does not know when it runs.
	schedule                string
	sendsIDs, sendsStart    bool
	failAfter, recoverAfter int
	runs                    []*run
}

// A run's outcome is the type of the alert that it deserves, or good.
const (
	good         = ""
	failed       = "job_failed"
	missedStart  = "job_missed_start"
	missedFinish = "job_missed_finish"

	errorRule = "game_job_failure"
	fatalRule = "fatal_record"
	ruleTeam  = "platform"
)

type run struct {
	span
	job                    *job
	id, deployment, output string
	outcome                string
	logged                 []*sighting
}

// A fault is one thing that is wrong. Its word is in its text, and in no other fault's.
type fault struct{ word, text string }

// A sighting is one piece of evidence that jobwatch gets: a logged error, or a bad run. The fault of a
// bad run that prints nothing has no word.
type sighting struct {
	fault
	// run is nil for an error that no job logged.
	run               *run
	happened, arrives time.Duration
	// fields are those of the alert that it deserves.
	fields map[string]string

	// These say how an error is logged.
	fatal, asException, undated bool
}

func (s *sighting) isLogged() bool {
	return s.fields["type"] == errorRule || s.fields["type"] == fatalRule
}

// A matcher is met by one value of one field, by any with "*", or by all others with a "!" before it.
// The zero value is met by everything.
type matcher struct{ field, value string }

func (m matcher) matches(s *sighting) bool { return m.isMetBy(s.fields) }

func (m matcher) isMetBy(fields map[string]string) bool {
	if other, isNegated := strings.CutPrefix(m.value, "!"); isNegated {
		return fields[m.field] != other
	}
	return m.field == "" || fields[m.field] == m.value || m.value == "*" && fields[m.field] != ""
}

// String returns its pair in YAML.
func (m matcher) String() string {
	if other, isNegated := strings.CutPrefix(m.value, "!"); isNegated {
		return fmt.Sprintf("%s: {not: %s}", m.field, other)
	}
	return fmt.Sprintf("%s: %q", m.field, m.value)
}

type silence struct {
	span
	matcher
	// paused is set if it is that job's pause.
	paused *job
	// recurs is set if it is one window of a recurrence.
	recurs bool
}

// A recurrence is a silence of every day, by the clocks of Berlin.
type recurrence struct {
	matcher
	// outlet is set for quiet hours.
	outlet *outlet
	// opens is a time of day.
	opens, length time.Duration
	isConfigured  bool
}

type inhibition struct {
	while, hold matcher
	sameGame    bool
	wait        time.Duration
}

// A reaction is what someone does about a sighting's incident, if they find it open.
type reaction struct {
	at       time.Duration
	sighting *sighting
	verb     string
	// lasts is for an acknowledgement, and fixed for a resolve.
	lasts time.Duration
	fixed bool
}

const (
	ack     = "ack"
	unack   = "unack"
	resolve = "resolve"
)

// An outlet is a destination, what it takes and when it fails.
type outlet struct {
	name, format string
	route        matcher
	// usesConditions writes the route in OTTL.
	usesConditions bool
	isDefault      bool
	escalateAfter  time.Duration
	quietHours     []*silence
	digests        bool
	// smallQueue fills up in an outage.
	smallQueue bool
	outages    []outage
}

// witness sees each alert as it leaves its source. It is no exporter, so it changes no route.
var witness = &outlet{name: "witness", format: stock}

// isDirect reports whether a sighting's own fields say if the outlet is owed it, and at once.
func (o *outlet) isDirect() bool {
	return !o.isDefault && o.escalateAfter == 0 && len(o.quietHours) == 0 && o.route.field != "novelty"
}

type outage struct {
	span
	status int
}

// without returns the same day, but for one silence.
func (d *day) without(s *silence) *day {
	other := *d
	other.silences = slices.DeleteFunc(slices.Clone(d.silences), func(each *silence) bool { return each == s })
	return &other
}
