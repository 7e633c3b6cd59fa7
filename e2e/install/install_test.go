//go:build install && linux

package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const installTools = "run .ci/install/packaging.sh"

func TestInstallFromThePackages(t *testing.T) {
	source, dist, root := clone(t, t.TempDir()), t.TempDir(), t.TempDir()
	version := manifestVersion(t, source)
	run(t, source, "make", "package", "ARCHS="+runtime.GOARCH, "DIST="+dist)
	require.NoError(t, os.RemoveAll(source))
	deb := filepath.Join(dist, fmt.Sprintf("jobwatch_%s_%s.deb", version, runtime.GOARCH))
	run(t, root, testbed.Program(t, "dpkg-deb", "install dpkg"), "--extract", deb, ".")
	unit := filepath.Join(root, "usr/lib/systemd/system/jobwatch.service")

	t.Run("the unit's command does the main job, and its death is told", func(t *testing.T) {
		requireVersions(t, filepath.Join(root, "usr/bin"), version)
		runMainJob(t, unitCommand(t, unit, "ExecStart", root))
		s := newService(t)
		s.notifier = unitCommand(t, unit, "ExecStopPost", root)[0]
		s.mustNotify()
		assert.Equal(t, "monitor_died", s.hook.WaitForAlerts(1)[0].Type)
	})
	t.Run("systemd finds the unit sound and hardened", func(t *testing.T) {
		analyze := testbed.Program(t, "systemd-analyze", installTools)
		assert.Empty(t, run(t, root, analyze, "verify", "--root", root, "--recursive-errors=no", unit))
		run(t, root, analyze, "security", "--offline=true", "--threshold=20", unit) // An exposure of at most 2.0 out of 10.
	})
	t.Run("the deb guards secrets and keeps changed files", func(t *testing.T) {
		listing := run(t, root, "dpkg-deb", "--contents", deb)
		assert.Regexp(t, `-rw------- root/root .*/etc/jobwatch/environment`, listing)
		assert.Regexp(t, `-rw-r----- root/jobwatch .*/etc/jobwatch/config.yaml`, listing)
		assert.ElementsMatch(t, []string{"/etc/jobwatch/config.yaml", "/etc/jobwatch/environment"},
			strings.Fields(run(t, root, "dpkg-deb", "--info", deb, "conffiles")))
	})
	t.Run("the rpm has the deb's files", func(t *testing.T) {
		rpms, err := filepath.Glob(filepath.Join(dist, "jobwatch-"+version+"-1.*.rpm"))
		require.NoError(t, err)
		require.Len(t, rpms, 1)
		assert.ElementsMatch(t, strings.Fields(run(t, root, "find", ".", "-type", "f", "-printf", `/%P\n`)),
			strings.Fields(run(t, root, testbed.Program(t, "rpm", installTools), "--dbpath", t.TempDir(), "--query", "--list", "--package", rpms[0])))
	})
	t.Run("the tarball does the main job", func(t *testing.T) {
		name := "jobwatch_" + version + "_linux_" + runtime.GOARCH
		run(t, dist, "tar", "-xzf", name+".tar.gz")
		dir := filepath.Join(dist, name)
		requireVersions(t, dir, version)
		runMainJob(t, []string{filepath.Join(dir, "otelcol-jobwatch"), "--config", filepath.Join(dir, "config.yaml")})
	})
}

func TestInstallWithGoInstall(t *testing.T) {
	source, home := clone(t, t.TempDir()), t.TempDir()
	version := manifestVersion(t, source)
	// ocb's flags let all three ways share one compilation.
	run(t, source, "env", "GOBIN="+home, "CGO_ENABLED=0", "go", "install", "-trimpath", "./cmd/...")
	run(t, source, "cp", "packaging/config.yaml", home)
	require.NoError(t, os.RemoveAll(source))

	requireVersions(t, home, version)
	runMainJob(t, []string{filepath.Join(home, "otelcol-jobwatch"), "--config", filepath.Join(home, "config.yaml")})
}

func TestInstallInAnotherDistribution(t *testing.T) {
	studio := t.TempDir()
	require.NoError(t, os.CopyFS(studio, os.DirFS("testdata/studio")))
	source := clone(t, studio)
	require.NotEmpty(t, os.Getenv("OCB"), "run `make test-install`, which says how to run ocb")
	run(t, studio, "sh", "-c", os.Getenv("OCB")+" --config builder-config.yaml")
	require.NoError(t, os.RemoveAll(source))

	runMainJob(t, []string{filepath.Join(studio, "_build/otelcol-studio"), "--config", filepath.Join(studio, "config.yaml")},
		"JOBWATCH_DSN="+testbed.StartPostgres(t).NewDatabase())
}

// runMainJob expects seven failures to become one alert, and the collector to stop when asked.
func runMainJob(t *testing.T, command []string, env ...string) {
	t.Helper()
	api, hook := &sample.GameAPI{}, testbed.StartWebhook(t)
	for i := range 7 {
		api.Add(sample.Row{ID: fmt.Sprint(i), OccurredAt: time.Now(), Game: "arena-eu", Job: "match-settlement", ErrorClass: "DatabaseTimeout"})
	}
	cmd := exec.Command(command[0], append(command[1:], "--set=service.telemetry.metrics.level=none")...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.Concat(env, []string{
		"GAME_API=" + testbed.Serve(t, api), "ALERT_WEBHOOK=" + hook.URL, "JOBWATCH_PING_KEY=0123456789abcdef0123456789abcdef",
		"JOBWATCH_DATA=" + cmd.Dir, "JOBWATCH_OTLP=" + testbed.FreeAddress(t),
		"JOBWATCH_CHECKIN=" + testbed.FreeAddress(t), "JOBWATCH_CONSOLE=" + testbed.FreeAddress(t),
	})
	collector := testbed.StartProcess(t, cmd)
	collector.WaitForLog("Everything is ready")
	summary := hook.WaitFor("game_job_failure", alert.Firing).Summary
	assert.Equal(t, "match-settlement failed 7 times on arena-eu: DatabaseTimeout", summary)
	t.Logf("%s alerted: %s", command[0], summary)
	collector.Stop()
}

func requireVersions(t *testing.T, dir, version string) {
	t.Helper()
	for _, name := range []string{"otelcol-jobwatch", "jobwatch"} {
		require.Equal(t, name+" version "+version+"\n", run(t, dir, filepath.Join(dir, name), "--version"))
	}
}

// unitCommand returns a command of the unit, with its paths moved under root.
func unitCommand(t *testing.T, unit, key, root string) []string {
	return strings.Fields(strings.ReplaceAll(" "+find(t, unit, key+`=-?(.*)`), " /", " "+root+"/"))
}

func manifestVersion(t *testing.T, source string) string {
	return find(t, filepath.Join(source, "builder-config.yaml"), `  version: (.*)`)
}

// find returns the pattern's group in the first line of a file that it matches.
func find(t *testing.T, file, pattern string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^` + pattern + `$`).FindSubmatch(text)
	require.NotNil(t, match, "%s has no %s", file, pattern)
	return string(match[1])
}

func clone(t *testing.T, parent string) string {
	run(t, parent, testbed.Program(t, "git", installTools), "clone", "--quiet", "file://"+testbed.Path("."), "jobwatch")
	return filepath.Join(parent, "jobwatch")
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, output)
	return string(output)
}
