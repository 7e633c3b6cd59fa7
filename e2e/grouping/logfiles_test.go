// Package grouping tests and measures how the real binaries group and redact errors.
package grouping

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const logFilesExample = "examples/log-files.yaml"

// node is a game node: a log file and the example's collector, not yet started.
type node struct {
	*testbed.Collector
	hook *testbed.Webhook
	log  string
	t    *testing.T
}

func newNode(t *testing.T) node {
	n := node{hook: testbed.StartWebhook(t), log: filepath.Join(t.TempDir(), "server.log"), t: t}
	n.Collector = testbed.NewCollector(t, testbed.Read(t, logFilesExample), "GAME_LOGS="+n.log, "ALERT_WEBHOOK="+n.hook.URL, "TZ=Asia/Tokyo",
		"JOBWATCH_CONSOLE="+testbed.FreeAddress(t))
	n.Args = []string{"--set=receivers.log_tail.lookback=36500d"} // The tests' lines have fixed dates.
	return n
}

func (n node) write(text string) {
	file, err := os.OpenFile(n.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(n.t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	require.NoError(n.t, err)
}

// counts waits for an error that it logs last, and then resolves every other incident by removing
// its rule. It returns their final alerts.
func (n node) counts() (resolved []alert.Alert) {
	const last = "the end of the test"
	n.write("ERROR " + last + "\n")
	testbed.Eventually(n.t, "the last line has alerted", func() bool {
		return slices.ContainsFunc(n.hook.Alerts(), func(a alert.Alert) bool { return a.LatestError == last })
	})
	n.Stop()
	n.Args = []string{"--config", "yaml:processors::incident::rules: [{name: another}]"}
	n.Start()
	testbed.Eventually(n.t, "every incident has resolved", func() bool {
		all := n.hook.Alerts()
		resolved = slices.DeleteFunc(slices.Clone(all), func(a alert.Alert) bool { return a.Status != alert.Resolved })
		return 2*len(resolved) == len(all)
	})
	return slices.DeleteFunc(resolved, func(a alert.Alert) bool { return a.LatestError == last })
}

// crash runs a program that fails with the value in its message, and returns what it printed.
func crash(t *testing.T, command, file, value string) string {
	words := strings.Fields(command)
	program := testbed.Program(t, words[0], "run .ci/install/runtimes.sh")
	source := testbed.Path("internal/text/fingerprint/testdata/" + file)
	trace, err := exec.CommandContext(t.Context(), program, append(words[1:], source, "join", value)...).CombinedOutput()
	require.Error(t, err)
	return string(trace)
}

func countsByClass(alerts []alert.Alert) map[string]int64 {
	counts := map[string]int64{}
	for _, a := range alerts {
		counts[a.ErrorClass] = a.Count // An incident's last alert has its whole count.
	}
	return counts
}

func TestEachRealTraceIsOneRecord(t *testing.T) {
	t.Parallel()
	programs := []struct{ command, file, first, last string }{
		{"node", "room.js", "room.js:8", "Node.js v"},
		{"java", "Room.java", "Exception in thread", "Caused by: java.lang.IllegalStateException"},
		{"go run", "room.go", "panic: no seat", "main.main()"},
		{"python3", "room.py", "ValueError: no seat", "RuntimeError: tick failed"},
	}
	n := newNode(t)
	var backToBack string
	for _, p := range programs {
		trace := crash(t, p.command, p.file, "17")
		backToBack += strings.ReplaceAll(trace, "no seat 17", "no seat 20431")
		n.write("2026-10-18 12:00:04,120 INFO " + p.command + " started\n" + trace)
		n.write("2026-10-18 12:00:05,120 WARN memory is low\n" + trace)
	}
	n.write(backToBack + strings.ReplaceAll(backToBack, "\n", "\r\n"))
	saved, err := exec.Command(testbed.Binary(t, testbed.CLIPackage), "backtest", "--json", "--config", testbed.Path(logFilesExample), n.log).Output()
	require.NoError(t, err)

	n.Start()
	alerts := n.counts()
	require.Len(t, alerts, len(programs))
	for _, p := range programs {
		i := slices.IndexFunc(alerts, func(a alert.Alert) bool { return strings.Contains(a.LatestError, p.first) })
		require.GreaterOrEqual(t, i, 0, p.command)
		assert.Contains(t, alerts[i].LatestError, p.last)
		assert.EqualValues(t, 4, alerts[i].Count, p.command)
	}

	var backtest struct{ Alerts []alert.Alert }
	require.NoError(t, json.Unmarshal(saved, &backtest))
	assert.Equal(t, countsByClass(alerts), countsByClass(backtest.Alerts), "a backtest reads the file in the same way")
}

func TestLevelsAndTimesAreRead(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	errors := map[string]string{
		"save failed":  "2026-01-18T12:00:04.250Z ERROR save failed\njava.io.IOException: full\n\tat Disk.write(Disk.java:1)",
		"no stock":     "2026-01-18 21:00:04,250 CRITICAL shop: no stock\nTraceback (most recent call last):\n  File \"shop.py\", line 1, in buy\nKeyError: 1",
		"no referee":   "2026-01-18T12:00:04.250Z\terror\tno referee",
		"lobby closed": `time=2026-01-18T14:00:04.250+02:00 level=error msg="lobby closed"`,
		"no seat":      `{"level":50,"time":1768737604250,"msg":"no seat"}`,
	}
	n.write("\ufeff")
	for _, text := range errors {
		n.write("\x1b[31m" + text + "\x1b[0m\n[12:00:05] [Server thread/WARN]: retrying\njava.io.IOException: busy\n\tat Disk.open(Disk.java:2)\n" +
			`{"level":"info","msg":"no ERROR here"}` + "\n")
	}
	n.Start()
	alerts := n.counts()
	require.Len(t, alerts, len(errors))
	for message := range errors {
		i := slices.IndexFunc(alerts, func(a alert.Alert) bool { return strings.Contains(a.LatestError, message) })
		require.GreaterOrEqual(t, i, 0, message)
		assert.Equal(t, time.Date(2026, 1, 18, 12, 0, 4, 250e6, time.UTC), alerts[i].FirstSeen, message)
	}
}

func TestAServerThatOverwritesItsLogCountsEachCrashAndLeavesNoTextInTheStore(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.Start()
	for crashes := 1.0; crashes <= 3; crashes++ {
		require.NoError(t, os.WriteFile(n.log, []byte("INFO the word is swordfish\nFATAL no map\n"), 0o600))
		testbed.Eventually(t, "the crash is read", func() bool { return n.Metric("otelcol_incident_records") == 2*crashes })
	}
	alerts := n.counts()
	require.Len(t, alerts, 1)
	assert.EqualValues(t, 3, alerts[0].Count)
	assert.False(t, n.Stores("swordfish"))
}

func TestKillsAndRotationsNeitherLoseNorRepeatALine(t *testing.T) {
	t.Parallel()
	const rounds, lines = 5, 1500
	n := newNode(t)
	for round := range rounds {
		var text strings.Builder
		for range lines {
			fmt.Fprintf(&text, "ERROR round %d failed\njava.io.IOException: full\n\tat Disk.write(Disk.java:1)\n", round)
		}
		n.write(text.String() + "INFO the round is over\n")
		n.Start()
		testbed.Eventually(t, "it is reading", func() bool { return n.Metric("otelcol_incident_records") > 0 })
		if round == 2 {
			n.Stop()
		} else {
			n.Kill()
		}
		if round%2 == 1 {
			require.NoError(t, os.Rename(n.log, fmt.Sprint(n.log, ".", round)))
		}
	}
	n.Start()
	alerts := n.counts()
	require.Len(t, alerts, 1)
	assert.EqualValues(t, rounds*lines, alerts[0].Count)
}
