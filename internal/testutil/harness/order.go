package harness

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// history is what a component has emitted so far.
type history struct {
	alerts map[string]alert.Alert // by idempotency key
	latest map[string]alert.Alert // by incident key
	// partial means that the store came from elsewhere, and so may hold incidents that fired unseen.
	partial bool
}

func newHistory(partial bool) history {
	return history{alerts: map[string]alert.Alert{}, latest: map[string]alert.Alert{}, partial: partial}
}

// add returns an error if the alert cannot follow those of its incident that came before.
func (h history) add(a alert.Alert, allowRepeats bool) error {
	first, repeated := h.alerts[a.IdempotencyKey()]
	latest, known := h.latest[a.IncidentKey]
	switch {
	case repeated && !allowRepeats:
		return fmt.Errorf("%s is repeated", a.IdempotencyKey())
	case repeated && !reflect.DeepEqual(a, first):
		return fmt.Errorf("%s was %+v and is repeated as %+v", a.IdempotencyKey(), first, a)
	case repeated:
		return nil
	case !known && h.partial && a.Version > 1:
	case a.Version != latest.Version+1:
		return fmt.Errorf("%s follows version %d", a.IdempotencyKey(), latest.Version)
	case !known && a.Status == alert.Resolved:
		return fmt.Errorf("%s resolves an incident that never fired", a.IdempotencyKey())
	// Only the errors of a failed run, arriving late, may open its incident again.
	case latest.Status == alert.Resolved && (latest.Type != alert.TypeFailed || a.Type == alert.TypeFailed):
		return fmt.Errorf("%s follows the incident's resolve", a.IdempotencyKey())
	}
	h.alerts[a.IdempotencyKey()], h.latest[a.IncidentKey] = a, a
	return nil
}

// match returns an error unless want lists exactly the alerts, with each incident's in their order.
func match(want []string, alerts []alert.Alert) error {
	var got []string
	for _, a := range alerts {
		got = append(got, fmt.Sprint(a.Type, " ", a.Status, " ", a.Count))
	}
	if !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))) {
		return fmt.Errorf("want %q, got %q", want, got)
	}
	position := map[string]int{} // in want, after each incident's latest alert
	for i, a := range alerts {
		skipped := slices.Index(want[position[a.IncidentKey]:], got[i])
		if skipped < 0 {
			return fmt.Errorf("the alerts of %s are in another order: want %q, got %q", a.IncidentKey, want, got)
		}
		position[a.IncidentKey] += skipped + 1
	}
	return nil
}
