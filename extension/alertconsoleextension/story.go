package alertconsoleextension

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// maxStoryMessages is how many of each destination's newest messages a story has.
const maxStoryMessages = 24

// story merges the decisions about an incident with what each destination did.
func (c *alertConsole) story(ctx context.Context, r row, outboxes []outbox) consoleapi.Story {
	s := consoleapi.Story{Incident: c.describe(ctx, r, outboxes), Holds: []consoleapi.DestinationHold{}, Steps: []consoleapi.Step{}}
	s.MessageOnly = r.source == component.ID{}
	if r.Hold != nil {
		s.Holds = append(s.Holds, consoleapi.DestinationHold{Hold: *r.Hold})
	}
	s.Answer = storyAnswer(s.Incident)
	if h := r.otherHold(); h != nil {
		s.Holds = append(s.Holds, consoleapi.DestinationHold{Hold: *h})
		s.Answer += " Its failed run is held, since " + h.Detail + "."
	}
	if c.isUnrouted(r) {
		s.Holds = append(s.Holds, consoleapi.DestinationHold{Hold: unroutedHold})
	}
	for _, decision := range r.Timeline {
		s.Steps = append(s.Steps, decisionStep(decision))
	}
	for _, outcome := range s.Outcomes {
		if outcome.Hold != nil {
			s.Holds = append(s.Holds, consoleapi.DestinationHold{Hold: *outcome.Hold, Destination: outcome.Destination})
		}
		if told := r.lastDecision("told"); s.Told[outcome.Destination] == "" && !told.IsZero() {
			s.Steps = append(s.Steps, consoleapi.Step{At: told, Kind: outcome.State, Destination: outcome.Destination, Text: absenceText(outcome)})
		}
	}
	for _, box := range outboxes {
		if s.Told[box.name] != "" {
			s.Steps = append(s.Steps, box.steps(ctx, r)...)
		}
	}
	slices.SortStableFunc(s.Steps, func(a, b consoleapi.Step) int { return a.At.Compare(b.At) })
	return s
}

// decisionStep says raised for told, since an alert that leaves its source has reached no one yet.
func decisionStep(d console.Decision) consoleapi.Step {
	if d.Kind == "told" {
		return consoleapi.Step{At: d.At, Kind: "raised", Text: fmt.Sprintf("alert %d: %s", d.Version, d.Why)}
	}
	return consoleapi.Step{At: d.At, Kind: d.Kind, Text: d.Why}
}

// absenceText explains an outcome that no delivery stands behind.
func absenceText(outcome consoleapi.Outcome) string {
	switch outcome.State {
	case consoleapi.HandedOver:
		return outcome.Text + ", a stock exporter, which does not say whether it arrived"
	case consoleapi.NoMessage:
		return outcome.Text + ": a processor dropped it, it came before this destination took such alerts, or it is older than the retention"
	}
	return outcome.Text
}

func (o outbox) steps(ctx context.Context, r row) (steps []consoleapi.Step) {
	query := console.Query{Limit: maxStoryMessages}
	messages, err := o.messages(ctx, query, r.keys()...)
	if err != nil {
		// While storage fails, the states are still known, and only the attempts are not.
		query.Outline = true
		messages, _ = o.messages(ctx, query, r.keys()...)
	}
	for _, d := range slices.Backward(messages) {
		outcome := o.outcomeOf(ctx, d)
		what := fmt.Sprintf("alert %d", d.Alert.Version)
		if d.Alert.Status == alert.Resolved {
			what = "the resolve"
		} else if isAcknowledgement(d) {
			what = "the acknowledgement"
		}
		text := what + ": " + outcome.Text + attemptsText(d)
		switch {
		case outcome.Digest != "":
			text = fmt.Sprintf("%s: folded into the digest %s, which is %s %s", what, outcome.Digest, phrase(outcome.State), o.name)
		case d.Hold != nil:
			text += ", since " + d.Hold.Detail
		}
		steps = append(steps, consoleapi.Step{At: cmp.Or(d.EndedAt, d.QueuedAt), Kind: d.State, Destination: o.name, Delivery: d.Key, Text: text})
	}
	return steps
}

func attemptsText(d console.Delivery) string {
	if len(d.Attempts) == 0 || len(d.Attempts) == 1 && d.State == console.Delivered {
		return ""
	}
	last := d.Attempts[len(d.Attempts)-1]
	result := strings.ReplaceAll(string(last.Class), "_", " ")
	if last.Status != 0 {
		result = fmt.Sprint(last.Status, " ", result)
	}
	attempts := alert.Plural(len(d.Attempts), "attempt")
	switch d.State {
	case console.Delivered:
		return " after " + attempts
	case console.Pending:
		return fmt.Sprintf(", and retrying after %s (%s)", attempts, result)
	}
	return fmt.Sprintf(" after %s (%s)", attempts, result)
}

// storyAnswer says first whether anyone was told, which only deliveries can show, and then why.
func storyAnswer(incident consoleapi.Incident) string {
	var reasons, notTaken []string
	states := map[string]bool{}
	for _, outcome := range incident.Outcomes {
		text := outcome.Text
		if outcome.Hold != nil && outcome.Digest == "" {
			text += " (" + outcome.Hold.Detail + ")"
		}
		states[outcome.State] = true
		if outcome.State == consoleapi.NotTaken {
			notTaken = append(notTaken, text)
		} else {
			reasons = append(reasons, text)
		}
	}
	if h := incident.Hold; h != nil && incident.AnyoneTold {
		reasons = append(reasons, "later alerts are held, since "+h.Detail)
	} else if h != nil {
		reasons = slices.Insert(reasons, 0, h.Detail)
	}
	reasons = append(reasons, notTaken...) // With many routes, these would bury who has it.
	verdict := "No one was told"
	switch {
	case incident.AnyoneTold:
		verdict = "Someone was told"
	case states[consoleapi.HandedOver] || states[consoleapi.Unknown] || states[consoleapi.NoMessage] && incident.Hold == nil:
		verdict = "No one is known to have been told"
	case states[console.Pending] || states[console.Waiting]:
		verdict = "No one has been told yet"
	case len(reasons) == 0 && incident.Version == 0:
		return "No one has been told yet: its first alert waits a moment for other nodes."
	case len(reasons) == 0:
		reasons = []string{"no destination follows its source"}
	}
	return verdict + ": " + strings.Join(reasons, "; ") + "."
}
