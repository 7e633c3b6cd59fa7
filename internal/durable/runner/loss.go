package runner

import (
	"context"
	"time"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const lossSubject = "stored state"

// watchLosses tells of what the store could not read, and of what its extension loses from now on.
func (r *Runner) watchLosses(ctx context.Context) error {
	unreadable := r.state.Unreadable()
	if unreadable != nil {
		r.Health.Set(lossSubject, unreadable)
		r.lossEndsAt = time.Now().Add(store.FailingAfterLoss)
	}
	if r.plan.TellLoss == nil {
		return nil
	}
	tell := func(ctx context.Context, what string) error {
		return r.Update(ctx, infallible(func(now time.Time) { r.plan.TellLoss(what, now) }))
	}
	r.state.WatchLosses(func(what string) error { return tell(context.Background(), what) })
	if unreadable == nil {
		return nil
	}
	return tell(ctx, r.component.ID.String()+": "+unreadable.Error())
}

func (r *Runner) endLoss() {
	if !time.Now().Before(r.lossEndsAt) {
		r.Health.Set(lossSubject, nil)
	}
}
