// Package novelty remembers faults, and so tells whether an incident is new, recurring or regressed.
//
// A fault is what an incident is about, whatever the deployment: a rule's group, a job's missed start,
// or one cause of its failed runs. Each incident of a fault is one of its episodes.
package novelty

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const (
	day = 24 * time.Hour
	// Life is how long a fault is remembered after its last episode.
	Life = 90 * day
	// MaxEpisodes is how many of its latest episodes a fault keeps.
	MaxEpisodes = 20
)

// KeyOf names the fault that an alert is about.
func KeyOf(a alert.Alert) string {
	if a.FaultKey == "" && a.Type == alert.TypeFailed {
		return alert.GroupKey(a.GroupKey, strconv.FormatUint(cause.Of(a).ID(), 16))
	}
	return cmp.Or(a.FaultKey, a.GroupKey, a.IncidentKey)
}

// A fault is stored. Its times are Unix seconds, and the zero value is one that was never seen.
type fault struct {
	Key             string `cbor:"1,keyasint"`
	Since           int64  `cbor:"2,keyasint"`
	FirstDeployment string `cbor:"3,keyasint,omitempty"`
	// NotedAt is when an episode last began, was told, ended or was marked fixed.
	NotedAt int64 `cbor:"4,keyasint"`
	// Told is the highest severity that anyone was told of, and ToldAt when that last was.
	Told   alert.Severity `cbor:"5,keyasint,omitempty"`
	ToldAt int64          `cbor:"6,keyasint,omitempty"`
	Fix    *fix           `cbor:"7,keyasint,omitempty"`
	// Week counts the episodes that began on the UTC day of NotedAt, and on each of the six before it.
	Week     [7]int64  `cbor:"8,keyasint"`
	Episodes []episode `cbor:"9,keyasint"` // oldest first
	// Owed is all that is kept of another component's fault: see [Memory.Adopt].
	Owed alert.Novelty `cbor:"10,keyasint,omitempty"`
}

// A fix is someone's word that a fault will not outlast the deployments that it was on.
type fix struct {
	Deployment string `cbor:"1,keyasint,omitempty"`
	// Earlier has those of its earlier episodes, which some servers or players may still run.
	Earlier []string `cbor:"2,keyasint,omitempty"`
}

// fixAfter returns the fix of a fault that was last on that deployment.
func (f *fault) fixAfter(deployment string) *fix {
	earlier := []string{f.FirstDeployment}
	for _, e := range f.Episodes {
		earlier = append(earlier, e.Deployment)
	}
	slices.Sort(earlier)
	return &fix{Deployment: deployment, Earlier: slices.Compact(earlier)}
}

// failedOn reports whether the fault disproves the fix, if there is one, by showing on a deployment.
func (f *fix) failedOn(deployment string) bool {
	return f != nil && (deployment == "" || deployment != f.Deployment && !slices.Contains(f.Earlier, deployment))
}

type episode struct {
	Incident   string `cbor:"1,keyasint"`
	First      int64  `cbor:"2,keyasint"`
	Last       int64  `cbor:"3,keyasint"`
	Count      int64  `cbor:"4,keyasint"`
	Deployment string `cbor:"5,keyasint,omitempty"`
	Told       bool   `cbor:"6,keyasint,omitempty"`
	Fixed      bool   `cbor:"7,keyasint,omitempty"`
	// Joined is as in [Verdict].
	Joined string `cbor:"8,keyasint,omitempty"`
}

func episodeOf(a alert.Alert) episode {
	return episode{Incident: a.IncidentKey, First: a.FirstSeen.Unix(), Last: a.LatestSeen.Unix(), Count: a.Count, Deployment: a.Deployment}
}

func isForgotten(at int64, now time.Time) bool { return now.Sub(time.Unix(at, 0)) > Life }

// toldSeverity returns the highest severity that anyone can be expected to remember, or "".
func (f *fault) toldSeverity(now time.Time) alert.Severity {
	if isForgotten(f.ToldAt, now) {
		return ""
	}
	return f.Told
}

func (f *fault) episode(incident string) *episode {
	for i := range f.Episodes {
		if f.Episodes[i].Incident == incident {
			return &f.Episodes[i]
		}
	}
	return nil
}

// note adds an episode, or brings it up to date, and returns it.
func (f *fault) note(e episode, now time.Time) *episode {
	if len(f.Episodes) == 0 {
		f.Since, f.FirstDeployment = e.First, e.Deployment
	}
	f.touch(now)
	if known := f.episode(e.Incident); known != nil {
		known.Last, known.Count = max(known.Last, e.Last), max(known.Count, e.Count)
		known.Joined = cmp.Or(e.Joined, known.Joined)
		return known
	}
	f.Week[0]++
	f.Episodes = append(slices.Delete(f.Episodes, 0, max(0, len(f.Episodes)+1-MaxEpisodes)), e)
	return &f.Episodes[len(f.Episodes)-1]
}

// noteTold is note for an episode that someone has been told of.
func (f *fault) noteTold(e episode, severity alert.Severity, now time.Time) {
	f.note(e, now).Told = true
	if severity.Compare(f.toldSeverity(now)) >= 0 {
		f.Told, f.ToldAt = severity, now.Unix()
	}
}

// touch moves NotedAt forward, and Week with it.
func (f *fault) touch(now time.Time) {
	var week [len(f.Week)]int64
	const secondsPerDay = int64(day / time.Second)
	passed := now.Unix()/secondsPerDay - f.NotedAt/secondsPerDay
	copy(week[min(max(0, passed), int64(len(week))):], f.Week[:])
	f.Week, f.NotedAt = week, max(f.NotedAt, now.Unix())
}

// pastOf says what was known before an incident that has been noted.
func (f *fault) pastOf(incident string) Past {
	past := Past{Since: f.Since, FirstDeployment: f.FirstDeployment}
	for _, count := range f.Week {
		past.TimesThisWeek += count
	}
	for _, e := range f.Episodes {
		if e.Incident != incident {
			past.PreviousAt = max(past.PreviousAt, e.Last)
		}
	}
	return past
}
