package console

import (
	"cmp"
	"sync"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/job"
)

// Tolerances lets the component that counts a job's errors know which of its runs another tolerates
// under fail_after. Like [Pauses] it is not stored. The zero value is empty, and safe for concurrent use.
type Tolerances struct {
	mu    sync.RWMutex
	byJob map[string]map[place]*Tolerance // by folded name
}

type place struct{ game, node string }

// A Tolerance says which of the errors that a job logs on one node are held.
type Tolerance struct {
	Spells []Spell
	// Until is when the spell from which the job has not recovered stops being tolerated.
	Until time.Time

	// An error after LastFinish may be of a run that is yet to fail. It waits for Wait, or for the
	// Deadline of the run that is open. Wait is 0 if such a failure would be told.
	LastFinish, Deadline time.Time
	Wait                 time.Duration
}

// A Spell is the time taken by bad runs in a row, fewer than fail_after.
type Spell struct {
	From, To time.Time
	// RecoveredAt is when a good run followed, or the zero time.
	RecoveredAt time.Time
}

// A Stage says how far the run that logged an error has got. Where the nodes of a job differ, the
// highest counts.
type Stage int

// The stages.
const (
	NotTolerated Stage = iota
	// Recovered means that the run was bad, and that a good one has followed in time.
	Recovered
	// Unfinished means that the run may yet turn out to be bad.
	Unfinished
	// Failing means that the run was bad, and that the next ones decide.
	Failing
)

// Tolerated says why a failure is tolerated. Unless the job has recovered, that ends at Until.
type Tolerated struct {
	Stage Stage
	Until time.Time
}

func (t *Tolerance) of(at time.Time) Tolerated {
	for _, spell := range t.Spells {
		switch {
		case at.Before(spell.From) || at.After(spell.To):
		case spell.RecoveredAt.IsZero():
			return Tolerated{Failing, t.Until}
		default:
			return Tolerated{Recovered, spell.RecoveredAt.Add(t.Wait)}
		}
	}
	switch until := at.Add(t.Wait); {
	case t.Wait == 0 || !at.After(t.LastFinish):
		return Tolerated{}
	case until.Before(t.Deadline):
		return Tolerated{Unfinished, t.Deadline}
	default:
		return Tolerated{Unfinished, until}
	}
}

// Set replaces what is known of a job on a node, and nil removes it. The caller must not change t afterwards.
func (ts *Tolerances) Set(game, name, node string, t *Tolerance) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	name, where := job.Fold(name), place{job.Fold(game), node}
	if t == nil {
		delete(ts.byJob[name], where)
		if len(ts.byJob[name]) == 0 {
			delete(ts.byJob, name)
		}
		return
	}
	if ts.byJob == nil {
		ts.byJob = map[string]map[place]*Tolerance{}
	}
	if ts.byJob[name] == nil {
		ts.byJob[name] = map[place]*Tolerance{}
	}
	ts.byJob[name][where] = t
}

func (ts *Tolerances) of(game, name string, at time.Time) (best Tolerated) {
	ts.mu.RLock()
	defer ts.mu.RUnlock()
	for where, t := range ts.byJob[job.Fold(name)] {
		if !job.SameGame(where.game, game) {
			continue
		}
		if found := t.of(at); cmp.Or(cmp.Compare(found.Stage, best.Stage), found.Until.Compare(best.Until)) > 0 {
			best = found
		}
	}
	return best
}

// between judges errors by their first and their last. The first sets the end where it can, so that
// errors which keep coming do not put that off.
func (ts *Tolerances) between(game, name string, first, last time.Time) Tolerated {
	oldest, newest := ts.of(game, name, first), ts.of(game, name, last)
	switch {
	case oldest.Stage == NotTolerated || newest.Stage == NotTolerated:
		return Tolerated{}
	case oldest.Stage != Recovered:
		return oldest
	case newest.Stage == Unfinished:
		return Tolerated{Unfinished, oldest.Until}
	}
	return newest
}

// SetTolerance is [Tolerances.Set] on every console.
func (l *Link) SetTolerance(game, name, node string, t *Tolerance) {
	for _, console := range l.consoles {
		console.Tolerances().Set(game, name, node, t)
	}
}

// Tolerated reports whether the errors that a job logged from first to last are tolerated.
func (l *Link) Tolerated(game, name string, first, last time.Time) Tolerated {
	for _, console := range l.consoles {
		if found := console.Tolerances().between(game, name, first, last); found.Stage != NotTolerated {
			return found
		}
	}
	return Tolerated{}
}
