package alertconsoleextension

import (
	"context"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	// Components ask whether a past slot or alert was silenced, and a monthly job looks back 31 days.
	keepEndedSilences = 35 * 24 * time.Hour
	maxOpenSilences   = 1000
	maxKeptSilences   = 10_000
	maxKeptActions    = 10_000

	tidyInterval = 10 * time.Second
)

// ledger is what the console stores: silences and the record of actions.
type ledger struct {
	store *store.Store

	silenceRows store.Table[silence.Silence]
	// actionRows is a ring: action n is in row n modulo maxKeptActions.
	actionRows  store.Table[consoleapi.Action]
	actionCount store.Cell[int]
	lastProbe   store.Cell[time.Time]

	// published lets components read silences while they hold their own locks.
	published atomic.Pointer[timeline]
}

func (l *ledger) open(ctx context.Context, host component.Host, owner store.Owner) (err error) {
	l.store, err = store.Open(ctx, host, owner, store.Layout{Version: 1, Parts: map[string]store.Part{
		"silences": &l.silenceRows, "actions": &l.actionRows, "action_count": &l.actionCount, "last_probe": &l.lastProbe,
	}})
	if err == nil {
		l.store.View(l.publish)
	}
	return err
}

func (l *ledger) silences() timeline { return *l.published.Load() }

// publish needs the store's lock.
func (l *ledger) publish() {
	silences := make([]silence.Silence, 0, l.silenceRows.Len())
	for _, s := range l.silenceRows.All() {
		silences = append(silences, *s)
	}
	l.published.Store(new(newTimeline(silences)))
}

func newSilenceID() string { return strings.ToLower(rand.Text()[:10]) }

func (l *ledger) addSilence(ctx context.Context, s silence.Silence, now time.Time) error {
	err := l.store.Update(ctx, func() error {
		if len(l.silences().endingAfter(now)) >= maxOpenSilences {
			return refusal(http.StatusConflict, "%d silences have not ended, which is the limit; cancel some first", maxOpenSilences)
		}
		l.silenceRows.Put(s.ID, &s)
		return nil
	})
	l.store.View(func() {
		if err != nil {
			// The store would write it later, and so hide alerts from someone who was told that
			// the silence had failed. This deletion goes out in that same batch.
			l.silenceRows.Delete(s.ID)
		}
		l.publish()
	})
	return err
}

// cancelSilence leaves a silence that has ended as it is, so a repeat is harmless.
func (l *ledger) cancelSilence(ctx context.Context, id string, now time.Time) (s silence.Silence, err error) {
	err = l.store.Update(ctx, func() error {
		row := l.silenceRows.Get(id)
		if row == nil {
			return refusal(http.StatusNotFound, "no silence has the id %q", id)
		}
		if s = *row; s.End.After(now) {
			s = cancelled(s, now)
			l.silenceRows.Put(id, new(s))
			l.publish()
		}
		return nil
	})
	return s, err
}

func actionKey(n int) string { return strconv.Itoa(n % maxKeptActions) }

func (l *ledger) record(ctx context.Context, action consoleapi.Action) error {
	return l.store.Update(ctx, func() error {
		n := l.actionCount.Get()
		l.actionRows.Put(actionKey(n), &action)
		l.actionCount.Set(n + 1)
		return nil
	})
}

// actions lists the newest first.
func (l *ledger) actions(query console.Query) (list console.List[consoleapi.Action]) {
	l.store.View(func() {
		for age := range l.actionRows.Len() {
			action := l.actionRows.Get(actionKey(l.actionCount.Get() - 1 - age))
			if query.Selects("", action.Action, action.Detail, action.By) {
				if list.Total++; list.Total <= query.Limit {
					list.Items = append(list.Items, *action)
				}
			}
		}
	})
	return list
}

func (l *ledger) probe(ctx context.Context) error {
	return l.store.Update(ctx, func() error {
		l.lastProbe.Set(time.Now())
		return nil
	})
}

// tidy forgets old silences. It also repeats a refused write, so that health recovers unasked.
func (l *ledger) tidy(ctx context.Context) time.Time {
	now := time.Now()
	_ = l.store.Update(ctx, func() error { // The store reports its failure to health.
		all := l.silences()
		keep := min(len(all.endingAfter(now.Add(-keepEndedSilences))), maxKeptSilences)
		for _, s := range all[keep:] {
			l.silenceRows.Delete(s.ID)
		}
		if keep < len(all) {
			l.publish()
		}
		return nil
	})
	return now.Add(tidyInterval)
}
