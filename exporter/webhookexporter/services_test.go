package webhookexporter

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const telegram = "format: telegram\nchat_id: -1001\n"

// service is a mock that holds each request to a service's documented limits.
type service struct {
	yaml     string
	limiters []limiter
	success  answer
	// inspect fails the test if the body breaks a limit, or has text that would ping or link.
	inspect func(t *testing.T, got request)
}

func services() map[string]service {
	return map[string]service{
		"slack":   {"format: slack\n", []limiter{slidingWindow(1, time.Second)}, answer{body: "ok"}, inspectSlack},
		"discord": {"format: discord\n", []limiter{slidingWindow(5, 2*time.Second), slidingWindow(30, time.Minute)}, answer{body: `{"id": "1"}`}, inspectDiscord},
		"teams":   {"format: teams\n", []limiter{slidingWindow(25, 300*time.Second)}, answer{status: 202}, inspectTeams},
		"telegram": {
			telegram, []limiter{slidingWindow(1, time.Second), slidingWindow(20, time.Minute)}, answer{body: `{"ok": true}`}, inspectTelegram,
		},
		"pagerduty": {pagerDuty, []limiter{slidingWindow(120, time.Minute)}, answer{status: 202}, inspectPagerDuty},
	}
}

func decode[T any](t *testing.T, got request) (body T) {
	assert.True(t, utf8.Valid(got.Body))
	assert.NoError(t, json.Unmarshal(got.Body, &body))
	return body
}

func within(t *testing.T, text string, limit int) int {
	units := len(utf16.Encode([]rune(text)))
	assert.NotEmpty(t, strings.TrimSpace(text))
	assert.LessOrEqual(t, units, limit)
	return units
}

var (
	slackMarkup   = regexp.MustCompile(`[<>&]`)
	slackEntities = strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "")
	slackRunbook  = regexp.MustCompile(`^<https://[^<>|]+\|Runbook>$`)
)

func inspectSlack(t *testing.T, got request) {
	type text struct{ Type, Text string }
	body := decode[struct {
		Text   string
		Blocks []struct {
			Text   *text
			Fields []text
		}
	}](t, got)
	inert := func(object text, limit int) {
		if within(t, object.Text, limit); object.Type == "mrkdwn" {
			assert.Regexp(t, slackRunbook, object.Text)
		} else {
			assert.NotRegexp(t, slackMarkup, slackEntities.Replace(object.Text))
		}
	}
	inert(text{Text: body.Text}, 4000)
	for _, block := range body.Blocks {
		if block.Text != nil {
			inert(*block.Text, 3000)
		}
		assert.LessOrEqual(t, len(block.Fields), 10)
		for _, field := range block.Fields {
			inert(field, 2000)
		}
	}
}

var (
	discordInert  = regexp.MustCompile(`(?s)\\.|\[Runbook\]\(https://[^()\s]+\)$`)
	discordMarkup = regexp.MustCompile("[\\\\*_~`|>#\\[\\]<@]|://")
)

func inspectDiscord(t *testing.T, got request) {
	body := decode[struct {
		Mentions map[string][]string `json:"allowed_mentions"`
		Embeds   []struct {
			Title, Description string
			Fields             []struct{ Name, Value string }
		}
	}](t, got)
	assert.Equal(t, map[string][]string{"parse": {}}, body.Mentions)
	assert.Contains(t, got.url, "wait=true")
	assert.Regexp(t, `^DiscordBot \(.+, .+\)$`, got.Header.Get("User-Agent"))
	total := 0
	inert := func(text string, limit int) {
		total += within(t, text, limit)
		assert.NotRegexp(t, discordMarkup, discordInert.ReplaceAllString(text, ""))
	}
	for _, embed := range body.Embeds {
		if inert(embed.Title, 256); embed.Description != "" {
			inert(embed.Description, 4096)
		}
		for _, field := range embed.Fields {
			inert(field.Name, 256)
			inert(field.Value, 1024)
		}
	}
	assert.Positive(t, total)
	assert.LessOrEqual(t, total, 6000)
}

func inspectTeams(t *testing.T, got request) {
	body := decode[struct {
		Attachments []struct {
			Content struct{ Body []struct{ Type string } }
		}
	}](t, got)
	assert.Less(t, len(got.Body), 20_000)
	for _, block := range body.Attachments[0].Content.Body {
		assert.Equal(t, "RichTextBlock", block.Type, "a TextBlock would render Markdown")
	}
}

type telegramMessage struct {
	ChatID    int64  `json:"chat_id"`
	ParseMode string `json:"parse_mode"`
	Text      string
	Entities  []struct {
		Type           string
		Offset, Length int
	}
}

func inspectTelegram(t *testing.T, got request) {
	body := decode[telegramMessage](t, got)
	within(t, body.Text, 4096)
	assert.Empty(t, body.ParseMode)
	units, pre := utf16.Encode([]rune(body.Text)), body.Entities[1]
	assert.Equal(t, "pre", pre.Type)
	live := string(utf16.Decode(units[:pre.Offset])) + string(utf16.Decode(units[pre.Offset+pre.Length:]))
	assert.Regexp(t, `^\S [A-Za-z ]+\n(\nRunbook)?$`, live)
}

func inspectPagerDuty(t *testing.T, got request) {
	body := decode[pagerEvent](t, got)
	within(t, body.Key, 255)
	within(t, body.Payload.Summary, 1024)
}

// awkward is an alert whose every text is the same, as long as it can be.
func awkward(key, text string) alert.Alert {
	text = strings.Repeat(text, 10_000/len(text))
	return alert.Alert{
		Type: text, Status: alert.Firing, Severity: alert.Critical, IncidentKey: key, Version: 1, Summary: text,
		Game: text, Job: text, ErrorClass: text, Deployment: text, TraceID: text[:200], LatestError: text,
		Count: 1 << 62, Affected: 1 << 62, Nodes: 1 << 62, FirstSeen: time.Now(), ScheduledAt: time.Now(),
		Runbook: "https://ops.example.invalid/?q=" + text[:300],
	}
}

func TestEachServiceGetsInertTextWithinItsLimits(t *testing.T) {
	texts := []string{
		"<", "&", "😀", "\x01", "\\", "\"\n", " ", "\xff", "a", "<&😀", "\u2028", "```",
		"<!channel> @everyone <@U1> <at>x</at> /start ", "[here](https://example.invalid) <https://example.invalid|x> ",
	}
	for name, service := range services() {
		t.Run(name, func(t *testing.T) {
			run(t, service.yaml+"digest: {enabled: false}", func(t *testing.T, h *harness) {
				h.hook.answerWith(func(got request) answer {
					for _, allow := range service.limiters {
						assert.True(t, allow(got.At), "the rate limit is passed")
					}
					return service.success
				})
				for i, text := range texts {
					h.send(awkward(fmt.Sprint(i), text))
				}
				h.send(many(130)...)
				time.Sleep(30 * time.Minute)
				assert.Equal(t, len(texts)+130, h.list(console.Query{State: console.Delivered}).Total)
				assert.Len(t, h.hook.requests(), len(texts)+130)
				for _, got := range h.hook.requests() {
					service.inspect(t, got)
				}
			})
		})
	}
}

func TestEachServiceTakesTheLongestDigest(t *testing.T) {
	for name, service := range services() {
		t.Run(name, func(t *testing.T) {
			run(t, service.yaml+"digest: {after: 0}", func(t *testing.T, h *harness) {
				alerts := many(150)
				for i := range alerts {
					alerts[i].Job = strings.Repeat("<\x01😀", 40)
				}
				h.send(alerts...)
				require.Len(t, h.hook.requests(), 1)
				service.inspect(t, h.hook.requests()[0])
				assert.Contains(t, string(h.hook.requests()[0].Body), "150 jobs failed")
				assert.Regexp(t, `and \d+ more`, string(h.hook.requests()[0].Body), "the rest are counted")
			})
		})
	}
}

func TestAFailureInsideA200IsRetriedOrKept(t *testing.T) {
	run(t, "format: teams", func(t *testing.T, h *harness) {
		const hidden = "Microsoft Teams endpoint returned HTTP error "
		h.hook.first(answer{body: hidden + "429"}, answer{body: hidden + "413"})
		h.send(firing("a"))
		time.Sleep(time.Minute)
		d := h.delivery("a:1")
		assert.Equal(t, console.Failed, d.State)
		require.Len(t, d.Attempts, 2)
		assert.EqualValues(t, "rate_limited", d.Attempts[0].Class)
		assert.Equal(t, hidden+"413", d.Attempts[1].Answer)
	})
}

func TestATelegramGroupThatMovesIsFollowedUntilTheConfigurationChanges(t *testing.T) {
	run(t, telegram, func(t *testing.T, h *harness) {
		h.hook.first(answer{status: 400, body: `{"ok": false, "error_code": 400, "parameters": {"migrate_to_chat_id": -1002003004005}}`})
		h.send(firing("#7 map_gen-v1.2 (eu)!"))
		time.Sleep(time.Minute)
		assert.Equal(t, 1, h.logs.FilterMessageSnippet("new id").Len())
		h.crash()
		h.send(firing("b"))
		h.configure("format: telegram\nchat_id: '-7'")
		h.crash()
		h.send(firing("c"))
		time.Sleep(time.Minute)

		var chats []int64
		for _, got := range h.hook.requests() {
			chats = append(chats, decode[telegramMessage](t, got).ChatID)
		}
		assert.Equal(t, []int64{-1001, -1002003004005, -1002003004005, -7}, chats)
		assert.Contains(t, decode[telegramMessage](t, h.hook.requests()[1]).Text, "\n#7 map_gen-v1.2 (eu)! failed")
	})
}

func TestAlertmanagerHearsOfAnOpenIncidentBeforeEachEndPasses(t *testing.T) {
	run(t, "format: alertmanager\nretention: 5m", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("600")) // An end computed on arrival would be long past.
		h.send(many(250)...)
		time.Sleep(12 * time.Minute)
		active := func() int { return len(activeInAlertmanager(t, h)) }
		for range 7 {
			time.Sleep(3 * time.Minute)
			require.Equal(t, 250, active())
			h.crash()
		}
		h.send(resolved(firing("job-0")), version(severe(firing("job-1"), alert.Critical), 2))
		assert.Equal(t, 249, active())
		time.Sleep(10 * time.Minute)
		assert.Equal(t, 249, active())
	})
}
