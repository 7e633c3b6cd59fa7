package alertconsoleextension

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/durable/retention"
	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/silence"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// Components ask whether a past slot or alert was silenced, and a monthly job looks back 31 days.
	keepEndedSilences = 35 * 24 * time.Hour
	maxOpenSilences   = 1000
	maxKeptSilences   = 10_000
	maxKeptActions    = 10_000
)

// ledger is what the console stores: silences, the record of actions, and what went untold. It is its runner's core, and
// never calls the console, which may be waiting for it to open.
type ledger struct {
	runner.Idle
	runner *runner.Runner

	silenceRows *retention.Table[storedSilence]
	// actionRows is a ring: action n is in row n modulo maxKeptActions.
	actionRows  store.Table[storedAction]
	actionCount store.Cell[int]
	// begun has the actions that are under way.
	begun store.Table[storedAction]
	// unrouted has, by incident key, the latest alert that no destination took.
	unrouted *retention.Table[storedUnrouted]
	// components is the roster, by id.
	components store.Table[storedComponent]

	// pseudonymKey is that of redaction, the pool that the collector's components share.
	pseudonymKey store.Cell[string]
	redaction    redact.Pool

	// configured has the silences of the configuration, which are not stored.
	configured []silence.Silence
	// published lets components read silences while they hold their own locks.
	published atomic.Pointer[silenceSet]
}

func newLedger(owner runner.Component) *ledger {
	return &ledger{runner: runner.New(owner), silenceRows: retention.NewTable(retention.Policy[storedSilence]{
		Since: func(s *storedSilence) time.Time { return s.End }, Age: keepEndedSilences, Limit: maxKeptSilences,
	}), unrouted: retention.NewTable(retention.Policy[storedUnrouted]{
		Since: func(u *storedUnrouted) time.Time { return u.Expires }, Limit: maxUnrouted,
	})}
}

func (l *ledger) open(ctx context.Context, host component.Host) error {
	return l.runner.Start(ctx, host, runner.Plan{Core: l, Layout: store.Layout{
		Version: 3,
		Steps:   map[int]store.Step{1: l.migrateFrom1, 2: migrateFrom2},
		Parts: map[string]store.Part{
			"silences": l.silenceRows, "actions": &l.actionRows, "action_count": &l.actionCount,
			"begun": &l.begun, "unrouted": l.unrouted, "components": &l.components, "pseudonym_key": &l.pseudonymKey,
		},
	}})
}

// Resume implements [runner.Core].
func (l *ledger) Resume(clock.Gap) {
	if l.pseudonymKey.Get() == "" {
		l.pseudonymKey.Set(rand.Text())
	}
	l.redaction.SetPseudonymKey(l.pseudonymKey.Get())
	for key, action := range l.begun.All() {
		l.putAction(action)
		l.begun.Delete(key)
	}
	l.publish()
}

// Tick implements [runner.Core]. It expires old rows.
func (l *ledger) Tick(now time.Time) {
	l.unrouted.Expire(now, nil)
	before := l.silenceRows.Len()
	l.silenceRows.Expire(now, nil)
	if l.silenceRows.Len() < before {
		l.publish()
	}
}

func (l *ledger) silences() *silenceSet { return l.published.Load() }

// publish needs the runner's lock.
func (l *ledger) publish() {
	var silences []silence.Silence
	redactor := l.redaction.Redactor()
	for _, s := range l.configured {
		s.Match, s.Redactor, s.Comment = withPseudonyms(s.Match, redactor), redactor, redactor.Credentials(s.Comment)
		silences = append(silences, s)
	}
	for _, s := range l.silenceRows.All() {
		silences = append(silences, s.silence(redactor))
	}
	l.published.Store(newSilenceSet(silences))
}

func newSilenceID() string { return strings.ToLower(rand.Text()[:10]) }

func (l *ledger) addSilence(ctx context.Context, s silence.Silence, now time.Time) error {
	err := l.runner.Update(ctx, func(time.Time) error {
		if l.silences().countOpen(now) >= maxOpenSilences {
			return refusal(http.StatusConflict, "%d silences have not ended, which is the limit; cancel some first", maxOpenSilences)
		}
		l.silenceRows.Put(s.ID, storeSilence(s))
		return nil
	})
	// A silence is published only once it is stored. If this write fails, health shows it.
	_ = l.runner.Record(ctx, func(time.Time) {
		if err != nil {
			// The store would write it later, and so hide alerts from someone whose request
			// was refused. This deletion goes out in that same batch.
			l.silenceRows.Delete(s.ID)
		}
		l.publish()
	})
	return err
}

// cancelSilence leaves a silence that has ended as it is, so a repeat is harmless.
func (l *ledger) cancelSilence(ctx context.Context, id string, now time.Time) (s silence.Silence, err error) {
	err = l.runner.Update(ctx, func(time.Time) error {
		row := l.silenceRows.Get(id)
		if slices.ContainsFunc(l.configured, func(s silence.Silence) bool { return s.ID == id }) {
			return refusal(http.StatusConflict, "silence %s is in alert_console's configuration; remove it there", id)
		}
		if row == nil {
			return refusal(http.StatusNotFound, "no silence has the id %q", id)
		}
		s = row.silence(l.redaction.Redactor())
		if isOpen(s, now) {
			s = cancelled(s, now)
			l.silenceRows.Put(id, storeSilence(s))
			l.publish()
		}
		return nil
	})
	return s, err
}

func actionKey(n int) string { return strconv.Itoa(n % maxKeptActions) }

func (l *ledger) addAction(ctx context.Context, action consoleapi.Action) error {
	return l.runner.Update(ctx, func(time.Time) error {
		l.putAction(storeAction(action))
		return nil
	})
}

// putAction needs the runner's lock.
func (l *ledger) putAction(action *storedAction) {
	n := l.actionCount.Get()
	l.actionRows.Put(actionKey(n), action)
	l.actionCount.Set(n + 1)
}

// actions lists the newest first.
func (l *ledger) actions(query console.Query) (list console.List[consoleapi.Action]) {
	l.runner.View(func() {
		for age := range l.actionRows.Len() {
			action := l.actionRows.Get(actionKey(l.actionCount.Get() - 1 - age))
			if action != nil && query.Selects("", action.Action, action.Detail, "by "+action.By, action.Subject.Title) {
				list.Total++
				if list.Total <= query.Limit {
					list.Items = append(list.Items, action.action())
				}
			}
		}
	})
	return list
}

// probe makes a write, to find out whether storage works.
func (l *ledger) probe(ctx context.Context) error {
	return l.runner.Update(ctx, func(time.Time) error {
		l.runner.Clock.Mark()
		return nil
	})
}
