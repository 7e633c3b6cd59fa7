package checkinreceiver

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	// signatureLife is the longest that one signature verifies: five minutes either side of its time.
	signatureLife = 10 * time.Minute
	maxRemembered = 4_000_000
)

var (
	errReplay   = refusal{http.StatusConflict, "a check-in with this webhook-id is already stored"}
	errInFlight = errors.New("a check-in with this webhook-id is being stored")
)

// replayGuard lets each signed check-in through once.
type replayGuard struct {
	runner.Idle

	runner   *runner.Runner // guards accepted
	accepted *seen.Recent
	inFlight inFlight
}

func newReplayGuard(owner runner.Component) *replayGuard {
	return &replayGuard{runner: runner.New(owner), inFlight: inFlight{ids: map[seen.ID]bool{}}}
}

func (g *replayGuard) start(ctx context.Context, host component.Host) error {
	layout := store.Layout{Version: 2, Steps: map[int]store.Step{1: migrateFrom1}, Parts: map[string]store.Part{}}
	g.accepted = seen.NewRecent(maxRemembered, signatureLife, "accepted", layout.Parts)
	return g.runner.Start(ctx, host, runner.Plan{Layout: layout, Core: g})
}

// Tick implements [runner.Core].
func (g *replayGuard) Tick(now time.Time) { g.accepted.Age(g.runner.Clock.Awake(now)) }

// once calls send unless a check-in with this id has been accepted.
//
// The id is stored after the check-in, so that a refusal or a kill in between leaves the sender's
// retry welcome. The pipeline then knows it for a repeat by the same id.
func (g *replayGuard) once(ctx context.Context, checkInID string, send func() error) error {
	id := seen.IDOf(checkInID)
	// The claim is held from before the look-up until after the id is added, so two requests cannot
	// both find it new.
	if err := g.inFlight.claim(id); err != nil {
		return err
	}
	defer g.inFlight.release(id)

	var replayed bool
	g.runner.View(func() { replayed = g.accepted.Has(id) })
	if replayed {
		return errReplay
	}
	if err := send(); err != nil {
		return err
	}
	return g.runner.Update(ctx, func(time.Time) error {
		g.accepted.Add(id)
		return nil
	})
}

// inFlight has the ids of the signed check-ins that are being handled. It is not stored.
type inFlight struct {
	mu  sync.Mutex
	ids map[seen.ID]bool
}

// claim refuses an id that another request holds. That request may yet fail, so the error asks the
// sender to try again.
func (f *inFlight) claim(id seen.ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ids[id] {
		return errInFlight
	}
	f.ids[id] = true
	return nil
}

func (f *inFlight) release(id seen.ID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.ids, id)
}
