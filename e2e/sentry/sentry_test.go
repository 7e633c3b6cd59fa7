// Package sentry points Sentry's own SDKs for Go, Node.js and Python at the built collector.
package sentry

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	key       = "0123456789abcdef0123456789abcdef"
	errorType = "game_job_failure"
)

// An sdk is a small game, which has the same faults in each language.
type sdk struct {
	name    string
	command func(t *testing.T) []string
	// class is that of its captured error, and crash is in the text of its uncaught one.
	class, crash string
	hasMonitors  bool
}

var sdks = []sdk{
	{"go", goGame, "*fmt.wrapError", "assignment to entry in nil map", true},
	{"node", nodeGame, "Error", "Cannot read properties of null", true},
	{"python", pythonGame, "RuntimeError", "'score'", false},
}

func goGame(t *testing.T) []string { return []string{testbed.Binary(t, "e2e/sentry/game")} }

func nodeGame(t *testing.T) []string {
	if _, err := os.Stat("node/node_modules"); err != nil {
		t.Skip("@sentry/node is not installed: .ci/install/sentry.sh")
	}
	return []string{testbed.Program(t, "node", "install Node.js 20 or later"), "node/game.js"}
}

func pythonGame(t *testing.T) []string {
	python := testbed.Program(t, "/usr/bin/python3", ".ci/install/sentry.sh")
	if exec.Command(python, "-c", "import sentry_sdk").Run() != nil {
		t.Skip("python3-sentry-sdk is not installed: .ci/install/sentry.sh")
	}
	return []string{python, "game.py"}
}

// A site is examples/sentry.yaml, running, and a game that has its DSN.
type site struct {
	*testbed.Collector
	t       *testing.T
	hook    *testbed.Webhook
	address string
	game    []string
}

func startSite(t *testing.T, game []string) *site {
	s := &site{t: t, hook: testbed.StartWebhook(t), address: testbed.FreeAddress(t), game: game}
	s.Collector = testbed.StartCollector(t, testbed.Read(t, "examples/sentry.yaml"), "JOBWATCH_SENTRY="+s.address, "SENTRY_KEY="+key, "ALERT_WEBHOOK="+s.hook.URL)
	return s
}

// play runs the game to its end.
func (s *site) play(fault, key string) {
	game := exec.Command(s.game[0], append(s.game[1:], fault)...)
	game.Env = []string{"SENTRY_DSN=http://" + key + "@" + s.address + "/1"}
	output, err := game.CombinedOutput()
	if fault != "crash" {
		require.NoError(s.t, err, "%s", output)
	}
}

func (s *site) assertNothingPrivate(a alert.Alert) {
	sent, err := json.Marshal(a)
	require.NoError(s.t, err)
	for _, private := range []string{"kqzv", "Zaphod77", "203.0.113.9", key} {
		assert.NotContains(s.t, string(sent), private)
		assert.NotContains(s.t, s.Log(), private)
		assert.False(s.t, s.Stores(private), private)
	}
}

// forEachSDK gives each test a collector of its own.
func forEachSDK(t *testing.T, needsMonitors bool, test func(*testing.T, sdk, *site)) {
	t.Parallel()
	for _, each := range sdks {
		if each.hasMonitors || !needsMonitors {
			t.Run(each.name, func(t *testing.T) { test(t, each, startSite(t, each.command(t))) })
		}
	}
}

// It takes a minute, since the Go SDK has no shorter margin.
func TestAMonitorThatStopsIsMissed(t *testing.T) {
	forEachSDK(t, true, func(t *testing.T, _ sdk, s *site) {
		s.play("last run", key)
		a := s.hook.WaitFor(alert.TypeMissedStart, alert.Firing)
		assert.Equal(t, []string{"backup", "arena-eu"}, []string{a.Job, a.Game})
		assert.Contains(t, a.LatestError+a.Summary, "Europe/Berlin")
	})
}

func TestACapturedErrorIsToldWithoutItsPlayer(t *testing.T) {
	forEachSDK(t, false, func(t *testing.T, sdk sdk, s *site) {
		s.play("error", key)
		a := s.hook.WaitFor(errorType, alert.Firing)
		assert.Equal(t, []string{sdk.class, "arena-us", "settlement", "2026.10.18-4"}, []string{a.ErrorClass, a.Game, a.Job, a.Deployment})
		assert.Regexp(t, `^match 17 of \S+ was not settled`, a.LatestError)
		assert.Equal(t, []string{"production", "node-7"}, []string{a.Environment, a.Host})
		assert.EqualValues(t, 1, a.Affected)
		assert.Equal(t, a.GroupKey, a.FaultKey)
		assert.True(t, s.Stores("ledger is locked"), "the cause is kept")
		assert.True(t, s.Stores("settle ("), "the stack is kept")
		s.assertNothingPrivate(a)
	})
}

func TestAnUncaughtCrashIsTold(t *testing.T) {
	forEachSDK(t, false, func(t *testing.T, sdk sdk, s *site) {
		s.play("crash", key)
		a := s.hook.WaitFor(errorType, alert.Firing)
		assert.Contains(t, a.LatestError, sdk.crash)
		assert.Equal(t, "arena-eu", a.Game)
		s.assertNothingPrivate(a)
	})
}

func TestOneFaultTwiceIsOneIncidentAndItsTextFromElsewhereIsAnother(t *testing.T) {
	forEachSDK(t, false, func(t *testing.T, _ sdk, s *site) {
		s.play("twice", key)
		assert.EqualValues(t, 3, s.Metric("otelcol_sentry_items", "type=event", "outcome=stored"))
		assert.EqualValues(t, 2, s.Metric("otelcol_incident_open"))
	})
}

func TestALoggedErrorIsTold(t *testing.T) {
	forEachSDK(t, false, func(t *testing.T, _ sdk, s *site) {
		s.play("log", key)
		a := s.hook.WaitFor(errorType, alert.Firing)
		assert.Contains(t, a.LatestError, "shop 4 is closed to")
		assert.Equal(t, "2026.10.18-4", a.Deployment)
		assert.EqualValues(t, 1, s.Metric("otelcol_incident_open"))
		s.assertNothingPrivate(a)
	})
}

func TestAFailedRunAndItsErrorAreOneIncident(t *testing.T) {
	forEachSDK(t, true, func(t *testing.T, _ sdk, s *site) {
		s.play("failed run", key)
		// Either may come first. A job_failed that comes second has no news for the same webhook.
		testbed.Eventually(t, "incident has taken the job_failed", func() bool {
			return s.Metric("otelcol_heartbeat_alerts") == 1 && s.Metric("otelcol_heartbeat_pending") == 0
		})
		var all []alert.Alert
		testbed.Eventually(t, "the error is told", func() bool {
			all = s.hook.WaitForAlerts(1)
			return all[len(all)-1].LatestError == "ledger is locked"
		})
		assert.EqualValues(t, 1, s.Metric("otelcol_incident_open"))
		assert.Len(t, all[0].RunID, 32)
		for _, a := range all {
			assert.Equal(t, []string{"payout", all[0].IncidentKey, all[0].RunID}, []string{a.Job, a.IncidentKey, a.RunID})
		}
	})
}

func TestAWrongKeyIsTold(t *testing.T) {
	forEachSDK(t, false, func(t *testing.T, _ sdk, s *site) {
		s.play("error", "kqzv0000kqzv0000")
		a := s.hook.WaitFor(alert.TypeSentryRefused, alert.Firing)
		assert.Contains(t, a.LatestError, "project 1: no project has this id and key")
		assert.Zero(t, s.Metric("otelcol_sentry_items"))
		s.assertNothingPrivate(a)
	})
}
