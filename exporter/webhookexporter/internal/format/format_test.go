package format

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/testutil/golden"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

var options = Options{From: "jobwatch <jobwatch@example.invalid>", To: []string{"ops@example.invalid"}, RoutingKey: "routing-key", ChatID: "@game_ops", Template: `{"text": "{{ .Status }}: {{ .Summary }}", "id": "{{ .IdempotencyKey }}"}`}

func get(t testing.TB, name string) Format {
	f, err := New(name, options)
	require.NoError(t, err)
	return f
}

// postedFormats names those that render JSON.
func postedFormats() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(formats)), func(name string) bool { return name == Email })
}

// story returns the messages about one incident, by its stage.
func story() map[string]Message {
	start := time.Date(2026, 10, 18, 12, 0, 4, 0, time.UTC)
	m := Message{SentAt: start.Add(9 * time.Minute), Alert: alert.Alert{
		Type: "game_job_failure", Severity: alert.Error, IncidentKey: "game_job_failure:5c1f0e9a7b3d2468", GroupKey: "91be44d07a6c3f25",
		Summary: `match-settlement failed 7 times on arena-eu: <pool> "main" timed out`, Game: "arena-eu", Job: "match-settlement", ErrorClass: "DatabaseTimeout",
		FirstSeen: start, LatestSeen: start.Add(8 * time.Minute), Count: 7, Affected: 3, Deployment: "2026.10.18-4",
		LatestError: `<pool> "main" timed out after 5000 ms`, Runbook: "https://ops.example.invalid/runbooks/match-settlement",
		Labels: map[string]string{"service.name": "game-server", "team": "economy"}, Host: "node-17", Environment: "production",
		URL: "https://jobwatch.example.invalid/#/incidents/game_job_failure%3A5c1f0e9a7b3d2468",
	}}
	firing, taken, resolved := m, m, m
	firing.Status, firing.Version, firing.Inhibits = alert.Firing, 1, 3
	taken.Status, taken.Version, taken.AcknowledgedUntil, taken.By, taken.Comment = alert.Firing, 2, start.Add(2*time.Hour), "oncall", "raising the pool's size"
	resolved.Status, resolved.Version, resolved.ResolvedAt, resolved.By, resolved.Comment = alert.Resolved, 3, start.Add(65*time.Minute), "oncall", "the pool is larger"
	return map[string]Message{"firing": firing, "acknowledged": taken, "resolved": resolved}
}

func TestEachFormatMatchesItsGoldenFiles(t *testing.T) {
	for _, name := range postedFormats() {
		for stage, m := range story() {
			body, err := get(t, name).Render(m)
			require.NoError(t, err)
			var indented bytes.Buffer
			require.NoError(t, json.Indent(&indented, append(body, '\n'), "", "  "))
			golden.Assert(t, name+"-"+stage+".json", indented.Bytes())
		}
	}
}

func TestAnAnswerIsClassedByItsBody(t *testing.T) {
	for _, test := range []struct {
		format string
		status int
		body   string
		want   retry.Class
	}{
		{"json", 200, `{"ok": false}`, retry.Delivered},
		{"slack", 200, "ok", retry.Delivered},
		{"slack", 200, "", retry.Delivered},
		{"slack", 200, `{"ok": true}`, retry.Delivered},
		{"slack", 200, `{"ok": false, "error": "invalid_blocks"}`, retry.Rejected},
		{"slack", 200, `{"ok": false, "error": "ratelimited"}`, retry.RateLimited},
		{"slack", 200, `{"ok": false, "error": "invalid_auth"}`, retry.Unauthorized},
		{"slack", 400, "invalid_payload", retry.Rejected},
		{"slack", 400, "no_service\r\n", retry.Unauthorized},
		{"slack", 503, `{"ok": false, "error": "other"}`, retry.ServerError},
		{"discord", 400, `{"code": 50035}`, retry.Rejected},
		{"discord", 400, `{"code": 220001}`, retry.Unauthorized},
		{"discord", 502, "<html>", retry.ServerError},
		{"teams", 202, "", retry.Delivered},
		{"teams", 200, "1", retry.Delivered},
		{"teams", 200, "Microsoft Teams endpoint returned HTTP error 500 with ContextId", retry.ServerError},
		{"telegram", 200, `{"ok": true, "result": {"text": "chat not found"}}`, retry.Delivered},
		{"telegram", 200, `{"ok": false}`, retry.Rejected},
		{"telegram", 200, `{"ok": false, "error_code": 429}`, retry.RateLimited},
		{"telegram", 200, `{"ok": false, "error_code": "400"}`, retry.Rejected},
		{"telegram", 502, `{"ok": false}`, retry.ServerError},
		{"telegram", 400, `{"ok": false, "error_code": 400, "description": "Bad Request: chat not found"}`, retry.Unauthorized},
		{"telegram", 400, `{"ok": false, "error_code": 400, "description": "Bad Request: message is too long"}`, retry.Rejected},
		{"pagerduty", 400, `{"errors": ["'summary' is missing"]}`, retry.Rejected},
		{"pagerduty", 400, "Invalid routing key", retry.Unauthorized},
	} {
		assert.Equal(t, test.want, get(t, test.format).Judge(test.status, []byte(test.body)).Class, "%+v", test)
	}
}

func TestAnAddressIsCompleted(t *testing.T) {
	for _, test := range [][3]string{
		{"discord", "/api/webhooks/1/t?thread_id=2", "/api/v10/webhooks/1/t?thread_id=2&wait=true"},
		{"discord", "/api/v9/webhooks/1/t?wait=false", "/api/v9/webhooks/1/t?wait=true"},
		{"alertmanager", "/", "/api/v2/alerts"},
		{"alertmanager", "/am/api/v2/alerts", "/am/api/v2/alerts"},
	} {
		u, err := url.Parse(test[1])
		require.NoError(t, err)
		get(t, test[0]).Address(u)
		assert.Equal(t, test[2], u.String())
	}
}

func TestOnlyAWebAddressBecomesALink(t *testing.T) {
	assert.Equal(t, "https://example.invalid/a%20b?q=%3Cx%7Cy%3E%29", webAddress(" https://example.invalid/a b?q=<x|y>) "))
	for _, text := range []string{"", "see the wiki", "ftp://example.invalid", "https://"} {
		assert.Empty(t, webAddress(text))
	}
}

func TestARunbookThatIsNoAddressIsShownAsText(t *testing.T) {
	c := cardOf(Message{Alert: alert.Alert{LatestError: "timed out", Runbook: "restart the pool"}})
	assert.Equal(t, "timed out\n\nRunbook: restart the pool", c.text(100, noEscapes))
}

func TestCuttingKeepsTheCauseInEveryFormat(t *testing.T) {
	for cause, trace := range map[string]string{
		"ledger has no row": "Traceback (most recent call last):\n" +
			strings.Repeat("  File \"<frozen>\", line 7, in <module>\n    __a__(_[<&>], _[<&>], _[<&>])\n", 100) + "KeyError: ledger has no row",
		"disk is full": "java.lang.IllegalStateException: no payout\n" + strings.Repeat("\tat a._$_.<init>(<_>.java:7)\n", 100) +
			"Caused by: java.io.IOException: disk is full\n" + strings.Repeat("\tat b._$_.<init>(<_>.java:9)\n", 100),
	} {
		long := strings.Repeat("x", 2000)
		a := alert.Alert{Status: alert.Firing, Summary: long, Job: long, Game: long, Runbook: long, LatestError: trace}
		for _, name := range postedFormats() {
			f, err := New(name, Options{RoutingKey: "key", ChatID: "1", Template: `"{{ .LatestError }}"`})
			require.NoError(t, err)
			for _, sent := range []alert.Alert{a, a.Redacted(redact.Redactor{})} {
				body, err := f.Render(Message{Alert: sent})
				require.NoError(t, err)
				assert.Contains(t, string(body), cause, name)
			}
		}
	}
}

func TestATemplateKeepsTextAsText(t *testing.T) {
	const text = "a \"b\" \\ c\n</d> & é"
	for contentType, test := range map[string][2]string{
		"application/json":                  {`{"t": "{{ .summary }}"}`, `{"t": "a \"b\" \\ c\n</d> & é"}`},
		"application/x-www-form-urlencoded": {`t={{ .Summary }}`, "t=a%20%22b%22%20%5C%20c%0A%3C%2Fd%3E%20%26%20%C3%A9"},
		"text/plain":                        {`{{ .Summary }}`, text},
	} {
		f, err := New("template", Options{Template: test[0], ContentType: contentType})
		require.NoError(t, err)
		body, err := f.Render(Message{Alert: alert.Alert{Summary: text}})
		require.NoError(t, err)
		assert.Equal(t, test[1], string(body))
	}
}

func TestATemplateIsTriedWithEachStatusAndSeverity(t *testing.T) {
	for template, want := range map[string]string{
		`{"t": {{ if eq .Status "resolved" }}{{ .Summary }}{{ else }}1{{ end }}}`: "not JSON",
		`{"t": "{{ if eq .Severity "critical" }}{{ .Headline }}{{ end }}"}`:       "Headline",
		`{"t": "{{ if .TraceID }}{{ .Trace }}{{ end }}"}`:                         "Trace",
	} {
		_, err := New("template", Options{Template: template})
		assert.ErrorContains(t, err, want)
	}
}

func TestTelegramShowsAnIntranetRunbookAsText(t *testing.T) {
	body, err := get(t, "telegram").Render(Message{Alert: alert.Alert{Runbook: "http://wiki:8080/payout.md"}})
	require.NoError(t, err)
	assert.Contains(t, string(body), "Runbook: http://wiki:8080/payout.md")
	assert.NotContains(t, string(body), "text_link")
}

// BenchmarkRender times an ordinary alert, and one whose error has to be escaped and cut.
func BenchmarkRender(b *testing.B) {
	const renders = 1000 // Enough to measure at -benchtime 1x.
	for _, name := range slices.Sorted(maps.Keys(formats)) {
		b.Run(name, func(b *testing.B) {
			f, m := get(b, name), Message{Alert: trialAlert}
			for unit, text := range map[string]string{"µs/alert": "connection timed out", "µs/long-alert": strings.Repeat("<&", 1000)} {
				m.LatestError = text
				began := time.Now()
				for range b.N * renders {
					if _, err := f.Render(m); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(time.Since(began).Microseconds())/float64(b.N*renders), unit)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
