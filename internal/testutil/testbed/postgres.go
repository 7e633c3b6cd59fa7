//go:build unix

package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// PostgresPassword is the password in every DSN of a [Postgres].
const PostgresPassword = "c0rrect-h0rse"

// Postgres is a PostgreSQL server of the test's own.
type Postgres struct {
	// Process is the latest start.
	*Process
	Address string

	t         testing.TB
	dir       string
	account   *syscall.Credential
	databases int
}

// StartPostgres makes a cluster and starts its server.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	// The parent of t.TempDir is closed to other users.
	dir, err := os.MkdirTemp("", "postgres")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	p := &Postgres{Address: FreeAddress(t), t: t, dir: dir}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		p.account = nobody(t)
		require.NoError(t, os.Chown(dir, int(p.account.Uid), int(p.account.Gid)))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(PostgresPassword), 0o644))
	output, err := p.command("initdb", "-D", "data", "-U", "postgres", "--pwfile", "password", "--auth", "scram-sha-256",
		"--no-sync", "--no-locale", "--encoding", "UTF8").CombinedOutput()
	require.NoError(t, err, "%s", output)
	p.Start()
	return p
}

// Start starts the server and waits until it takes connections.
func (p *Postgres) Start() {
	p.t.Helper()
	host, port, err := net.SplitHostPort(p.Address)
	require.NoError(p.t, err)
	// No test cuts the power, and a killed server loses nothing without fsync.
	server := StartProcess(p.t, p.command("postgres", "-D", "data", "-h", host, "-p", port, "-k", "", "-c", "fsync=off"))
	p.Process = server
	p.t.Cleanup(func() { quit(server) })
	server.WaitForLog("ready to accept connections")
}

// Crash ends the server without a checkpoint, so that its next start has to recover.
func (p *Postgres) Crash() { quit(p.Process) }

// quit leaves no child process or shared memory behind, as SIGKILL would.
func quit(server *Process) {
	_ = server.cmd.Process.Signal(syscall.SIGQUIT) // It may have ended already.
	Receive(server.t, "PostgreSQL has quit", server.exited)
}

// DSN returns the connection string of a database.
func (p *Postgres) DSN(database string) string {
	return "postgres://postgres:" + PostgresPassword + "@" + p.Address + "/" + database + "?sslmode=disable"
}

// NewDatabase makes an empty database and returns its DSN.
func (p *Postgres) NewDatabase() string {
	p.t.Helper()
	p.databases++
	name := "test" + strconv.Itoa(p.databases)
	_, err := Connect(p.t, p.DSN("postgres")).Exec(p.t.Context(), "CREATE DATABASE "+name)
	require.NoError(p.t, err)
	return p.DSN(name)
}

// Connect opens a connection until the test ends.
func Connect(t testing.TB, dsn string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // The test may have stopped the server.
	return conn
}

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(Program(p.t, name, "run .ci/install/postgresql.sh"), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.account}
	return cmd
}

func nobody(t testing.TB) *syscall.Credential {
	account, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, err := strconv.ParseUint(account.Uid, 10, 32)
	require.NoError(t, err)
	gid, err := strconv.ParseUint(account.Gid, 10, 32)
	require.NoError(t, err)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// StartPgBouncer puts a pooler in transaction mode before the database of a DSN, and returns the DSN
// that leads through it. Its two server connections take turns, so no client keeps a session.
func (p *Postgres) StartPgBouncer(dsn string) string {
	p.t.Helper()
	program, address := Program(p.t, "pgbouncer", "run .ci/install/pgbouncer.sh"), FreeAddress(p.t)
	host, port, _ := net.SplitHostPort(address)
	serverHost, serverPort, _ := net.SplitHostPort(p.Address)
	config := fmt.Sprintf(`[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
`, serverHost, serverPort, host, port)
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, port+".ini"), []byte(config), 0o644))
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, "users"), []byte(`"postgres" "`+PostgresPassword+`"`), 0o644))
	cmd := exec.Command(program, port+".ini")
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.account}
	StartProcess(p.t, cmd).WaitForLog("process up")
	return strings.Replace(dsn, p.Address, address, 1)
}
