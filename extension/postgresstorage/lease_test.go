//go:build unix

package postgresstorage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// expire stands for an owner whose clock stood still, as in a suspended machine.
const expire = `UPDATE jobwatch_leases SET expires = now()`

func TestLease(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t)
	for name, test := range map[string]func(*testing.T, string){
		"one of many that start together owns it": oneOfManyOwns,
		"a former owner cannot write":             fencesAFormerOwner,
		"a renewal finds that it was taken":       renewalFindsATakeover,
		"a takeover waits for a write under way":  takeoverWaitsForAWrite,
		"a write that arrives late is refused":    refusesALateWrite,
		"a write that crosses one is refused":     refusesACrossedWrite,
		"a write that hangs times out":            timesOutAHungWrite,
		"a database that lost writes ends it":     endsWhenWritesAreLost,
		"a later schema is refused":               refusesALaterSchema,
		"existing tables need no right to create": needsNoRightToCreate,
	} {
		dsn := server.NewDatabase()
		t.Run(name, func(t *testing.T) { test(t, dsn) })
	}
}

func TestTheLeaseHoldsBehindPgBouncer(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t)
	for _, test := range []func(*testing.T, string){oneOfManyOwns, fencesAFormerOwner, renewalFindsATakeover, endsWhenWritesAreLost} {
		dsn := server.StartPgBouncer(server.NewDatabase())
		t.Run("", func(t *testing.T) { test(t, dsn) })
	}
}

func oneOfManyOwns(t *testing.T, dsn string) {
	var standbys []*instance
	for range 5 {
		standbys = append(standbys, launch(t, dsn))
	}
	for len(standbys) > 0 {
		var n int
		testbed.Eventually(t, "one instance has started", func() bool {
			n = slices.IndexFunc(standbys, func(i *instance) bool { return len(i.started) > 0 })
			return n >= 0
		})
		owner := standbys[n]
		require.NoError(t, <-owner.started)
		standbys = slices.Delete(standbys, n, n+1)
		for _, standby := range standbys {
			standby.waitForLog("Standing by")
			require.Empty(t, standby.started)
			require.False(t, standby.logged("Failing"), "making the tables together is no error")
		}
		stop(t, owner) // The lease has an hour left, so only its release lets the next one start.
	}
}

func fencesAFormerOwner(t *testing.T, dsn string) {
	former := start(t, dsn)
	c := open(t, former, "")
	set(t, c, "kept", "1")
	former.renewals.Stop()
	execute(t, dsn, expire)
	next := start(t, dsn)

	_, err := former.GetClient(t.Context(), component.KindExporter, component.MustNewID("webhook"), "")
	require.ErrorIs(t, err, errNotOwner)
	require.ErrorIs(t, c.Batch(t.Context(), storage.DeleteOperation("kept"), storage.SetOperation("new", nil)), errNotOwner)
	former.requireLoss(errTaken)
	_, err = c.Get(t.Context(), "kept")
	require.ErrorIs(t, err, errNotOwner)

	stop(t, former) // It must not free a lease that is no longer its own.
	c = open(t, next, "")
	assert.Equal(t, map[string]string{"kept": "1"}, contents(t, c))
	set(t, c, "kept", "2")
}

func renewalFindsATakeover(t *testing.T, dsn string) {
	owner := start(t, dsn)
	execute(t, dsn, `UPDATE jobwatch_leases SET token = 'another'`)
	owner.renewals.Wake()
	owner.requireLoss(errTaken)
}

func takeoverWaitsForAWrite(t *testing.T, dsn string) {
	former := start(t, dsn)
	former.renewals.Stop()
	c := open(t, former, "")
	set(t, c, "a", "1")
	unblock := blockWrites(t, dsn)

	written := make(chan error, 1)
	go func() { written <- c.Set(t.Context(), "a", []byte("2")) }()
	waitForBlocked(t, dsn, 1)
	require.NoError(t, former.lease.renew(t.Context()), "a slow write does not hold up a renewal")
	execute(t, dsn, expire)
	next := launch(t, dsn)
	waitForBlocked(t, dsn, 2)

	unblock()
	require.NoError(t, receive(t, written))
	require.NoError(t, receive(t, next.started))
	assert.Equal(t, "2", string(get(t, open(t, next, ""), "a")))
}

// straggler takes the client's next write number, for a write that has timed out and is still on its way.
func straggler(c storage.Client) *store {
	s := c.(*client).store
	late := &store{db: s.db, lease: s.lease, id: s.id, sent: s.sent, acknowledged: s.acknowledged}
	s.sent++
	return late
}

func refusesALateWrite(t *testing.T, dsn string) {
	c := open(t, start(t, dsn), "")
	late := straggler(c)
	set(t, c, "head", "second")
	require.ErrorIs(t, late.write(t.Context(), map[string][]byte{"head": []byte("first")}), errOverlapped)
	assert.Equal(t, "second", string(get(t, c, "head")))
}

func refusesACrossedWrite(t *testing.T, dsn string) {
	c := open(t, start(t, dsn), "")
	set(t, c, "head", "1")
	late, unblock := straggler(c), blockWrites(t, dsn)
	written, deleted := make(chan error, 1), make(chan error, 1)
	go func() { written <- late.write(t.Context(), map[string][]byte{"head": []byte("2"), "chunk": {}}) }()
	waitForBlocked(t, dsn, 1)
	go func() { deleted <- c.Delete(t.Context(), "chunk") }()
	waitForBlocked(t, dsn, 2)

	unblock()
	require.NoError(t, receive(t, written))
	require.ErrorIs(t, receive(t, deleted), errOverlapped)
	require.NoError(t, c.Delete(t.Context(), "chunk"))
	assert.Equal(t, map[string]string{"head": "2"}, contents(t, c))
}

func timesOutAHungWrite(t *testing.T, dsn string) {
	owner := start(t, dsn)
	c := open(t, owner, "")
	set(t, c, "head", "1")
	unblock := blockWrites(t, dsn)
	owner.config.Timeout = time.Second
	require.ErrorContains(t, c.Set(t.Context(), "head", []byte("2")), "deadline exceeded")

	unblock()
	testbed.Eventually(t, "a write succeeds", func() bool { return c.Set(t.Context(), "head", []byte("3")) == nil })
	owner.config.Timeout = testbed.Patience
	assert.Equal(t, "3", string(get(t, c, "head")))
}

func endsWhenWritesAreLost(t *testing.T, dsn string) {
	owner := start(t, dsn)
	c := open(t, owner, "")
	set(t, c, "a", "1")
	execute(t, dsn, `DELETE FROM jobwatch_entries; UPDATE jobwatch_stores SET last_write = 0`)

	require.ErrorIs(t, c.Set(t.Context(), "b", nil), errRewound)
	owner.requireLoss(errRewound)
}

func refusesALaterSchema(t *testing.T, dsn string) {
	owner := start(t, dsn)
	standby := launch(t, dsn)
	standby.waitForLog("Standing by")
	execute(t, dsn, `INSERT INTO jobwatch_schema VALUES (99)`)

	require.ErrorContains(t, receive(t, launch(t, dsn).started), "has schema 99 and this build reads 1")
	stop(t, owner)
	require.ErrorContains(t, receive(t, standby.started), "has schema 99 and this build reads 1")
}

func needsNoRightToCreate(t *testing.T, dsn string) {
	execute(t, dsn, `CREATE ROLE limited LOGIN PASSWORD '`+testbed.PostgresPassword+`'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`)
	limited := strings.Replace(dsn, "//postgres:", "//limited:", 1)
	require.ErrorContains(t, receive(t, launch(t, limited).started), "permission denied for schema public")

	stop(t, start(t, dsn))
	execute(t, dsn, `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO limited`)
	set(t, open(t, start(t, limited), ""), "a", "1")
}

func TestADatabaseRestartGivesErrorsAndThenRecovers(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t)
	dsn := server.NewDatabase()
	owner := start(t, dsn)
	c := open(t, owner, "")
	set(t, c, "a", "1")

	server.Crash()
	require.Error(t, c.Set(t.Context(), "b", []byte("2")))
	_, err := c.Get(t.Context(), "a")
	require.Error(t, err, "an outage is not a missing key")
	late := launch(t, dsn)
	late.waitForLog("Failing")

	server.Start()
	testbed.Eventually(t, "a write succeeds", func() bool { return c.Set(t.Context(), "b", []byte("2")) == nil })
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, contents(t, c))
	late.waitForLog("Standing by")
	assert.Empty(t, owner.exited)
}

func TestAWrongDSNIsExplainedAndNeverShown(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t)
	good := server.DSN("postgres")
	for dsn, want := range map[string]string{
		strings.Replace(good, testbed.PostgresPassword, "s3cret", 1): "the user or the password is wrong",
		strings.Replace(good, "//postgres:", "//s3cret:", 1):         "the user or the password is wrong",
		server.DSN("s3cret"): "the database does not exist",
		good + "&s3cret=1":   "the server's log says why",
	} {
		err := receive(t, launch(t, dsn).started)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}

	for dsn, want := range map[string]string{
		"postgres://s3cret:s3cret@" + testbed.FreeAddress(t) + "/s3cret": "reach PostgreSQL: connection refused",
		strings.Replace(good, "disable", "require", 1):                   "connect to PostgreSQL: no server met the dsn's sslmode and target_session_attrs",
	} {
		waiting := launch(t, dsn)
		waiting.waitForLog("Failing")
		assert.Equal(t, "create the tables: "+want, waiting.logs.All()[0].ContextMap()["error"])
	}
}
