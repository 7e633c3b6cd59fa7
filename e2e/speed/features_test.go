package speed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// BenchmarkFeatures uses each feature as a user would, at one size and at ten times that. cpu-ms is the
// collector's CPU time until it has done all that follows from a step, or else the command's. wait-ms is
// the longest that an incoming record waited meanwhile.
func BenchmarkFeatures(b *testing.B) {
	for _, story := range []struct {
		name string
		play func(b *testing.B, n int)
	}{
		{"console", playConsole},
		{"silences", playSilences},
		{"inhibition", playInhibition},
		{"escalation", playEscalation},
		{"routes", playRoutes},
		{"jobs", playJobs},
		{"ways", playWaysInAndOut},
		{"commands", playCommands},
	} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(story.name, "/", n), func(b *testing.B) { story.play(b, n) })
		}
	}
}

// playConsole opens n incidents, each of a new fault, and asks about them.
func playConsole(b *testing.B, n int) {
	s := startStudio(b, "{}")
	s.measure("open and deliver", 1, func() {
		s.logErrors("refund-", n)
		s.await(n)
	})
	_, key := s.list("incidents?match=job=refund-77")
	s.measureGet("overview", "status")
	s.measureGet("search", "incidents?q=refund-77+refused")
	s.measureGet("what a release broke", "incidents?deployment=2026.10.18-4&novelty=new")
	s.measureGet("one incident", "incidents/"+key)
	s.measureGet("why a label", "why?match=team=team-7")
	s.measureGet("why a misspelt job", "why?match=job=refnud-77")
	s.measure("preview a silence", 4, func() {
		s.post("silences/preview", map[string]any{"matchers": "job=*7 team!=team-7", "duration": "1h"})
	})
	s.measure("acknowledge", 4, func() { s.post("incidents/"+key+"/ack", nil) })
	s.measure("resolve", 1, func() { s.post("incidents/"+key+"/resolve", map[string]any{"fixed": true}) })
	var cpu time.Duration
	s.measure("serve jobwatch incidents", 1, func() { _, cpu = jobwatch(b, "", "incidents", "--json", "--console", s.console) })
	report(b, "jobwatch incidents", map[string]time.Duration{"cpu-ms": cpu})
}

// playSilences has n/10 silences that ask for no beginning of a value. Half of them recur. One more
// holds n/4 failed runs and their errors.
func playSilences(b *testing.B, n int) {
	s := startStudio(b, "extensions: {alert_console: {silences: ["+lines(n/20, ",", func(i int) string {
		return fmt.Sprintf(`{match: {job: "*-nightly-%d", severity: {not: critical}}, schedule: "%d * * * *", timezone: Europe/Berlin, for: 50m}`, i, i%60)
	})+"]}}")
	add := func(matchers string) string {
		return s.post("silences", map[string]any{"matchers": matchers, "duration": "1h", "comment": "maintenance"})
	}
	for i := range n / 20 {
		add(fmt.Sprintf("job=*shard%d* game!=realm-1", i))
	}
	s.measure("open 1000 among them", 1, func() {
		s.logErrors("mail-", 1000)
		s.await(1000)
	})
	id := add("job=refund-*")
	s.measure("silence failed runs and their errors", 1, func() {
		s.logErrors("refund-", n/4)
		s.finishRuns("refund-", n/4, checkin.Failure, 1)
	})
	s.requireTotal("deliveries?state=silenced", n/4)
	s.measureGet("overview", "status")
	s.measureGet("search", "incidents?q=refund-77+refused")
	s.measureGet("deliveries", "deliveries")
	s.measure("add another", 1, func() { add("job=*-weekly") })
	s.measure("end", 1, func() {
		s.post("silences/"+id+"/cancel", nil)
		s.await(n / 4)
	})
}

// playInhibition has one cause hold n incidents.
func playInhibition(b *testing.B, n int) {
	s := startStudio(b, `processors: {incident: {inhibit: [{while: {job: "postgres*"}, hold: {job: "*"}}]}}`)
	s.finishRuns("postgres", 1, checkin.Failure, 1)
	s.await(1)
	s.measure("hold", 1, func() { s.logErrors("refund-", n) })
	s.requireTotal("incidents?q=inhibited", n)
	s.measureGet("overview", "status")
	s.measureGet("search", "incidents?q=refund-77+refused")
	s.measureGet("deliveries", "deliveries")
	s.measureGet("why the cause", "why?key=postgres0")
	s.measure("release", 1, func() {
		s.finishRuns("postgres", 1, checkin.Success, 1)
		s.await(n + 1)
	})
}

// playEscalation folds n/2 incidents into a digest for a chat, and escalates each.
func playEscalation(b *testing.B, n int) {
	n /= 2
	s := startStudio(b, `
exporters:
  webhook: {escalate_after: 1s}
  webhook/chat: {url: "`+testbed.StartWebhook(b).URL+`", format: slack, rate_limit: []}
service: {pipelines: {logs: {exporters: [webhook, webhook/chat]}}}`)
	s.measure("fold and escalate", 1, func() {
		s.logErrors("refund-", n)
		s.await(n)
	})
	_, digest := s.list("deliveries?destination=webhook/chat&state=delivered&q=digest")
	s.measure("acknowledge the digest and run out", 1, func() {
		end := time.Now().Add(4 * time.Second)
		s.post("incidents/"+digest+"/ack", map[string]any{"for": "4s"})
		s.await(n)
		time.Sleep(time.Until(end))
	})
	s.measure("resolve the digest", 1, func() { s.post("incidents/"+digest+"/resolve", nil) })
	s.requireTotal("incidents?state=firing", 0)
}

// playRoutes sends 1,000 alerts, each to one of n/100 destinations or to the default.
func playRoutes(b *testing.B, n int) {
	destinations := lines(n/100, "", func(i int) string {
		return fmt.Sprintf(`webhook/%d: {url: "${env:HOOK}/services/T%08d", match: {team: team-%d}}, `, i, i, i)
	})
	names := lines(n/100, "", func(i int) string { return fmt.Sprintf("webhook/%d, ", i) })
	config := strings.NewReplacer("exporters: {webhook: {", "exporters: {"+destinations+"webhook: {default: true, ", "[webhook]", "["+names+"webhook]").Replace(studioConfig)
	s, path := startStudio(b, config), writeFile(b, "routes.yaml", config)
	s.measure("route 1000", 1, func() {
		s.logErrors("refund-", 1000)
		s.await(1000)
	})
	s.measureGet("overview", "status")
	s.measureGet("incidents", "incidents")
	s.measureGet("deliveries", "deliveries")
	measureCommand(b, "jobwatch route", "", "at once", "route", "--config", path, "team=team-7")
	measureCommand(b, "backtest 1000 incidents", errorLog(1000), "webhook", "backtest", "--config", path)
}

// playJobs has n/5 jobs fail under fail_after, and as many flap.
func playJobs(b *testing.B, n int) {
	s, jobs := startStudio(b, "{}"), n/5
	s.measure("tolerate two runs and their errors", 1, func() {
		s.finishRuns("settle-", jobs, checkin.Success, 3)
		for range 2 {
			s.finishRuns("settle-", jobs, checkin.Start, 3)
			s.logErrors("settle-", jobs)
			s.finishRuns("settle-", jobs, checkin.Failure, 3)
		}
	})
	s.measureGet("overview", "status")
	s.measure("tell the third", 1, func() {
		s.finishRuns("settle-", jobs, checkin.Failure, 3)
		s.await(jobs)
	})
	s.measure("flap five times", 1, func() {
		for range 5 {
			s.finishRuns("sync-", jobs, checkin.Failure, 1)
			s.finishRuns("sync-", jobs, checkin.Success, 1)
		}
	})
	s.requireTotal("incidents?state=firing&match=flapping=true", jobs)
}

// playWaysInAndOut opens n/10 incidents through each of the other ways in, and sends n/100 e-mails.
func playWaysInAndOut(b *testing.B, n int) {
	smtp, path := testbed.FreeAddress(b), newLogFile(b)
	testbed.StartProcess(b, exec.Command(testbed.Program(b, "mailpit", "run .ci/install/mailpit.sh"), "--smtp", smtp, "--listen", testbed.FreeAddress(b),
		"--database", filepath.Join(b.TempDir(), "mail.db"), "--disable-version-check", "--smtp-disable-rdns")).WaitForLog("accessible via")
	s := startStudio(b, fmt.Sprintf(`
receivers: {log_tail: {include: [%q]}}
exporters:
  webhook/mail: {url: "smtp://%s", format: email, email: {from: a@example.invalid, to: [b@example.invalid]}, match: {job: "mail-*"}, rate_limit: [], digest: {enabled: false}}
service: {pipelines: {logs: {receivers: [otlp, sentry, heartbeat, log_tail], exporters: [webhook, webhook/mail]}}}`, path, smtp))
	s.measure("log_tail", 1, func() {
		appendTo(b, path, []byte(errorLog(n/10)))
		s.await(n / 10)
	})
	s.measure("envelopes", 1, func() {
		for i := range n / 10 {
			testbed.Post(b, "http://"+s.sentry+"/api/1/envelope/?sentry_key="+studioKey, "application/x-sentry-envelope", fmt.Appendf(nil,
				"{}\n{\"type\":\"event\"}\n"+`{"event_id":"%032x","tags":{"job":"shop-%d"},"exception":{"values":[{"type":"Error","value":"sold out"}]}}`, i+1, i))
		}
		s.await(n / 10)
	})
	s.measure("failure pings", 1, func() {
		for i := range n / 10 {
			testbed.Post(b, fmt.Sprintf("http://%s/ping/%s/backup-%d/fail?create=1", s.pings, studioKey, i), "text/plain", []byte("disk full"))
		}
		s.await(n / 10)
	})
	s.measure("e-mail", 1, func() {
		s.logErrors("mail-", n/100)
		testbed.Eventually(b, "the mail is sent", func() bool {
			time.Sleep(200 * time.Millisecond)
			sent, _ := s.list("deliveries?destination=webhook/mail&state=delivered&limit=0")
			return sent == n/100
		})
	})
	measureCommand(b, "jobwatch run", errorLog(10*n), "ERROR", "run", "--url", "http://"+s.pings+"/ping/"+studioKey+"/copy", "--every", "1h", "--", "cat")
}

// playCommands runs those that need no collector, on n entries.
func playCommands(b *testing.B, n int) {
	measureCommand(b, "start", "", "Usage", "help")
	measureCommand(b, "import", lines(n, "", func(i int) string { return fmt.Sprintf("%d %d * * * /opt/bin/report --realm %d\n", i%60, i%24, i) }),
		"schedule", "import", "crontab", "--jobs")
	measureCommand(b, "redact", errorLog(n), "ERROR", "redact")
	measureCommand(b, "backtest", errorLog(n), "webhook", "backtest", "--config", writeFile(b, "studio.yaml", studioConfig))
}

// errorLog returns n errors, each of its own job and with a secret.
func errorLog(n int) string {
	now := time.Now().Format(time.RFC3339)
	return lines(n, "", func(i int) string {
		return fmt.Sprintf(`{"time":%q,"level":"ERROR","job.name":"export-%d","msg":"upload refused, password=hunter%d"}`+"\n", now, i, i)
	})
}

func writeFile(b *testing.B, name, text string) (path string) {
	path = filepath.Join(b.TempDir(), name)
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}
