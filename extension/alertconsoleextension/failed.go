package alertconsoleextension

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

const (
	// maxKeys bounds one replay or discard by key.
	maxKeys = 1000
	// A replay that waits looks at its deliveries every replayCheck, for replayWait at most.
	replayWait  = 4 * time.Second
	replayCheck = 50 * time.Millisecond
)

// A batch is the failed deliveries that a selection picks at one destination.
type batch struct {
	outbox
	keys []string
}

func (c *alertConsole) replay(r *http.Request, selection consoleapi.Selection) (any, error) {
	return c.actOnFailed(r, "replay", selection, outbox.Replay)
}

func (c *alertConsole) discard(r *http.Request, selection consoleapi.Selection) (any, error) {
	return c.actOnFailed(r, "discard", selection, outbox.Discard)
}

func (c *alertConsole) actOnFailed(r *http.Request, action string, selection consoleapi.Selection,
	act func(outbox, context.Context, []string) (int, error),
) (any, error) {
	if selection.All == (len(selection.Keys) > 0) || len(selection.Keys) > maxKeys {
		return nil, refusal(http.StatusBadRequest, `give either up to %d "keys" or "all": true`, maxKeys)
	}
	if selection.Unrouted {
		return c.discardUnrouted(r, action, selection)
	}
	ctx, now := r.Context(), time.Now().UTC()
	outboxes, err := c.sources.outboxesFor(selection.Destination)
	if err != nil {
		return nil, err
	}
	batches, missing, unread := selectFailed(ctx, outboxes, selection)
	result := consoleapi.SelectionResult{NotFound: missing}
	if selection.DryRun {
		result.AsOf = now
		for _, b := range batches {
			result.Count += len(b.keys)
		}
		return result, unread
	}
	errs := []error{unread}
	for _, b := range batches {
		n, err := act(b.outbox, ctx, b.keys)
		result.Count += n
		if n > 0 {
			which := strings.Join(b.keys, ", ")
			if selection.All && !isNarrowed(selection) {
				which = "all that had failed"
			}
			c.recordAbout(r, b.subject(ctx), action, "%s to %s: %s", alert.Plural(n, "alert"), b.name, which)
		}
		if !errors.Is(err, console.ErrNotFound) {
			errs = append(errs, check.Key(b.name, err))
		}
	}
	if selection.Wait {
		result.States = awaitAnswers(ctx, batches)
	}
	return result, errors.Join(errs...)
}

func isNarrowed(s consoleapi.Selection) bool {
	return s.Search != "" || s.Incident != "" || !s.AsOf.IsZero()
}

// selectFailed also returns the selection's keys that name no failed delivery. An outbox that cannot
// be read holds back no other, so the batches count even with an error.
func selectFailed(ctx context.Context, outboxes []outbox, selection consoleapi.Selection) (batches []batch, missing []string, err error) {
	var errs []error
	found := map[string]bool{}
	for _, box := range outboxes {
		keys, err := box.failedKeys(ctx, selection)
		errs = append(errs, check.Key(box.name, err))
		if len(keys) > 0 {
			batches = append(batches, batch{box, keys})
		}
		for _, key := range keys {
			found[key] = true
		}
	}
	return batches, slices.DeleteFunc(slices.Clone(selection.Keys), func(key string) bool { return found[key] }), errors.Join(errs...)
}

// failedKeys goes by whole incidents, since an outbox replays or discards an incident's failed deliveries together.
func (o outbox) failedKeys(ctx context.Context, selection consoleapi.Selection) (keys []string, err error) {
	query := console.Query{State: console.Failed, Incident: selection.Incident, Limit: noLimit, Outline: true}
	failed, err := o.Deliveries(ctx, query)
	if err != nil {
		return nil, err
	}
	query.Text = withoutWordsOf(o.name, strings.ToLower(selection.Search))
	matching, err := o.Deliveries(ctx, query)
	if err != nil {
		return nil, err
	}
	picked := map[string]bool{}
	for _, d := range matching.Items {
		if selection.All || slices.Contains(selection.Keys, d.Key) {
			picked[d.Alert.IncidentKey] = true
		}
	}
	for _, d := range failed.Items {
		if !selection.AsOf.IsZero() && d.EndedAt.After(selection.AsOf) {
			delete(picked, d.Alert.IncidentKey)
		}
	}
	for _, d := range failed.Items {
		if picked[d.Alert.IncidentKey] {
			keys = append(keys, d.Key)
		}
	}
	return keys, nil
}

// subject names the newest alert. The record of an action does without one that cannot be read.
func (b batch) subject(ctx context.Context) (subject consoleapi.Subject) {
	list, _ := b.Deliveries(ctx, console.Query{Key: b.keys[0], Limit: 1})
	if len(list.Items) == 0 {
		return subject
	}
	subject = subjectOf(list.Items[0].Alert)
	if len(b.keys) > 1 {
		subject.Title += fmt.Sprintf(", and %d more", len(b.keys)-1)
	}
	return subject
}

// awaitAnswers waits until none of the deliveries is pending, or for replayWait, and counts them by state.
func awaitAnswers(ctx context.Context, batches []batch) map[string]int {
	waiting, stop := context.WithTimeout(ctx, replayWait)
	defer stop()
	states := map[string]int{}
	for _, b := range batches {
		for _, key := range b.keys {
			for waiting.Err() == nil && b.stateOf(ctx, key) == console.Pending {
				time.Sleep(replayCheck)
			}
			states[b.stateOf(ctx, key)]++
		}
	}
	return states
}

func (o outbox) stateOf(ctx context.Context, key string) string {
	list, err := o.Deliveries(ctx, console.Query{Key: key, Limit: 1, Outline: true})
	if err != nil || len(list.Items) == 0 {
		return consoleapi.Unknown
	}
	return list.Items[0].State
}

func (c *alertConsole) discardUnrouted(r *http.Request, action string, selection consoleapi.Selection) (any, error) {
	if action != "discard" || selection.Destination != "" {
		return nil, refusal(http.StatusBadRequest, "an unrouted alert has no destination, and can only be discarded")
	}
	if selection.DryRun || isNarrowed(selection) {
		return nil, refusal(http.StatusBadRequest, `"unrouted" goes with "keys" or "all" alone`)
	}
	var keys []string // Nil means all.
	if !selection.All {
		keys = selection.Keys
	}
	discarded, err := c.ledger.discardUnrouted(r.Context(), keys)
	if len(discarded) > 0 {
		c.record(r, action, "%s: %s", alert.Plural(len(discarded), "unrouted alert"), strings.Join(discarded, ", "))
	}
	missing := slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(discarded, key) })
	return consoleapi.SelectionResult{Count: len(discarded), NotFound: missing}, err
}
