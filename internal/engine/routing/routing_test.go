package routing

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

func wiringOf(t *testing.T, yaml string) wiring.Wiring {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	w, err := wiring.Read(conf)
	require.NoError(t, err)
	return w
}

func TestMatchAndConditionsThatPlainlyContradictAreRefused(t *testing.T) {
	const severity, team = `log.attributes["severity"]`, `log.attributes["labels"]["team"]`
	match, err := matcher.Parse([]string{"severity=critical team=economy"})
	require.NoError(t, err)
	for _, test := range []struct {
		conditions []string
		refused    bool
	}{
		{[]string{severity + ` == "error"`}, true},
		{[]string{severity + ` != "critical"`}, true},
		{[]string{severity + ` == "critical" and ` + team + ` == "ops"`, severity + ` == "info"`}, true},
		{[]string{severity + ` == "error"`, team + ` == "economy"`}, false},
		{[]string{severity + ` == "error" and ` + team + ` == "ops" or true`}, false},
		{[]string{`not (` + severity + ` == "error")`}, false},
		{[]string{`log.attributes["team"] == "ops"`}, false},
	} {
		_, err := New(Config{Match: match, Conditions: test.conditions})
		if test.refused {
			assert.ErrorContains(t, err, "no alert can meet both", test.conditions)
		} else {
			assert.NoError(t, err, test.conditions)
		}
	}
}

func TestARouteThatCanNeverMatchIsNamedWithItsMend(t *testing.T) {
	const config = `
processors: {incident: {rules: [{name: crash, labels: {team: platform, owner: ops@example.invalid}, label_attributes: [region]}]}}
connectors: {heartbeat: {jobs: [{name: payout, labels: {team: economy}}], jobs_file: jobs.yaml}}
service: {pipelines: {logs: {receivers: [heartbeat], processors: [incident], exporters: [webhook/all, webhook]}}}
exporters:
  webhook: `
	readFile := func(string) ([]byte, error) { return []byte("[{name: backup, labels: {tier: gold}}]"), nil }
	for keys, want := range map[string]string{
		"{match: {taem: economy}}":               "no rule or job gives that label. Did you mean team?",
		"{match: {datacenter: fra}}":             "or to `label_attributes`",
		"{match: {team: [platform, ecnomy]}}":    "team=ecnomy, which never matches: no rule or job gives the label that value. Did you mean economy?",
		"{match: {type: job_fail}}":              "nothing raises alerts of that type. Did you mean job_failed?",
		"{match: {owner: ops@example.invalid}}":  "redaction masks that value",
		"{fallback: {match: {taem: economy}}}":   "The fallback of webhook takes taem=economy",
		"{default: true}":                        "gets nothing, since webhook/all takes every alert",
		"{match: {type: [crash, job_missed_*]}}": "",
		"{match: {labels.team: eco*, tier: gold, region: eu, service.name: shop, job: any, shard: {not: a}}}": "",
	} {
		warnings := Warnings(wiringOf(t, config+keys), nil, readFile)
		if want == "" {
			assert.Empty(t, warnings, keys)
		} else if assert.Len(t, warnings, 1, keys) {
			assert.Contains(t, warnings[0].Problem+" "+warnings[0].Mend, want)
		}
	}
	unreadable := func(string) ([]byte, error) { return nil, os.ErrNotExist }
	assert.Empty(t, Warnings(wiringOf(t, config+"{match: {tier: gold}}"), nil, unreadable))
}

func TestNothingIsKnownOfAlertsFromAnotherCollector(t *testing.T) {
	assert.Empty(t, Warnings(wiringOf(t, `
exporters: {webhook: {match: {team: economy}}}
service: {pipelines: {logs: {receivers: [otlp], exporters: [webhook]}}}`), nil, nil))
}

func TestADefaultLeavesAlertsOnlyToThoseInAllOfItsPipelines(t *testing.T) {
	w := wiringOf(t, `
exporters: {webhook/rest: {default: true}, webhook/both: {match: {job: a}}, webhook/one: {match: {job: b}}}
service:
  pipelines:
    logs/1: {receivers: [otlp], exporters: [webhook/rest, webhook/both, webhook/one]}
    logs/2: {receivers: [otlp], exporters: [webhook/rest, webhook/both, otlp]}
    logs/3: {receivers: [otlp], exporters: [webhook/apart]}`)
	assert.Equal(t, []string{"webhook/both"}, w.Beside("webhook/rest"))
	warnings := Warnings(w, nil, nil)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].Problem, "also gets what webhook/one takes")
	assert.ErrorIs(t, CheckDefaults(w), ErrNoConsole)
}

func TestAMistakeInAConfiguredSilenceIsRefusedOrNamed(t *testing.T) {
	with := func(match string) (wiring.Wiring, []silence.Silence) {
		w := wiringOf(t, `
processors: {incident: {rules: [{labels: {team: economy}}]}}
exporters: {webhook/chat: {}, webhook/pager: {fallback: {format: slack}}}
service: {extensions: [alert_console], pipelines: {logs: {processors: [incident], exporters: [webhook/chat, webhook/pager]}}}
extensions: {alert_console: {silences: [{schedule: "0 22 * * *", for: 9h, match: `+match+`}]}}`)
		silences, err := Silences(w)
		require.NoError(t, err)
		return w, silences
	}
	warningsWith := func(match string) []wiring.Warning {
		w, silences := with(match)
		return Warnings(w, silences, nil)
	}
	for _, match := range []string{"{destination: {not: pager}}", "{destination: webhook/chat/fallback}"} {
		assert.ErrorContains(t, CheckSilences(with(match)), "there are: webhook/chat, webhook/pager, webhook/pager/fallback", match)
	}
	for _, match := range []string{"{taem: economy}", "{taem: {not: economy}}"} {
		warnings := warningsWith(match)
		require.Len(t, warnings, 1, match)
		assert.Equal(t, "Did you mean team?", warnings[0].Mend)
	}
	for _, match := range []string{"{destination: webhook/pager/fallback}", `{destination: "*/chat", team: {not: economy}}`} {
		assert.NoError(t, CheckSilences(with(match)), match)
		assert.Empty(t, warningsWith(match), match)
	}
}
