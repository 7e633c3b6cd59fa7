package torture

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func TestABadJobsFileIsRefusedUntilThereIsAGoodListToFallBackOn(t *testing.T) {
	t.Parallel()
	w, hook, _ := harnessWithWebhook(t)
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	write := func(text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	launch := func(command ...string) {
		w.collector.Args = append(command, "--set=connectors.heartbeat.jobs_file="+path)
		w.collector.Launch()
	}
	assertRefused := func(want string, command ...string) {
		launch(command...)
		assert.Equal(t, 1, w.collector.Wait())
		assert.Contains(t, w.collector.Log(), "jobs_file: ")
		assert.Contains(t, w.collector.Log(), want)
	}

	assertRefused("no such file", "validate")
	assertRefused("no such file")
	write("- {name: backup, grace: 300}")
	assertRefused(`line 1: grace is "300", and must have a unit`)

	write("- {name: backup, every: 2s, grace: 0, repeat_interval: 1d}")
	launch("validate")
	assert.Zero(t, w.collector.Wait())
	launch()
	w.collector.WaitForLog("Everything is ready")
	w.collector.Kill() // This soon after the start, the collector may not yet be handling SIGTERM.

	write("- {name: backup, evry: 2s}")
	assertRefused("did you mean every?", "validate")
	launch()
	hook.WaitFor("jobs_file_invalid", alert.Firing)
	assert.Equal(t, "backup", hook.WaitFor(alert.TypeMissedStart, alert.Firing).Job)
}
