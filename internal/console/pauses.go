package console

import (
	"fmt"
	"sync"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// Pauses lets the component that counts a job's errors know that another has paused the job. It is
// not stored: each heartbeat fills it in as it starts. The zero value is empty, and safe for
// concurrent use.
type Pauses struct {
	mu    sync.RWMutex
	byJob map[string]map[string]pause // by folded name, and then by folded game
	// details has that of each pause in force, as [Pauses.Hold] gives it.
	details map[string]bool
	state   PauseState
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
	if p.byJob == nil {
		p.byJob, p.details = map[string]map[string]pause{}, map[string]bool{}
	}
	if paused {
		latest = pause{from: at}
		p.details[pauseDetail(game, name)] = true
		p.state.Count++
	} else {
		latest.to = at
		delete(p.details, pauseDetail(game, name))
		p.state.Count--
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

// gamesThatPause returns those in which a job's pause holds the errors of a game. A pause in one game
// must not hide the errors that name none, which may be another's.
func gamesThatPause(game string) [2]string { return [...]string{job.Fold(game), ""} }

func pauseDetail(game, name string) string {
	if game == "" {
		return fmt.Sprintf("the job %q is paused", name)
	}
	return fmt.Sprintf("the job %q is paused on %q", name, game)
}

// mayBePaused holds any job until the pauses are complete, since exporters start before heartbeat does.
const mayBePaused = "jobwatch is starting, and its job may be paused"

// Hold implements [silence.Pauses].
func (p *Pauses) Hold(game, name string) hold.Hold {
	if name == "" {
		return hold.Hold{}
	}
	games, name := gamesThatPause(game), job.Fold(name)
	// In this order, since the pauses may be set between two questions.
	for _, detail := range []string{mayBePaused, pauseDetail(games[0], name), pauseDetail(games[1], name)} {
		if p.Has(detail) {
			return hold.Hold{Reason: hold.Silenced, Detail: detail}
		}
	}
	return hold.Hold{}
}

// Has implements [silence.Pauses].
func (p *Pauses) Has(detail string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.details[detail] || detail == mayBePaused && !p.state.Complete
}

func (p *Pauses) covers(game, name string, at time.Time) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if len(p.byJob) == 0 {
		return false
	}
	byGame := p.byJob[job.Fold(name)]
	for _, game := range gamesThatPause(game) {
		if latest, known := byGame[game]; known && !at.Before(latest.from) && (latest.to.IsZero() || at.Before(latest.to)) {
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
