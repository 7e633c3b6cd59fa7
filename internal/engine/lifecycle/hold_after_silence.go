package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// soon is how near a job's next run must be for it to decide, and how long after that it may take.
const soon = 15 * time.Minute

const (
	awaitingRecurrence = "it last failed before its silence ended, and is told when it recurs"
	awaitingRun        = "it last failed before its silence ended, and its next run decides"
)

// holdAfterSilence holds an incident that has not failed since its silence, if something will soon
// show whether the maintenance mended it. Any other is told as the silence ends.
func holdAfterSilence(r *review) hold.Hold {
	facts, former := &r.facts, r.incident.Hold
	switch {
	case !r.failedOnlyInSilence():
	case facts.MayHavePassed && facts.Severity != alert.Critical:
		return hold.Hold{Reason: hold.Silenced, Detail: awaitingRecurrence}
	case former.Detail == awaitingRun:
		if r.now.Before(former.Until) {
			return former
		}
	case !facts.NextRun.IsZero() && facts.NextRun.Sub(r.now) <= soon:
		return hold.Hold{Reason: hold.Silenced, Detail: awaitingRun, Until: r.now.Add(max(0, facts.NextRun.Sub(r.now)) + soon)}
	}
	return hold.Hold{}
}

// failedOnlyInSilence goes by when the failures happened, since they may arrive after the silence.
func (r *review) failedOnlyInSilence() bool {
	inc, facts := r.incident, &r.facts
	switch {
	case inc.Version == 0:
		return r.coveredAt(facts.Last) && r.coveredAt(facts.First)
	case facts.Count > inc.ToldCount || facts.News != "":
		return r.coveredAt(facts.Last)
	}
	return inc.Hold.Reason == hold.Silenced
}

func (r *review) coveredAt(at time.Time) bool {
	if at.After(r.now) {
		return false // Its sender's clock is ahead, and nothing covers the incident now.
	}
	return r.silenceAt(at).Holds() || r.pausedAt(at)
}

// AwaitsRecurrence reports whether a silence has ended, and left the incident untold until it recurs.
func (inc *Incident) AwaitsRecurrence() bool { return inc.Hold.Detail == awaitingRecurrence }
