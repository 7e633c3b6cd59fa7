package backtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/engine/incident"
)

func TestOnlyWhatBearsOnTheRulesIsResolved(t *testing.T) {
	t.Setenv("BURST", "7")
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(rules, []byte(`[{name: burst, threshold: {count: "${env:BURST}"}, runbook: "https://ops.example.invalid/$$"}]`), 0o600))
	config, err := loadText(t, `
receivers: {log_poll: {endpoint: "${env:UNSET}", headers: {key: "${file:/absent}"}}}
exporters: {webhook: {url: "${vault:absent}"}}
processors:
  transform: {x: "${file:/absent}"}
  incident/node: {role: agent, player_key: "${file:/absent}", storage: file_storage, rules: "${file:`+rules+`}"}`, Choice{})
	require.NoError(t, err)
	assert.Equal(t, incident.Gateway, config.Incident.Role)
	assert.EqualValues(t, 7, config.Incident.Counting.Rules[0].Threshold.Count)
	assert.Equal(t, "https://ops.example.invalid/$", config.Incident.Counting.Rules[0].Runbook)
}

func TestConfigurationErrorsSayWhatToChange(t *testing.T) {
	const two = "processors: {incident: , incident/b: {max_groups: 5}}"
	for yaml, want := range map[string]string{
		"":                                    "there is no incident under processors",
		two:                                   "--processor must name one of incident, incident/b",
		"processors: {incident: {rulez: []}}": "rulez",
		"processors: {incident: {rules: [{threshold: {count: 0}}]}}": "count is 0",
		"processors: {incident: {redaction: {patterns: ['(']}}}":     "patterns[0]",
	} {
		_, err := loadText(t, yaml, Choice{})
		assert.ErrorContains(t, err, want)
	}
	config, err := loadText(t, two, Choice{Processor: "incident/b"})
	require.NoError(t, err)
	assert.Equal(t, 5, config.Incident.Counting.MaxGroups)

	pollers := start(t, defaults+"\nreceivers: {log_poll: , log_poll/b: }")
	require.NoError(t, pollers.Read(input("ERROR text needs no poller")))
	assert.ErrorContains(t, pollers.Read(input(row(noon))), "--receiver must name one of log_poll, log_poll/b")
}

func TestAPollersFieldsApplyToWholeRepliesAndToBareRows(t *testing.T) {
	const own = `{"at": "2026-10-18 14:00:00", "text": "x"}`
	for log, poller := range map[string]string{
		`{"data": {"items": [` + own + `]}}`: "",
		"[" + own + "]":                      "",
		own:                                  "",
		`{"data": {"result": [{"stream": {}, "values": [["1792324800000000000", "x"]]}]}}`: "{preset: loki}",
	} {
		if poller == "" {
			poller = "{records: data.items, timezone: Europe/Berlin, fields: {time: at, message: text}}"
		}
		alerts, totals := replayed(t, defaults+"\nreceivers: {log_poll: "+poller+"}", log)
		assert.Equal(t, []string{"0 firing 1", "30 resolved 1"}, alerts, log)
		assert.Empty(t, totals.Notes, log)
	}
}
