package alertconsoleextension

import (
	"context"
	"slices"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// membersOf returns the incidents that were folded into a digest, or sent singly before it. It leaves out
// those that are open and have also failed in another way: whoever read the digest has not seen that.
func membersOf(ctx context.Context, digest alert.Alert, rows *rows, outboxes []outbox) (members, leftOut []row, err error) {
	var keys []string
	standsFor, sent := map[string]bool{}, map[string][]console.Delivery{}
	for _, box := range outboxes {
		own, err := box.keysIn(ctx, digest.IncidentKey)
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, own...)
		for _, key := range own {
			messages, err := box.messages(ctx, console.Query{Limit: noLimit, Outline: true}, key)
			if err != nil {
				return nil, nil, err
			}
			standsFor[key], sent[key] = standsFor[key] || !hasOutgrown(digest, messages), append(sent[key], messages...)
		}
	}
	counts := func(r row) bool {
		return slices.ContainsFunc(r.keys(), func(key string) bool { return standsFor[key] && !holdsBackACause(r, sent[key]) })
	}
	// An action on a broken job goes to every incident that its failed runs were merged into.
	failsOtherwise := map[string]bool{}
	for _, r := range rows.ofBrokenJobs() {
		failsOtherwise[r.BrokenJob] = failsOtherwise[r.BrokenJob] || !counts(r)
	}
	found, isLeftOut := rows.find(keys...).Items, map[string]bool{}
	for _, r := range found {
		if r.Status == alert.Firing && (!counts(r) || failsOtherwise[r.BrokenJob]) {
			leftOut, isLeftOut[r.IncidentKey] = append(leftOut, r), true
		}
	}
	// This goes by key, since an incident that has opened again is also there as resolved.
	return slices.DeleteFunc(found, func(r row) bool { return isLeftOut[r.IncidentKey] }), leftOut, nil
}

// ofBrokenJobs returns the open incidents that a failed run was merged into.
func (r *rows) ofBrokenJobs() []row {
	query := console.Query{State: string(alert.Firing), Limit: noLimit, Match: func(a alert.Alert) bool { return a.Job != "" }}
	return slices.DeleteFunc(listRows(r.errors, query).Items, func(item row) bool { return item.BrokenJob == "" })
}

// keysIn returns the keys of all the incidents that a digest counts.
func (o outbox) keysIn(ctx context.Context, digest string) (keys []string, err error) {
	folded, err := o.Deliveries(ctx, console.Query{State: console.Folded, Limit: noLimit, Outline: true})
	for _, delivery := range folded.Items {
		if delivery.Into == digest {
			keys = append(keys, delivery.Alert.IncidentKey)
			keys = append(keys, delivery.Singles...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// hasOutgrown reports whether an incident's messages, the newest first, bring a cause or a severity
// beyond what the digest counts it for: the alerts that were folded, or else its first.
func hasOutgrown(digest alert.Alert, messages []console.Delivery) (outgrown bool) {
	var causes []uint64
	severity := digest.Severity
	for _, d := range slices.Backward(messages) {
		switch higher := d.Alert.Severity.Compare(severity) > 0; {
		case d.Alert.Status == alert.Resolved || isAcknowledgement(d):
		case d.Into == digest.IncidentKey || causes == nil:
			causes, outgrown = append(causes, d.Cause), false
			if higher {
				severity = d.Alert.Severity
			}
		case d.Alert.Repeats > 0:
			causes = append(causes, d.Cause) // It is the same cause in other words, which a reminder may use.
		case higher || !slices.Contains(causes, d.Cause):
			outgrown = true
		}
	}
	return outgrown
}

// holdsBackACause reports whether a hold at an incident's source has kept its latest cause from all its messages.
func holdsBackACause(r row, messages []console.Delivery) bool {
	if r.Hold == nil || r.Hold.Reason == hold.Acknowledged {
		return false
	}
	isUnsent := func(a alert.Alert) bool {
		id := cause.Of(a).ID()
		return !slices.ContainsFunc(messages, func(d console.Delivery) bool { return d.Cause == id })
	}
	return isUnsent(r.Alert) || r.failure != nil && r.failure.Hold != nil && isUnsent(r.failure.Alert)
}
