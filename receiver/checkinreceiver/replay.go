package checkinreceiver

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"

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
	store *store.Store // guards the fields below

	accepted *seen.Set
	inFlight map[seen.ID]bool
	rotated  time.Time
}

func openReplayGuard(ctx context.Context, host component.Host, owner store.Owner) (g *replayGuard, err error) {
	g = &replayGuard{accepted: seen.NewSet(maxRemembered), inFlight: map[seen.ID]bool{}, rotated: time.Now()}
	g.store, err = store.Open(ctx, host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{"accepted": g.accepted}})
	return g, err
}

// once calls send unless a check-in with this id has been accepted.
//
// The id is stored after the check-in, so that a refusal or a kill in between leaves the sender's
// retry welcome. The pipeline then knows it for a repeat by the same id.
func (g *replayGuard) once(ctx context.Context, checkInID string, now time.Time, send func() error) error {
	id := seen.IDOf(checkInID)
	if err := g.claim(id); err != nil {
		return err
	}
	defer g.store.View(func() { delete(g.inFlight, id) })
	if err := send(); err != nil {
		return err
	}
	return g.store.Update(ctx, func() error {
		if now.Sub(g.rotated) > signatureLife {
			g.accepted.Rotate()
			g.rotated = now
		}
		g.accepted.Add(id)
		return nil
	})
}

func (g *replayGuard) claim(id seen.ID) (err error) {
	g.store.View(func() {
		switch {
		case g.accepted.Has(id):
			err = errReplay
		case g.inFlight[id]: // The first may yet fail, so the second is told to try again.
			err = errInFlight
		default:
			g.inFlight[id] = true
		}
	})
	return err
}

func (g *replayGuard) close(ctx context.Context) error {
	if g == nil {
		return nil
	}
	return g.store.Close(ctx)
}
