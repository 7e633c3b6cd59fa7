package checkins

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// jobwatchRun makes `jobwatch run` without a terminal, as cron would.
func jobwatchRun(t testing.TB, url string, args ...string) *exec.Cmd {
	cmd := command([]string{"JOBWATCH_URL=" + url}, testbed.Binary(t, testbed.CLIPackage), append([]string{"run"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// recorder stands in for the receiver where a test is about what is sent.
type recorder struct {
	*testbed.Webhook
	t   *testing.T
	url string
}

func startRecorder(t *testing.T) recorder {
	t.Parallel()
	hook := testbed.StartWebhook(t)
	return recorder{hook, t, hook.URL + "/ping/" + pingKey + "/backup"}
}

func (r recorder) start(args ...string) *testbed.Process {
	return testbed.StartProcess(r.t, jobwatchRun(r.t, r.url, args...))
}

func (r recorder) checkIns() (all []checkin.CheckIn) {
	for _, request := range r.Requests() {
		c, err := checkin.FromJSON(request.Body, request.At)
		require.NoError(r.t, err)
		all = append(all, c)
	}
	// On a loaded machine an attempt may time out, and be repeated.
	return slices.CompactFunc(all, func(a, b checkin.CheckIn) bool { return a.RunID == b.RunID && a.Status == b.Status })
}

func (r recorder) finish() checkin.CheckIn {
	all := r.checkIns()
	require.NotEmpty(r.t, all)
	return all[len(all)-1]
}

func TestRunPassesInputOutputAndStatusThrough(t *testing.T) {
	r := startRecorder(t)
	cmd := jobwatchRun(t, r.url+"/?game=arena-eu&create=1", "--deployment", "v4", "--schedule", "0 2 * * *", "--timezone", "Asia/Tokyo",
		"sh", "-c", `cat; printf %s "$JOBWATCH_RUN_ID" >&2; exit 3`)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("in\xff\n"), &stdout, &stderr
	require.EqualError(t, cmd.Run(), "exit status 3")
	assert.Equal(t, "in\xff\n", stdout.String())

	all := r.checkIns()
	require.Len(t, all, 2)
	host, err := os.Hostname()
	require.NoError(t, err)
	start, finish := all[0], all[1]
	assert.Equal(t, checkin.CheckIn{
		Job: "backup", Game: "arena-eu", Status: checkin.Start, Deployment: "v4", Host: host, Create: true,
		RunID: stderr.String(), RunNumber: start.At.UnixMilli(), At: start.At, StartedAt: start.At,
		Schedule: checkin.Schedule{Cron: "0 2 * * *", Timezone: "Asia/Tokyo"},
	}, start)
	assert.Equal(t, []any{checkin.Failure, int64(3), start.RunID, start.RunNumber}, []any{finish.Status, finish.ExitStatus, finish.RunID, finish.RunNumber})
	assert.Contains(t, finish.Output, "inÿ")
	assert.Contains(t, finish.Output, start.RunID)
}

func TestRunReportsHowTheCommandEnded(t *testing.T) {
	bare, unexecutable := filepath.Join(t.TempDir(), "bare"), filepath.Join(t.TempDir(), "unexecutable")
	require.NoError(t, os.WriteFile(bare, []byte("echo $1; exit 4"), 0o700))
	require.NoError(t, os.WriteFile(unexecutable, nil, 0o600))
	for name, c := range map[string]struct {
		args          []string
		status        int
		class, output string
	}{
		"well":                {[]string{"echo", "private"}, 0, "", "^$"},
		"with both outputs":   {[]string{"sh", "-c", "echo 1; echo 2 >&2; false"}, 1, "", "^1\n2$"},
		"with --no-output":    {[]string{"--no-output", "sh", "-c", "echo private; false"}, 1, "", "^$"},
		"at great length":     {[]string{"sh", "-c", "seq 300000; false"}, 1, "", "(?s)^28.*\n300000$"},
		"without a #! line":   {[]string{bare, "ran"}, 4, "", "^ran$"},
		"by a signal":         {[]string{"sh", "-c", "kill -KILL $$"}, 137, "Signal", "killed"},
		"before it was found": {[]string{"no-such-job"}, 127, "CannotStart", "not found"},
		"before it could run": {[]string{unexecutable}, 126, "CannotStart", "permission denied"},
		"too late":            {[]string{"--timeout", "100ms", "sleep", "600"}, 124, "Timeout", "timed out after 100ms"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRecorder(t)
			assert.Equal(t, c.status, r.start(c.args...).Wait())
			finish := r.finish()
			assert.Equal(t, c.status == 0, finish.Status == checkin.Success)
			assert.Equal(t, []any{int64(c.status), c.class}, []any{finish.ExitStatus, finish.ErrorClass})
			assert.Regexp(t, c.output, finish.Output)
		})
	}
}

func TestRunReportsAFailedStageAndExitsAsTheShellDoes(t *testing.T) {
	r := startRecorder(t)
	p := r.start("--pipefail", "-c", "cd / && ls no-such-file | wc -l && echo on")
	assert.Equal(t, 0, p.Wait())
	finish := r.finish()
	assert.Equal(t, []any{checkin.Failure, int64(2), "PipeFailed"}, []any{finish.Status, finish.ExitStatus, finish.ErrorClass})
	assert.Regexp(t, "no-such-file.*\n0\non\nls exited with 2 in a pipe$", finish.Output)

	for _, args := range [][]string{{"-c", "false | cat"}, {"--pipefail", "-c", "yes | head -1"}} {
		assert.Equal(t, 0, r.start(args...).Wait())
		assert.Equal(t, checkin.Success, r.finish().Status, args)
	}
}

func TestRunReportsItemsAndRules(t *testing.T) {
	r := startRecorder(t)
	for script, want := range map[string][]any{"true": {false, int64(0)}, "echo 0": {true, int64(0)}, "seq 3": {true, int64(6)}, "echo many": {false, int64(0)}} {
		p := r.start("--nodes", "each", "--fail-after", "3", "--recover-after", "2", "--min-items", "1", "--slow-after", "1m", "-c", script+` > "$JOBWATCH_ITEMS_FILE"`)
		require.Equal(t, 0, p.Wait())
		finish := r.finish()
		assert.Equal(t, want, []any{finish.HasItems(), finish.Items}, script)
		assert.Equal(t, checkin.Schedule{Nodes: "each", FailAfter: 3, RecoverAfter: 2, MinItems: 1, SlowAfter: time.Minute}, finish.Schedule)
		assert.Equal(t, script == "echo many", strings.Contains(p.Log(), "whole numbers"))
	}
}

func TestRunTakesItsZoneFromTheEnvironment(t *testing.T) {
	r := startRecorder(t)
	for env, want := range map[string]string{
		"TZ=:Asia/Tokyo": "Asia/Tokyo", "TZ=/usr/share/zoneinfo/Asia/Seoul": "Asia/Seoul", "TZ=Asia/Tokyo CRON_TZ=Europe/Berlin": "Europe/Berlin",
	} {
		cmd := jobwatchRun(t, r.url, "--schedule", "@daily", "true")
		cmd.Env = append(cmd.Env, strings.Fields(env)...)
		require.NoError(t, cmd.Run())
		assert.Equal(t, want, r.finish().Schedule.Timezone)
	}
}

func TestRunEndsItsReportWithTheLastLineOfStandardError(t *testing.T) {
	r := startRecorder(t)
	for _, script := range []string{"seq 50000; echo disk full >&2; false", "echo disk full >&2; seq 50000; false"} {
		for _, stdout := range []io.Writer{io.Discard, nil} { // A pipe of its own, or /dev/null as standard error is.
			cmd := jobwatchRun(t, r.url, "-c", script)
			cmd.Stdout = stdout
			require.Error(t, cmd.Run())
			output := r.finish().Output
			assert.Contains(t, output[len(output)-250:], "disk full")
		}
	}
}

func TestRunFindsStandardErrorWhereBothOutputsShareAPipe(t *testing.T) {
	r := startRecorder(t)
	output, err := jobwatchRun(t, r.url, "-c", "echo disk full >/dev/stderr; seq 50000; false").CombinedOutput()
	require.EqualError(t, err, "exit status 1")
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	assert.Len(t, lines, 50001)
	assert.Contains(t, lines, "disk full")
	assert.True(t, strings.HasSuffix(r.finish().Output, "\n50000\ndisk full"))
}

func TestWhatALineLeavesBehindCanStillWrite(t *testing.T) {
	r := startRecorder(t)
	output, err := jobwatchRun(t, r.url, "-c", "{ sleep 2; echo later; } &").Output()
	require.NoError(t, err)
	assert.Equal(t, "later\n", string(output))
}

func TestRunKillsAllThatIgnoresItsTimeout(t *testing.T) {
	r := startRecorder(t)
	cmd := jobwatchRun(t, r.url, "--no-output", "--timeout", "1s", "--kill-after", "100ms", "sh", "-c", `trap "" TERM; sleep 600 & wait`)
	_, err := cmd.Output() // This returns only when the sleep has let go of the output.
	require.EqualError(t, err, "exit status 124")
	assert.Greater(t, r.finish().Deadline, r.finish().StartedAt.Add(time.Second))
}

func TestRunForwardsSignals(t *testing.T) {
	r := startRecorder(t)
	p := r.start("sh", "-c", `for s in USR1 ALRM WINCH ABRT; do trap "echo got $s" $s; done
		trap "echo stopping; exit 7" TERM; echo ready; while :; do sleep 0.1; done`)
	p.WaitForLog("ready")
	for name, s := range map[string]syscall.Signal{"USR1": syscall.SIGUSR1, "ALRM": syscall.SIGALRM, "WINCH": syscall.SIGWINCH, "ABRT": syscall.SIGABRT} {
		p.Signal(s)
		p.WaitForLog("got " + name)
	}
	p.Signal(syscall.SIGTERM)
	assert.Equal(t, 7, p.Wait())
	assert.Contains(t, r.finish().Output, "stopping")
}

func TestRunLetsTheCommandReadATerminal(t *testing.T) {
	r := startRecorder(t)
	line := testbed.Binary(t, testbed.CLIPackage) + ` run sh -c 'read word; echo "read $word"; false'`
	cmd := command([]string{"JOBWATCH_URL=" + r.url}, testbed.Program(t, "script", "apt-get install bsdutils"), "-qec", line, os.DevNull)
	cmd.Stdin = strings.NewReader("yes\n")
	assert.Equal(t, 1, testbed.StartProcess(t, cmd).Wait())
	assert.Equal(t, "read yes", r.finish().Output)
}

func TestRunLosesNoOutputToASlowReaderAndOutlivesAGoneOne(t *testing.T) {
	r := startRecorder(t)
	// More than one pipe holds, and less than two: the command ends while jobwatch is blocked.
	const size = 100_000
	cmd := jobwatchRun(t, r.url, "head", "-c", "100000", "/dev/zero")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	time.Sleep(2 * time.Second) // Longer than the second that jobwatch waits for further output.
	read, err := io.Copy(io.Discard, stdout)
	require.NoError(t, errors.Join(err, cmd.Wait()))
	assert.EqualValues(t, size, read)

	cmd = jobwatchRun(t, r.url, "yes")
	stdout, err = cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, errors.Join(cmd.Start(), stdout.Close()))
	require.EqualError(t, cmd.Wait(), "exit status 141")
	assert.Equal(t, "Signal", r.finish().ErrorClass)
}

func TestRunFailsWhenItCannotWriteTheCommandsOutput(t *testing.T) {
	r := startRecorder(t)
	fullDisk, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer fullDisk.Close()

	cmd := jobwatchRun(t, r.url, "echo", "the backup")
	cmd.Stdout = fullDisk
	require.EqualError(t, cmd.Run(), "exit status 125")
	assert.Equal(t, "OutputLost", r.finish().ErrorClass)
	assert.Contains(t, r.finish().Output, "no space left")

	cmd = jobwatchRun(t, r.url, "sh", "-c", "echo progress >&2")
	cmd.Stderr = fullDisk
	require.NoError(t, cmd.Run(), "standard error holds no results")
}

func TestRunCanBeStoppedWhileNobodyReadsItsOutput(t *testing.T) {
	r := startRecorder(t)
	cmd := jobwatchRun(t, r.url, "sh", "-c", "head -c 100000 /dev/zero; echo written >&2; exec sleep 600")
	unread, err := cmd.StdoutPipe()
	require.NoError(t, err)
	defer unread.Close()
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = stderr.Read(make([]byte, 1))
	require.NoError(t, errors.Join(err, cmd.Process.Signal(syscall.SIGTERM)))
	testbed.Eventually(t, "the failure has arrived", func() bool { return len(r.Requests()) > 0 && r.finish().Status == checkin.Failure })
	require.EqualError(t, cmd.Wait(), "exit status 143")
}

func TestRunDoesNotWaitForWhatTheCommandLeftBehind(t *testing.T) {
	r := startRecorder(t)
	assert.Zero(t, r.start("sh", "-c", "while echo chatter; do sleep 0.05; done &").Wait())
	assert.Equal(t, checkin.Success, r.finish().Status)
}

func TestRunRunsTheCommandWhateverIsWrongWithMonitoring(t *testing.T) {
	r := startRecorder(t)
	r.SetAnswer(func(sample.Request, http.Header) int { return http.StatusNotFound })
	for warning, args := range map[string][]string{
		"running the command unwatched": {"--url", "localhost/ping/" + pingKey},
		"connection refused":            {"--url", "http://" + testbed.FreeAddress(t) + "/ping/" + pingKey + "/backup", "--retry-for", "100ms"},
		"answered 404":                  {},
		"check-ins are not signed":      {"--secret-file", "/no/such/file"},
		"schedule is not registered":    {"--schedule", "0 0 2 * * *"},
	} {
		p := r.start(append(args, "--", "sh", "-c", "echo ran; exit 5")...)
		assert.Equal(t, 5, p.Wait())
		assert.Contains(t, p.Log(), "ran\n")
		assert.Contains(t, p.Log(), warning)
		assert.NotContains(t, p.Log(), pingKey)
	}
}

func TestRunStopsRetryingSoonAfterItIsToldToStop(t *testing.T) {
	r := startRecorder(t)
	r.SetAnswer(func(sample.Request, http.Header) int { return http.StatusServiceUnavailable })
	p := r.start("--retry-for", "1h", "false")
	testbed.Eventually(t, "the finish has been tried", func() bool { return len(r.Requests()) > 0 && r.finish().Status == checkin.Failure })
	p.Signal(syscall.SIGTERM)
	assert.Equal(t, 1, p.Wait())
}

func TestASignedFailureReachesACollectorThatWasDown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	secretFile := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secretFile, []byte(secret+"\r\n"), 0o600))
	run := func(script string) *testbed.Process {
		return testbed.StartProcess(t, jobwatchRun(t, s.base+"/store-payout", "--secret-file", secretFile, "--retry-for", "2m", "sh", "-c", script))
	}
	p := run("echo no funds for winner@example.invalid; exit 3")
	p.WaitForLog("no funds")
	s.collector.Start()
	assert.Equal(t, 3, p.Wait())

	a := s.waitFor("store-payout", alert.TypeFailed, alert.Firing)
	assert.Equal(t, "store-payout failed with exit status 3 on arena-eu: no funds for [email]", a.Summary)
	assert.Equal(t, "no funds for [email]", a.LatestError)
	assert.Zero(t, run("true").Wait())
	s.waitFor("store-payout", alert.TypeFailed, alert.Resolved)
}

func TestAKilledRunMissesItsFinishAndThenItsNextStart(t *testing.T) {
	s := startSite(t)
	cmd := jobwatchRun(t, s.base+"/rebuild", "--every", "2s", "--grace", "1s", "--max-runtime", "2s", "cat")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	p := testbed.StartProcess(t, cmd)
	testbed.Eventually(t, "the start has arrived", func() bool { return s.collector.Metric("otelcol_heartbeat_checkins") > 0 })
	p.Kill()
	s.waitFor("rebuild", alert.TypeMissedFinish, alert.Firing)
	s.waitFor("rebuild", alert.TypeMissedStart, alert.Firing)
}

// No service manager runs in a test, so systemd checks the units and the test plays its part.
func TestTheSystemdRecipeReportsAWorkersDeath(t *testing.T) {
	analyze := testbed.Program(t, "systemd-analyze", "apt-get install systemd")
	s, dir := startSite(t), t.TempDir()
	var stopPost string
	verify := []string{"verify", "--man=no"}
	for _, name := range []string{"game-worker.service", "game-worker-alive.service", "game-worker-alive.timer"} {
		unit := strings.ReplaceAll(testbed.Read(t, "examples/systemd/"+name), "/usr/bin/jobwatch", testbed.Binary(t, testbed.CLIPackage))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(unit), 0o644))
		assert.NotRegexp(t, `(?m)^DynamicUser`, unit, "dbus-daemon refuses a user that it cannot look up")
		verify = append(verify, filepath.Join(dir, name))
		if match := regexp.MustCompile(`(?m)^ExecStopPost=-(.*)`).FindStringSubmatch(unit); match != nil {
			stopPost = strings.ReplaceAll(match[1], "$$", "$")
		}
	}
	complaints, err := exec.Command(analyze, verify...).CombinedOutput()
	require.NoError(t, err, "%s", complaints)
	assert.NotContains(t, string(complaints), "game-worker")

	stop := func(env ...string) error {
		return command(append(env, "JOBWATCH_URL="+s.base+"/game-worker"), "sh", "-c", stopPost).Run()
	}
	require.NoError(t, stop("SERVICE_RESULT=success", "EXIT_CODE=killed", "EXIT_STATUS=TERM"))
	require.Error(t, stop("SERVICE_RESULT=oom-kill", "EXIT_CODE=killed", "EXIT_STATUS=KILL"))
	assert.Equal(t, "ended with oom-kill (killed KILL)", s.waitFor("game-worker", alert.TypeFailed, alert.Firing).LatestError)
}
