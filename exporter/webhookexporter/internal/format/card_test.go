package format

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func TestTheNoteSaysWhatHappenedToTheIncident(t *testing.T) {
	start := time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)
	resolved := func(after time.Duration) alert.Alert {
		return alert.Alert{Status: alert.Resolved, FirstSeen: start, ResolvedAt: start.Add(after), Inhibits: 2}
	}
	for _, test := range []struct {
		alert alert.Alert
		want  string
	}{
		{alert.Alert{Status: alert.Firing}, ""},
		{alert.Alert{Status: alert.Firing, Inhibits: 1}, "It holds back 1 other incident."},
		{alert.Alert{Status: alert.Firing, AcknowledgedUntil: start}, "Taken by someone until 2026-10-18 12:00:00 UTC."},
		{alert.Alert{Status: alert.Firing, By: "oncall", Comment: "shift\nis over"}, "Let go by oncall, so nobody has it: shift is over"},
		{alert.Alert{Status: alert.Resolved, FirstSeen: start, By: "oncall"}, "Resolved by oncall."},
		{alert.Alert{Status: alert.Firing, Novelty: alert.New, KnownSince: start, FirstDeployment: "v4"}, "New in v4."},
		{alert.Alert{Status: alert.Resolved, Novelty: alert.New, KnownSince: start}, ""},
		{resolved(-time.Minute), ""},
		{resolved(0), "It lasted under a second."},
		{resolved(59 * time.Second), "It lasted 59 seconds."},
		{resolved(time.Hour + time.Second), "It lasted 1 hour."},
		{resolved(50*time.Hour + time.Minute), "It lasted 2 days 2 hours."},
	} {
		assert.Equal(t, test.want, note(test.alert))
	}
}

func TestACardSaysWhereOnce(t *testing.T) {
	for _, test := range []struct {
		alert alert.Alert
		want  []fact
	}{
		{alert.Alert{Host: "a", Nodes: 1, NodeNames: []string{"a"}, Labels: map[string]string{"host.name": "a"}}, []fact{{"Host", "a"}}},
		{alert.Alert{Nodes: 2, NodeNames: []string{"a", "b"}}, []fact{{"Nodes", "2 (a, b)"}}},
		{alert.Alert{Nodes: 187, NodeNames: []string{"a", "b"}}, []fact{{"Nodes", "187 (a, b, …)"}}},
		{alert.Alert{Nodes: 187}, []fact{{"Nodes", "187"}}},
		{alert.Alert{Environment: "prod", Labels: map[string]string{"environment": "prod", "a.b": "c", "team": "x"}}, []fact{{"Environment", "prod"}, {"Labels", "team=x, a.b=c"}}},
	} {
		assert.Equal(t, test.want, factsOf(test.alert))
	}
}

func TestAnErrorThatTheHeadlineGivesWholeIsNotRepeated(t *testing.T) {
	detail := func(summary, text string) string {
		return cardOf(Message{Alert: alert.Alert{Summary: summary, LatestError: text}}).Detail
	}
	assert.Empty(t, detail("shop: disk full", "disk full"))
	assert.Equal(t, "disk full\n  at save", detail("shop: disk full", "disk full\n  at save"))
	assert.Equal(t, "disk full", detail(strings.Repeat("x", 300)+": disk full", "disk full"), "a chat may cut that headline")
}

// fullest returns an alert in which every text is long, and made of what a service has to escape.
func fullest(character string) Message {
	text, address := strings.Repeat(character, 2000), "https://example.invalid/"+strings.Repeat("&", 900)
	now := time.Unix(1_800_000_000, 0)
	return Message{Alert: alert.Alert{
		Status: alert.Firing, Severity: alert.Critical, Summary: text, Job: text, Game: text, Environment: text, Host: text,
		Nodes: 9, NodeNames: []string{text}, ErrorClass: text, Count: 1 << 62, Affected: 1 << 62, Deployment: text, TraceID: text,
		ScheduledAt: now, FirstSeen: now, Labels: map[string]string{"a": text}, Inhibits: 9, By: text, Comment: text,
		LatestError: text + "\nCaused by: disk is full", Runbook: address, URL: address + "/#/incidents/k",
	}}
}

func TestTheFullestCardIsWithinEachServicesLimits(t *testing.T) {
	for _, character := range []string{"<", "*", "&", "\x01", "🔥"} {
		render := func(name string, into any) []byte {
			body, err := get(t, name).Render(fullest(character))
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(body, into))
			assert.Contains(t, string(body), "disk is full", name)
			return body
		}
		var discord struct {
			Embeds []struct {
				Title, Description string
				Fields             []fact
			}
		}
		render("discord", &discord)
		embed := discord.Embeds[0]
		all := embed.Title + embed.Description
		for _, f := range embed.Fields {
			all += f.Name + f.Value
		}
		assert.LessOrEqual(t, length(all), 6000)
		assert.LessOrEqual(t, length(embed.Description), 4096)

		var slack struct {
			Blocks []struct {
				Text   struct{ Text string }
				Fields []any
			}
		}
		render("slack", &slack)
		for _, block := range slack.Blocks {
			assert.LessOrEqual(t, length(block.Text.Text), 3000)
			assert.LessOrEqual(t, len(block.Fields), 10)
		}

		var telegram struct{ Text string }
		render("telegram", &telegram)
		assert.LessOrEqual(t, length(telegram.Text), 4096)

		assert.Less(t, len(render("teams", new(any))), 20_000)
	}
}

func TestTheHeadlineAndACommentStayText(t *testing.T) {
	const markup = "<!channel> @everyone [a](https://x.invalid)"
	m := Message{Alert: alert.Alert{Status: alert.Firing, Summary: "shop: " + markup, By: markup, Comment: markup, AcknowledgedUntil: time.Unix(1, 0)}}
	for name, live := range map[string]string{"slack": "<!channel>", "discord": "[a]("} {
		body, err := get(t, name).Render(m)
		require.NoError(t, err)
		assert.Contains(t, string(body), "everyone")
		assert.NotContains(t, string(body), live, name)
	}
}
