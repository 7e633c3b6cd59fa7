package console

import (
	"sync"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/job"
)

// Pauses lets the component that counts a job's errors know that another has paused the job. It is
// not stored: each heartbeat fills it in as it starts. The zero value is empty, and safe for
// concurrent use.
type Pauses struct {
	mu    sync.RWMutex
	byJob map[string]map[string]pause // by folded name, and then by folded game
	state PauseState
}

// PauseState sums up the pauses.
type PauseState struct {
	// Count is the jobs that are paused, and Changes rises with each pause and resume.
	Count, Changes int
	// Complete means that every component has started, and so has set its pauses.
	Complete bool
}

// pause is a job's latest. From is zero if it began before this run, and To while it lasts.
type pause struct{ from, to time.Time }

// Set notes that a job was paused or resumed.
func (p *Pauses) Set(game, name string, paused bool, at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	game, name = job.Fold(game), job.Fold(name)
	latest, known := p.byJob[name][game]
	if wasPaused := known && latest.to.IsZero(); paused == wasPaused {
		return
	}
	if paused {
		latest = pause{from: at}
		p.state.Count++
	} else {
		latest.to = at
		p.state.Count--
	}
	if p.byJob == nil {
		p.byJob = map[string]map[string]pause{}
	}
	if p.byJob[name] == nil {
		p.byJob[name] = map[string]pause{}
	}
	p.byJob[name][game] = latest
	p.state.Changes++
}

// Complete sets [PauseState.Complete].
func (p *Pauses) Complete() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.Complete = true
}

// covers asks for the very game, unless the job has none: a pause in one game must not hide the
// errors that name no game, which may be another's.
func (p *Pauses) covers(game, name string, at time.Time) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if len(p.byJob) == 0 {
		return false
	}
	for pausedGame, latest := range p.byJob[job.Fold(name)] {
		if (pausedGame == "" || pausedGame == job.Fold(game)) && !at.Before(latest.from) && (latest.to.IsZero() || at.Before(latest.to)) {
			return true
		}
	}
	return false
}

// SetPaused is [Pauses.Set] on every console.
func (l *Link) SetPaused(game, name string, paused bool, at time.Time) {
	for _, console := range l.consoles {
		console.Pauses().Set(game, name, paused, at)
	}
}

// Paused reports whether a job was paused at that time, as far as its latest pause shows.
func (l *Link) Paused(game, name string, at time.Time) bool {
	for _, console := range l.consoles {
		if console.Pauses().covers(game, name, at) {
			return true
		}
	}
	return false
}

// PauseState sums up the pauses of every console.
func (l *Link) PauseState() PauseState {
	sum := PauseState{Complete: true}
	for _, console := range l.consoles {
		p := console.Pauses()
		p.mu.RLock()
		sum = PauseState{sum.Count + p.state.Count, sum.Changes + p.state.Changes, sum.Complete && p.state.Complete}
		p.mu.RUnlock()
	}
	return sum
}
