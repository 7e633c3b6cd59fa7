package alertconsoleextension

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// outboxOf reads messages, oldest first. Each is a state, after a kind such as "digest:" unless it is
// a plain firing of the incident "a".
func outboxOf(messages string) *fakeOutbox {
	var items []console.Delivery
	for i, message := range strings.Fields(messages) {
		kind, state, found := strings.Cut(message, ":")
		if !found {
			state = kind
		}
		d := delivery("a", int64(i+1), state)
		d.QueuedAt, d.Alert.Status = time.Unix(int64(i), 0), alert.Firing
		switch kind {
		case "digest":
			d.Alert.IncidentKey = "digest"
		case "digest_resolve":
			d.Alert.IncidentKey, d.Alert.Status = "digest", alert.Resolved
		case "digest_ack":
			d.Alert.IncidentKey, d.Alert.AcknowledgedUntil = "digest", time.Unix(3600, 0)
		case "partly":
			d.Refused = []string{"lead"}
		case "resolve":
			d.Alert.Status = alert.Resolved
		case "into_digest":
			d.Into = "digest"
		case "resolve_into_digest":
			d.Into, d.Alert.Status = "digest", alert.Resolved
		case "other_cause":
			d.Into, d.Unannounced = "digest", true
		case console.Folded:
			d.Into = "a"
		}
		items = append(items, d)
	}
	slices.Reverse(items)
	return newOutbox("chat", items...)
}

func TestTheAnswerSaysWhetherAFiringEverArrivedAndThenTheRest(t *testing.T) {
	for messages, want := range map[string]string{
		"delivered failed":         "Someone was told: sent to chat; its latest alert: not delivered to chat.",
		"delivered silenced":       "Someone was told: sent to chat; its latest alert: silenced at chat.",
		"delivered folded":         "Someone was told: sent to chat.",
		"partly:delivered":         "Someone was told: sent to chat, whose mail server has refused lead.",
		"failed delivered":         "Someone was told: sent to chat.",
		"failed resolve:delivered": "No one was told: not delivered to chat; its resolve: sent to chat.",
		"folded pending":           "No one has been told yet: waiting for chat.",
		"resolve:delivered":        "No one is known to have been told: its resolve: sent to chat.",
		"":                         "No one is known to have been told: no message is kept at chat.",

		"into_digest:folded":                                "No one has been told yet: waiting for chat, in a digest.",
		"into_digest:folded digest:failed":                  "No one was told: not delivered to chat, in a digest.",
		"digest:delivered into_digest:folded":               "Someone was told: sent to chat, in a digest.",
		"digest:delivered into_digest:folded digest:failed": "No one was told: not delivered to chat, in a digest.",
		"into_digest:folded digest:failed digest:delivered": "Someone was told: sent to chat, in a digest.",

		"digest:delivered other_cause:folded":                       "No one has been told yet: waiting for chat, in a digest.",
		"digest:delivered into_digest:folded digest:pending":        "No one has been told yet: waiting for chat, in a digest.",
		"digest:delivered other_cause:folded digest:delivered":      "Someone was told: sent to chat, in a digest.",
		"into_digest:folded digest:failed digest_resolve:delivered": "No one was told: not delivered to chat, in a digest.",

		"digest:delivered digest_ack:delivered into_digest:folded":                            "No one has been told yet: waiting for chat, in a digest.",
		"into_digest:folded digest:delivered digest_ack:delivered resolve_into_digest:folded": "Someone was told: sent to chat, in a digest.",
	} {
		r := newHarness(t, outboxOf(messages), fakeIncidents{{Alert: alert.Alert{IncidentKey: "a", Status: alert.Firing, Version: 1}}})
		story := ask[consoleapi.Why](r, "GET why?key=a", "").Incidents.Items[0]
		assert.Equal(t, want, story.Answer, messages)
		assert.Equal(t, strings.HasPrefix(want, "Someone"), story.AnyoneTold, messages)
	}
}
