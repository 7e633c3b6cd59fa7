//go:build unix

package failover

import (
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const ready = "Everything is ready"

func TestOfTwoThatStartTogetherOneWorksAndTheOtherCanBeStopped(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner, standby := c.add("a", longLease), c.add("b", longLease)
	c.failJob()
	owner.Launch()
	standby.Launch()
	c.assertEachJobAlertedOnce()
	if c.turns()[0] == standby.name {
		owner, standby = standby, owner
	}

	standby.WaitForLog("Standing by: another instance holds the lease")
	assert.Equal(t, []string{owner.name}, c.turns())
	assert.Equal(t, 1.0, owner.Metric("otelcol_postgres_storage_owner", "extension=postgres_storage"))
	assert.Equal(t, 0.0, standby.Metrics()["otelcol_postgres_storage_owner"].GetMetric()[0].GetGauge().GetValue())
	_, err := net.Dial("tcp", standby.otlp)
	assert.ErrorIs(t, err, syscall.ECONNREFUSED, "a standby takes no input")

	standby.Stop()
	assert.NotContains(t, standby.Log(), ready)
	c.failJob()
	c.assertEachJobAlertedOnce()
}

func TestAKilledOwnersBacklogIsSentByTheStandby(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner, standby := c.startOwner("a", shortLease), c.startStandby("b")
	c.buildBacklog()
	stopFailing := c.keepFailing()
	c.waitForPolls(1) // The kill falls in the middle of a poll.

	owner.Kill()
	expiry := c.leaseExpiry()
	standby.WaitForLog("Took the lease")
	assert.False(t, time.Now().Before(expiry), "the standby waited for the lease to expire")

	stopFailing()
	c.assertEachJobAlertedOnce()
	assert.Equal(t, []string{"a", "b"}, c.turns())
}

func TestAKilledOwnersEscalationIsSentByTheStandby(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner, standby := c.add("a", shortLease), c.add("b", longLease)
	// The standby's shorter wait ends the test early, and the owner's cannot end before the kill.
	owner.Args = append(owner.Args, "--config", "yaml:exporters::webhook::escalate_after: 1h")
	standby.Args = append(standby.Args, "--config", "yaml:exporters::webhook::escalate_after: 10s")
	owner.Start()
	standby.Launch().WaitForLog("Standing by")
	c.failJob()
	testbed.Eventually(t, "the alert waits", func() bool { return owner.Metric("otelcol_webhook_deliveries", "state=waiting") > 0 })
	c.waitForPolls(2)
	c.api.Clear()
	assert.Empty(t, c.hook.Requests())

	owner.Kill()
	c.assertEachJobAlertedOnce()
}

func TestAnOwnerFrozenPastItsLeaseExitsWhenResumed(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner, standby := c.startOwner("a", shortLease), c.startStandby("b")
	// It freezes with an alert sent and not yet recorded, and with others on their way.
	frozen := make(chan struct{})
	freeze := sync.OnceFunc(func() { owner.Signal(syscall.SIGSTOP); close(frozen) })
	c.hook.SetAnswer(func(sample.Request, http.Header) int { freeze(); return http.StatusOK })
	stopFailing := c.keepFailing()
	testbed.Receive(t, "the owner is frozen", frozen)

	standby.WaitForLog(ready)
	c.waitForPolls(2)
	var open int
	require.NoError(t, testbed.Connect(t, c.dsn).QueryRow(t.Context(),
		`SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in transaction%'`).Scan(&open))
	assert.Zero(t, open, "the frozen owner left no transaction open")

	owner.Signal(syscall.SIGCONT)
	assert.Equal(t, 1, owner.Wait())
	assert.Contains(t, owner.Log(), "Lost the lease")
	owner.Launch().WaitForLog("Standing by")
	stopFailing()
	c.assertEachJobAlertedOnce()
}

func TestTheOwnerOutlivesADatabaseRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner, standby := c.startOwner("a", longLease), c.startStandby("b")
	c.buildBacklog()
	stopFailing := c.keepFailing()
	c.waitForPolls(1)

	c.database.Crash()
	c.hook.SetAnswer(nil) // What is sent now cannot be recorded.
	owner.WaitForLog(`"subject": "storage"`)
	standby.WaitForLog(`"subject": "database"`)
	c.database.Start()

	stopFailing()
	c.assertEachJobAlertedOnce()
	assert.Equal(t, []string{"a"}, c.turns())

	// What was written across the restart is a state that another instance can load.
	owner.Stop()
	c.failJob()
	c.assertEachJobAlertedOnce()
}

func TestAnOwnerCutOffFromTheDatabaseExitsByItsOwnClock(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner := c.startOwner("a", shortLease)
	c.buildBacklog()
	stopFailing := c.keepFailing()

	c.database.Crash()
	assert.Equal(t, 1, owner.Wait())
	assert.Contains(t, owner.Log(), "it was not renewed in time")

	owner.Launch().WaitForLog("connection refused")
	c.database.Start()
	owner.WaitForLog(ready)
	stopFailing()
	c.assertEachJobAlertedOnce()
}

// The leases have an hour left, so each takeover shows that a clean stop frees the lease.
func TestARollingDeploymentHandsOverAtOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	oldOwner, oldStandby := c.startOwner("old-a", longLease), c.startStandby("old-b")
	c.buildBacklog()
	stopFailing := c.keepFailing()

	oldOwner.Stop()
	oldStandby.WaitForLog(ready)
	c.hook.SetAnswer(nil)
	newOwner := c.startStandby("new-a")
	c.waitForPolls(1)
	oldStandby.Stop()
	newOwner.WaitForLog(ready)
	c.startStandby("new-b")

	stopFailing()
	c.assertEachJobAlertedOnce()
	assert.Equal(t, []string{"old-a", "old-b", "new-a"}, c.turns())
	for _, a := range c.hook.Alerts() {
		assert.Equal(t, ruleName, a.Type, "a deployment raises no alert of its own")
	}
}

func TestAWrongPasswordStopsTheStartAndIsNotShown(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.dsn = strings.Replace(c.dsn, testbed.PostgresPassword, testbed.PostgresPassword+"x", 1)
	i := c.add("a", longLease)
	assert.Equal(t, 1, i.Launch().Wait())
	assert.Contains(t, i.Log(), "the user or the password is wrong")
}
