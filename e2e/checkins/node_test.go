package checkins

import (
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func nodeProgram(t testing.TB) string {
	if _, err := os.Stat(testbed.Path("clients/node/node_modules/node-cron")); err != nil {
		t.Skip("node-cron is not installed: make clients/node/node_modules")
	}
	return testbed.Program(t, "node", "install Node.js 20 or later")
}

// scenario starts one of clients/node/test/scenarios.js, whose job has the scenario's name.
func (s *site) scenario(args ...string) *testbed.Process {
	env := []string{"JOBWATCH_BASE_URL=" + s.base, "JOBWATCH_SECRET=" + secret, "JOBWATCH_GAME=arena-eu", "JOBWATCH_DEPLOYMENT=v4"}
	return testbed.StartProcess(s.t, command(env, nodeProgram(s.t), append([]string{testbed.Path("clients/node/test/scenarios.js")}, args...)...))
}

// killWorker kills the child process that a scenario's background task has forked.
func killWorker(t testing.TB, scheduler *testbed.Process) {
	match := regexp.MustCompile(`worker (\d+) loaded`).FindStringSubmatch(scheduler.Log())
	require.NotNil(t, match)
	pid, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestTheNodePackagesOwnTests(t *testing.T) {
	t.Parallel()
	output, err := command(nil, nodeProgram(t), "--test", testbed.Path("clients/node/test/client.test.js")).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestNodeCron(t *testing.T) {
	nodeProgram(t)
	shared := startSite(t, "--set=receivers.checkin.signing.required=true")
	for name, test := range map[string]func(*testing.T, *site){
		"a task that throws": func(t *testing.T, s *site) {
			p := s.scenario("fails-once")
			a := s.waitFor("fails-once", alert.TypeFailed, alert.Firing)
			assert.Equal(t, []string{"execution:failed", "RangeError", "arena-eu", "v4"}, []string{a.Event, a.ErrorClass, a.Game, a.Deployment})
			assert.Contains(t, a.LatestError, "RangeError: payout to [email] is too large")
			assert.Len(t, a.RunID, 36)
			assert.WithinDuration(t, a.LatestSeen, a.ScheduledAt, testbed.Patience)
			s.waitFor("fails-once", alert.TypeFailed, alert.Resolved)
			assert.Contains(t, p.Log(), `"exception.type":"RangeError"`)
		},
		"a blocked event loop": func(t *testing.T, s *site) {
			s.scenario("blocked")
			a := s.waitFor("blocked", alert.TypeMissedStart, alert.Firing)
			assert.Equal(t, "execution:missed", a.Event)
			assert.NotZero(t, a.ScheduledAt)
			s.waitFor("blocked", alert.TypeMissedStart, alert.Resolved)
		},
		"a run that outlasts its slot": func(t *testing.T, s *site) {
			s.scenario("overlapping")
			assert.Equal(t, "execution:overlap", s.waitFor("overlapping", alert.TypeOverlap, alert.Firing).Event)
		},
		"a child killed in a run": func(t *testing.T, s *site) {
			p := s.scenario("killed-in-a-run")
			s.waitFor("killed-in-a-run", alert.TypeOverlap, alert.Firing) // An overlap shows that the first run has begun.
			killWorker(t, p)
			a := s.waitFor("killed-in-a-run", alert.TypeFailed, alert.Firing)
			assert.Equal(t, "execution:failed", a.Event)
			assert.Contains(t, a.LatestError, "SIGKILL")
		},
		"a child killed while idle": func(t *testing.T, s *site) {
			p := s.scenario("killed-while-idle")
			p.WaitForLog("started")
			killWorker(t, p)
			assert.Equal(t, "task:failed", s.waitFor("killed-while-idle", alert.TypeFailed, alert.Firing).Event)
		},
		"a start that times out": func(t *testing.T, s *site) {
			s.scenario("slow-start")
			assert.Equal(t, "start:timeout", s.waitFor("slow-start", alert.TypeFailed, alert.Firing).Event)
		},
		"a file that does not load": func(t *testing.T, s *site) {
			s.scenario("missing-file").WaitForLog("rejected")
			assert.Equal(t, "start:failed", s.waitFor("missing-file", alert.TypeFailed, alert.Firing).Event)
		},
		"an execute that times out": func(t *testing.T, s *site) {
			s.scenario("slow-execute").WaitForLog("rejected")
			assert.Equal(t, "execute:timeout", s.waitFor("slow-execute", alert.TypeFailed, alert.Firing).Event)
		},
		"a killed scheduler": func(t *testing.T, s *site) {
			p := s.scenario("steady")
			p.WaitForLog("ran")
			p.Kill()
			assert.Contains(t, s.waitFor("steady", alert.TypeMissedStart, alert.Firing).LatestError, "*/5 * * * * *")
			s.scenario("steady")
			s.waitFor("steady", alert.TypeMissedStart, alert.Resolved)
		},
		"two crashes and a restart": func(t *testing.T, s *site) {
			for _, crash := range []string{"throw", "reject"} {
				p := s.scenario("crashing", crash)
				assert.Equal(t, 1, p.Wait())
				assert.Contains(t, p.Log(), "TypeError: state is corrupt")
				assert.NotContains(t, p.Log(), "outlived")
			}
			s.scenario("crashing")
			for _, job := range []string{"game-server", "crashing"} {
				a := s.waitFor(job, alert.TypeFailed, alert.Firing)
				assert.Equal(t, "uncaughtException TypeError", a.Event+" "+a.ErrorClass)
				a = s.waitFor(job, alert.TypeFailed, alert.Resolved)
				assert.Equal(t, []any{"unhandledRejection", int64(2)}, []any{a.Event, a.Count})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := *shared
			s.t = t
			test(t, &s)
		})
	}
}
