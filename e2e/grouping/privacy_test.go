package grouping

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// privateConfig groups by what is private, logs all it can, and has a condition that fails on every record.
const privateConfig = `yaml:{service: {telemetry: {logs: {level: debug}}}, processors: {incident: {
  redaction: {patterns: ['VOUCHER-\w+'], attributes: [guild]},
  rules: [{name: private, conditions: ['Time(log.body, "%Y") > Now()'], runbook: "https://ops.example.invalid/{{ .Job }}",
    group_by: [kind, job.name, game.name, error.class, detail, user.id, guild]}]}}}`

// privateTexts returns texts by the part of each that must not be seen again. Credentials are made
// at run time, so that no scanner takes this file for a leak.
func privateTexts() map[string]string {
	texts := map[string]string{}
	add := func(before, private, after string) { texts[private] = before + private + after }
	made := func(tag string, n int) string { return (tag + strings.Repeat("Q7Z4", n))[:n] }
	for _, bare := range []string{
		"76561197960265729", "76561202255233023", "STEAM_0:1:4491990", "[U:1:8983981]", "2533274790395905", "0009000000000ABC",
		"0002a1b2c3d4e5f60718293a4b5c6d7e", "069a79f4-44e9-4726-a5be-fca90e38aaf5", "00000000-0000-0000-0009-01f64f65c7c3",
		"winner@example.invalid", "winner%40example.invalid", "203.0.113.9", "2001:db8::17", "VOUCHER-X91",
		"eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0." + made("J", 12),
	} {
		add("", bare, "")
	}
	for prefix, length := range map[string]int{"AKIA": 16, "AIza": 35, "ghp_": 36, "glpat-": 20, "xoxb-": 40, "sk_live_": 24, "glsa_": 41, "sntrys_": 60, "cfxk_": 26} {
		add(prefix, made(strings.ToUpper(prefix[:3]), length), "")
	}
	add("PlayFabId: ", "5A1B2C3D4E5F607", "")
	add("<@", "80351110224678912", ">")
	add("discord:", "80351110224678913", "")
	add("license:", strings.Repeat("9f3c", 10), "")
	add("steam:", "110000100a1b2c3", "")
	add("Bearer ", made("BE", 24), "")
	add("Basic ", "Z2FtZTpodW50ZXIy", "")
	add("postgres://game:", made("PG", 12), "@db/x")
	add("/a?access_token=", made("AT", 12), "&page=2")
	add("https://hooks.slack.com/services/T0/B0/", made("SL", 24), "")
	add("https://discord.com/api/webhooks/1/", made("DI", 24), "")
	add("-----BEGIN PRIVATE"+" KEY-----\n", made("PK", 64), "\n-----END PRIVATE KEY-----")
	add(`request body: {"note": "`, "meet me at the old mill", `"}`)
	add("guild=", "NightOwls", "")
	return texts
}

func TestNothingPrivateLeavesOrIsStored(t *testing.T) {
	t.Parallel()
	const player, guild, nested, kept = "Notchless", "DawnPatrol", "Herobrina", "v1.20.4.1 timed out after 5000 ms on port 7777"
	texts := privateTexts()
	logs, records := record.NewBatch()
	for _, text := range texts {
		message := kept + " for " + player + " of " + guild + " with " + text
		for _, body := range []any{message, map[string]any{"msg": message + " and " + nested, "player": map[string]any{"name": nested}}} {
			log := records.AppendEmpty()
			log.SetSeverityNumber(plog.SeverityNumberError)
			require.NoError(t, log.Body().FromRaw(body))
			require.NoError(t, log.Attributes().FromRaw(map[string]any{
				"kind": records.Len(), "detail": text, "guild": guild, record.Player: player,
				record.Job: "sync " + text, record.Game: text, record.ErrorType: text, record.Stacktrace: message,
				record.RunID: player, record.Deployment: player, record.Host: player,
			}))
		}
	}

	// A first refusal puts every alert in the outbox, and in the log.
	hook, address, refused := testbed.StartWebhook(t), testbed.FreeAddress(t), false
	hook.SetAnswer(func(sample.Request, http.Header) int {
		if refused {
			return http.StatusOK
		}
		refused = true
		return http.StatusServiceUnavailable
	})
	collector := testbed.NewCollector(t, testbed.Read(t, "examples/otlp.yaml"), "JOBWATCH_OTLP="+address, "ALERT_WEBHOOK="+hook.URL)
	collector.Args = []string{"--config", privateConfig}
	collector.Start()
	testbed.SendLogs(t, address, logs)
	for _, a := range hook.WaitForAlerts(records.Len()) {
		assert.Contains(t, a.LatestError, kept)
	}
	collector.Stop()

	var sent strings.Builder
	for _, request := range hook.Requests() {
		sent.Write(request.Body)
	}
	require.True(t, collector.Stores(kept), "the store's text can be searched")
	for _, private := range append(slices.Collect(maps.Keys(texts)), player, guild, nested) {
		assert.False(t, strings.Contains(sent.String(), private), "%s was sent", private)
		assert.False(t, collector.Stores(private), "%s was stored", private)
		assert.False(t, strings.Contains(collector.Log(), private), "%s was logged", private)
	}
}
