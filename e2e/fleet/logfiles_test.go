package fleet

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func TestAnAgentTellsOfItsLogFilesAndOfNotReadingThem(t *testing.T) {
	t.Parallel()
	f, dir := newFleet(t), t.TempDir()
	f.gateway.Start()
	// A link to itself cannot be read even by root.
	log := filepath.Join(dir, "server.log")
	require.NoError(t, os.Symlink(log, log))
	f.env = append(f.env, "GAME_LOGS="+filepath.Join(dir, "*.log"))
	f.startAgent("node-7", "--set=receivers.log_tail.silent_after=3s")
	for _, alertType := range []string{"log_unreadable", "log_silent"} {
		a := f.hook.WaitFor(alertType, alert.Firing)
		assert.Equal(t, []string{"node-7"}, a.NodeNames)
		assert.Contains(t, a.Summary, "on node-7")
	}

	require.NoError(t, os.Remove(log))
	require.NoError(t, os.WriteFile(log, []byte("ERROR no map\n"), 0o600))
	f.hook.WaitFor("log_unreadable", alert.Resolved)
	f.hook.WaitFor("log_silent", alert.Resolved)
	assert.Contains(t, f.hook.WaitFor("game_job_failure", alert.Firing).LatestError, "no map")
}
