// Package consoleapi defines the console's JSON API, for its server and its clients.
package consoleapi

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

const (
	// DefaultAddress is where the console listens by default.
	DefaultAddress = "localhost:8470"
	// Prefix begins the path of every call.
	Prefix = "/api/v1/"
	// MaxLimit is the most items in one page of a list.
	MaxLimit = 10_000
	// DefaultSince is how far back a report reaches.
	DefaultSince = "7d"
	// TestAlertType is the type of test alerts.
	TestAlertType = "jobwatch_test"
)

// Status answers "is anything wrong?".
type Status struct {
	Now     time.Time `json:"now"`
	Version string    `json:"version"`
	// Problems has a phrase for each kind of thing that is wrong.
	Problems []string  `json:"problems"`
	Failures []Failure `json:"troubles"`
	// Warnings has wiring that breaks a promise. Unlike Unfinished, it is not among the problems.
	Warnings []wiring.Warning `json:"warnings,omitempty"`
	// Unfinished has the work of components that are no longer configured.
	Unfinished []wiring.Warning `json:"unfinished,omitempty"`
	// Incidents has the first open incidents, and Jobs the first jobs.
	Incidents   console.List[Incident]    `json:"incidents"`
	Jobs        console.List[console.Job] `json:"jobs"`
	FailingJobs int                       `json:"failingJobs"`
	// Unrouted counts the alerts that no destination takes: errors or worse, and warnings about jobwatch itself.
	Unrouted     int                   `json:"unrouted"`
	Pollers      []Poller              `json:"pollers"`
	Tails        []console.Tail        `json:"tails"`
	Destinations []console.Destination `json:"destinations"`
	// Silences has the first of those in force.
	Silences console.List[Silence] `json:"silences"`
	Watchdog *Watchdog             `json:"watchdog,omitempty"`
}

// Failure is a component of the collector that reports an error.
type Failure struct {
	Component string    `json:"component"`
	Since     time.Time `json:"since"`
	Error     string    `json:"error"`
}

// Incident is an incident and whether anyone was told.
type Incident struct {
	console.Incident
	Silenced bool `json:"silenced,omitempty"`
	// NoveltyText is what messages say of its novelty.
	NoveltyText string `json:"noveltyText,omitempty"`
	// Told maps a destination to the state of its newest message about the incident.
	Told map[string]string `json:"told,omitempty"`
	// AnyoneTold means that a destination has accepted a firing alert about it, or a digest for one.
	AnyoneTold bool      `json:"anyoneTold"`
	Outcomes   []Outcome `json:"outcomes,omitempty"`
	// Matchers proposes a silence for it.
	Matchers matcher.Matcher `json:"matchers,omitempty"`
}

// JobDetail is one job and its first incidents, the open ones first.
type JobDetail struct {
	console.Job
	// OtherGames have a job of the same name.
	OtherGames []string               `json:"otherGames,omitempty"`
	Incidents  console.List[Incident] `json:"incidents"`
	History    console.JobHistory     `json:"history"`
	// HistoryError says why its history could not be read.
	HistoryError string `json:"historyError,omitempty"`
}

// Report is a page of jobs, with their totals since a midnight in UTC.
type Report struct {
	From time.Time `json:"from"`
	console.List[JobTotals]
}

// JobTotals is one job of a [Report].
type JobTotals struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Game string `json:"game,omitempty"`
	console.Totals
}

// Poller is a poller and the newest incidents that it fed.
type Poller struct {
	console.Poller
	Incidents []alert.Alert `json:"incidents,omitempty"`
}

// Watchdog says how the pings of the outside monitor go.
type Watchdog struct {
	LastPing time.Time `json:"lastPing,omitzero"`
	// Problem says why the latest ping failed or was withheld.
	Problem string `json:"problem,omitempty"`
}

// The states of a silence.
const (
	SilenceActive    = "active"
	SilenceScheduled = "scheduled"
	SilenceEnded     = "ended"
	SilenceCancelled = "cancelled"
)

// Silence is a silence and its state now. One that recurs has the start and end of its present or next window.
type Silence struct {
	silence.Silence
	// Matchers is Match as people type it.
	Matchers string `json:"matchers"`
	State    string `json:"state"`
	Schedule string `json:"schedule,omitempty"`
	Timezone string `json:"timezone,omitempty"`
	Duration string `json:"duration,omitempty"`
}

// Recurrence says when its windows are, or returns "" if it has only one.
func (s Silence) Recurrence() string {
	if s.Schedule == "" {
		return ""
	}
	return "for " + s.Duration + " at " + s.Schedule + ", " + s.Timezone
}

// NewSilence asks for a silence. It needs either Match or Matchers, and either End or Duration. With
// a Schedule, Duration is that of each window, and Start and End may bound them all.
type NewSilence struct {
	Match    matcher.Matcher `json:"match,omitempty"`
	Matchers string          `json:"matchers,omitempty"`
	Start    time.Time       `json:"start,omitzero"`
	End      time.Time       `json:"end,omitzero"`
	Duration string          `json:"duration,omitempty"`
	Schedule string          `json:"schedule,omitempty"`
	Timezone string          `json:"timezone,omitempty"`
	Comment  string          `json:"comment"`
}

// AddedSilence is a new silence and the number of open incidents that it matches. A preview has the first of them.
type AddedSilence struct {
	Silence
	Matches   int           `json:"matches"`
	Incidents []alert.Alert `json:"incidents,omitempty"`
}

// Selection picks failed deliveries, by Keys or All, at one destination or at every one.
type Selection struct {
	Keys        []string `json:"keys,omitempty"`
	All         bool     `json:"all,omitempty"`
	Destination string   `json:"destination,omitempty"`
	// Unrouted makes a discard pick among the alerts that no destination takes.
	Unrouted bool `json:"unrouted,omitempty"`
	// Search and Incident narrow All, as they do a list.
	Search   string `json:"q,omitempty"`
	Incident string `json:"incident,omitempty"`
	// DryRun only counts. Given the AsOf of its result, a later call spares every incident that has
	// failed since, and so takes nothing that was not counted.
	DryRun bool      `json:"dryRun,omitempty"`
	AsOf   time.Time `json:"asOf,omitzero"`
	// Wait makes a replay wait a few seconds for the destinations' answers.
	Wait bool `json:"wait,omitempty"`
}

// SelectionResult counts the deliveries replayed or discarded.
type SelectionResult struct {
	Count int `json:"count"`
	// NotFound has the keys that named no failed delivery.
	NotFound []string `json:"notFound,omitempty"`
	// AsOf is when a dry run counted.
	AsOf time.Time `json:"asOf,omitzero"`
	// States counts the deliveries by their state at the end of a wait.
	States map[string]int `json:"states,omitempty"`
}

// Test asks for a test alert, at one destination or at every one.
type Test struct {
	Destination string         `json:"destination,omitempty"`
	Severity    alert.Severity `json:"severity,omitempty"`
}

// QueuedTest names the deliveries of a test alert.
type QueuedTest struct {
	Key          string   `json:"key"`
	Destinations []string `json:"destinations"`
}

// Target names a poller, a component or, with its game, a job.
type Target struct {
	Name string `json:"name"`
	Game string `json:"game,omitempty"`
}

// Action is the record of something done through the console.
type Action struct {
	At time.Time `json:"at"`
	// By is the authenticated user, or else the caller's address.
	By     string `json:"by"`
	Action string `json:"action"`
	Detail string `json:"detail"`
	Subject
}

// Subject is what an action was done to, if that has a page.
type Subject struct {
	Title       string `json:"title,omitempty"`
	IncidentKey string `json:"incidentKey,omitempty"`
	Job         string `json:"job,omitempty"`
	Game        string `json:"game,omitempty"`
	SilenceID   string `json:"silenceId,omitempty"`
}

// Error is the body of every refusal.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Fields has the cause for each field of the request that was wrong.
	Fields map[string]string `json:"fields,omitempty"`
}

func (e *Error) Error() string { return e.Message }
