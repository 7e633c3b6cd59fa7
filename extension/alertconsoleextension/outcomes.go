package alertconsoleextension

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	engine "github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
)

// phrases says what each state means, before a destination's name.
var phrases = map[string]string{
	console.Delivered: "sent to", console.Pending: "waiting for", console.Failed: "not delivered to",
	console.Discarded: "discarded at", console.Silenced: "silenced at", console.Folded: "folded at",
	console.Waiting: "not yet escalated to", console.Skipped: "not needed at",
	consoleapi.NotTaken: "not taken by", consoleapi.NoMessage: "no message is kept at",
	consoleapi.HandedOver: "handed over to", consoleapi.Unknown: "unknown at",
}

func phrase(state string) string { return cmp.Or(phrases[state], state+" at") }

// describeRows adds what only the console can know: who was told, and what is silenced.
func (c *alertConsole) describeRows(ctx context.Context, list console.List[row]) console.List[consoleapi.Incident] {
	outboxes := c.sources.outboxes()
	return console.View(list, func(r row) consoleapi.Incident { return c.describe(ctx, r, outboxes) })
}

func (c *alertConsole) describe(ctx context.Context, r row, outboxes []outbox) consoleapi.Incident {
	incident := consoleapi.Incident{Incident: r.Incident, Told: map[string]string{}, Matchers: r.matchers(), NoveltyText: r.NoveltyText()}
	now, route := time.Now(), c.routeOf(r)
	silences := c.Silences(now, now)
	incident.Silenced = r.Status == alert.Firing && (silences.Cover(r.Alert) || r.failure != nil && silences.Cover(r.failure.Alert))
	if incident.Hold == nil && c.isUnrouted(r) {
		incident.Hold = &unroutedHold
	}

	redacted := sync.OnceValue(func() alert.Alert { return r.Redacted(c.redactor) })
	for _, box := range outboxes {
		// An outbox that cannot answer must not keep the incident from showing.
		messages, err := box.messages(ctx, console.Query{Limit: noLimit, Outline: true}, r.keys()...)
		messages = slices.DeleteFunc(messages, isAcknowledgement)
		switch {
		case err != nil:
			incident.Told[box.name] = consoleapi.Unknown
			incident.Outcomes = append(incident.Outcomes, plainOutcome(box.name, consoleapi.Unknown))
		case len(messages) > 0:
			incident.Told[box.name] = messages[0].State
			incident.Outcomes = append(incident.Outcomes, box.outcome(ctx, messages))
		case r.Version == 0 || !route.Reaches(box.name):
		default:
			incident.Outcomes = append(incident.Outcomes, box.absence(ctx, redacted()))
		}
	}
	if r.Version > 0 {
		for _, name := range route.Stock {
			incident.Outcomes = append(incident.Outcomes, plainOutcome(name, consoleapi.HandedOver))
		}
	}
	if r.Type == engine.TypeDigest { // Only its destination knows whether a silence covers its members.
		incident.Silenced = r.Status == alert.Firing && slices.Contains(slices.Collect(maps.Values(incident.Told)), console.Silenced)
	}
	incident.AnyoneTold = slices.ContainsFunc(incident.Outcomes, func(o consoleapi.Outcome) bool { return o.State == console.Delivered })
	return incident
}

// matchers proposes a silence for this fault and no other, also if it resolves and comes back. The
// job and the game are there for whoever reads the list of silences.
func (r row) matchers() matcher.Matcher {
	if r.GroupKey == "" {
		return matcher.Of(map[string]string{"incidentKey": r.IncidentKey})
	}
	other := cmp.Or(r.failure, &r)
	groups := slices.Compact([]string{cmp.Or(r.ErrorsGroup, r.GroupKey), other.GroupKey})
	proposed := matcher.Matcher{"groupKey": {Is: groups}}
	if r.Game != "" && r.Game == other.Game {
		proposed["game"] = matcher.Pattern{Is: []string{r.Game}}
	}
	if r.Job != "" && r.Job == other.Job {
		proposed["job"] = matcher.Pattern{Is: []string{r.Job}}
	}
	return proposed
}

func plainOutcome(destination, state string) consoleapi.Outcome {
	return consoleapi.Outcome{Destination: destination, State: state, Text: phrase(state) + " " + destination}
}

// absence explains why the destination keeps no delivery of an alert.
func (o outbox) absence(ctx context.Context, a alert.Alert) consoleapi.Outcome {
	refusal := o.Refusal(ctx, a)
	if refusal == "" {
		return plainOutcome(o.name, consoleapi.NoMessage)
	}
	outcome := plainOutcome(o.name, consoleapi.NotTaken)
	outcome.Text += " (" + refusal + ")"
	return outcome
}

// isAcknowledgement is true of a message that tells no one of the failure, even if it arrives.
func isAcknowledgement(d console.Delivery) bool { return d.Alert.IsAcknowledgement() }

// messages returns the deliveries of some incidents, the newest first.
func (o outbox) messages(ctx context.Context, query console.Query, incidentKeys ...string) (all []console.Delivery, err error) {
	for _, key := range incidentKeys {
		query.Incident = key
		list, err := o.Deliveries(ctx, query)
		if err != nil {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	slices.SortStableFunc(all, newestFirst)
	return all, nil
}

func newestFirst(a, b console.Delivery) int { return b.QueuedAt.Compare(a.QueuedAt) }

// outcome says whether a firing alert has ever arrived, and then what became of the newest message.
func (o outbox) outcome(ctx context.Context, messages []console.Delivery) consoleapi.Outcome {
	// A message that another of its own incident stands for adds nothing.
	if own := slices.DeleteFunc(slices.Clone(messages), isSuperseded); len(own) > 0 {
		messages = own
	}
	newest := o.outcomeOf(ctx, messages[0])
	var firing consoleapi.Outcome
	for _, message := range messages {
		if message.Alert.Status == alert.Resolved {
			continue
		}
		if outcome := o.outcomeOf(ctx, message); firing.State == "" || outcome.State == console.Delivered {
			firing = outcome
		}
		if firing.State == console.Delivered {
			break
		}
	}
	switch {
	case firing.State == "": // The firing has expired.
		newest.State, newest.Text = consoleapi.NoMessage, "its resolve: "+newest.Text
		return newest
	case firing.State == newest.State:
		firing.Hold = cmp.Or(firing.Hold, newest.Hold)
	case messages[0].Alert.Status == alert.Resolved:
		firing.Text += "; its resolve: " + newest.Text
	default:
		firing.Text += "; its latest alert: " + newest.Text
		firing.Hold = cmp.Or(newest.Hold, firing.Hold)
	}
	return firing
}

func isSuperseded(d console.Delivery) bool {
	return d.State == console.Folded && d.Into == d.Alert.IncidentKey
}

// outcomeOf follows a folded message to its digest.
func (o outbox) outcomeOf(ctx context.Context, d console.Delivery) consoleapi.Outcome {
	outcome, held := plainOutcome(o.name, d.State), d.Hold
	if d.State == console.Folded && !isSuperseded(d) {
		message := o.digestMessage(ctx, d)
		outcome = plainOutcome(o.name, message.State)
		outcome.Digest, outcome.Text = d.Into, outcome.Text+", in a digest"
		if message.Hold != nil {
			held = message.Hold
			outcome.Text += " (" + held.Detail + ")"
		}
	}
	if len(d.Refused) > 0 {
		outcome.Text += ", whose mail server has refused " + strings.Join(d.Refused, ", ")
	}
	outcome.Hold = held
	return outcome
}

// digestMessage returns the digest's message that says most about a member, from those since it joined.
// Until there is one, an earlier one speaks for a member that has the same cause, unless it was acknowledged.
func (o outbox) digestMessage(ctx context.Context, member console.Delivery) console.Delivery {
	messages, err := o.messages(ctx, console.Query{Limit: noLimit, Outline: true}, member.Into)
	if err != nil {
		return console.Delivery{State: consoleapi.Unknown}
	}
	takenBefore := func(d console.Delivery) bool { return isAcknowledgement(d) && d.QueuedAt.Before(member.QueuedAt) }
	if i := slices.IndexFunc(messages, takenBefore); i >= 0 && member.Alert.Status == alert.Firing {
		messages = messages[:i]
	}
	// A resolve and an acknowledgement name no failure.
	ever := slices.DeleteFunc(messages, func(d console.Delivery) bool { return d.Alert.Status == alert.Resolved || isAcknowledgement(d) })
	since := slices.DeleteFunc(slices.Clone(ever), func(d console.Delivery) bool { return d.QueuedAt.Before(member.QueuedAt) })
	next := console.Delivery{State: console.Pending}
	if member.Unannounced {
		since = append(since, next)
	}
	for _, messages := range [][]console.Delivery{since, ever} {
		for _, state := range []string{console.Delivered, console.Failed, console.Discarded, console.Silenced, console.Pending} {
			if i := slices.IndexFunc(messages, func(d console.Delivery) bool { return d.State == state }); i >= 0 {
				return messages[i]
			}
		}
	}
	return next
}
