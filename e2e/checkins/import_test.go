package checkins

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// hostPrograms has the program of each entry in testdata/host.crontab.
var hostPrograms = strings.Fields(`backup.sh settle-matches payout pg_dump mysqldump rotate-logs refresh-shop prune-replays warm-cache
	send-report close-month sync-bans rebuild-ranks vacuum compact expire-sessions import-rows audit.sh list-errors notify export-stats
	grant-rewards daily-reset check-store dump-chat`)

// hostProgram records all that it is given, and fails on demand.
const hostProgram = `#!/bin/sh
name=${0##*/}
{ printf '[%s]' "$@" "$PWD" "$REGION" "$TOKEN" "$(umask)"; cat; } | sed "s|$HOME|~|g" >> "$HOME/$name.calls"
echo "$name has run"
[ -z "$FAIL" ] || { echo "$name is broken" >&2; exit 3; }
`

func importCrontab(t testing.TB, crontab string, args ...string) (printed, warnings string) {
	cmd := command(nil, testbed.Binary(t, testbed.CLIPackage), append([]string{"import", "crontab", "--cron", "cronie"}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(crontab), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, &stderr)
	return string(output), stderr.String()
}

var (
	cronSetting = regexp.MustCompile(`^(\w+) *= *"?(.*?)"?$`)
	// cronEntry has the command, and the input after a % without a backslash.
	cronEntry = regexp.MustCompile(`^\s*(?:@\w+|(?:[^#\s]+\s+){4}\S+)\s+((?:[^\\%]|\\.)*)%?(.*)$`)
)

// runAsCron runs each entry once in a new home. It returns each one's status and output, and the files that they left.
func runAsCron(t *testing.T, crontab string, fail bool) map[string]string {
	home := t.TempDir()
	bin := filepath.Join(home, "bin")
	require.NoError(t, os.Mkdir(bin, 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(home, "data"), 0o700))
	for _, name := range hostPrograms {
		require.NoError(t, os.Symlink("../program", filepath.Join(bin, name)))
	}
	writeProgram(t, filepath.Join(home, "program"), hostProgram)
	writeProgram(t, filepath.Join(bin, "prepare"), "#!/bin/sh\n")

	effects, entries := map[string]string{}, 0
	shell, env := "/bin/sh", []string{"HOME=" + home, "PATH=" + bin + ":/usr/bin:/bin"}
	if fail {
		env = append(env, "FAIL=1")
	}
	for line := range strings.SplitSeq(crontab, "\n") {
		if setting := cronSetting.FindStringSubmatch(line); setting != nil {
			env = append(env, setting[1]+"="+setting[2])
			if setting[1] == "SHELL" {
				shell = setting[2]
			}
		} else if entry := cronEntry.FindStringSubmatch(line); entry != nil {
			cmd := command(env, shell, "-c", strings.NewReplacer(`\\`, `\`, `\%`, "%").Replace(entry[1]))
			cmd.Dir, cmd.Stdin = home, strings.NewReader(strings.NewReplacer(`\%`, "%", "%", "\n").Replace(entry[2]))
			output, _ := cmd.CombinedOutput() // The status is compared.
			entries++
			lines := slices.Sorted(strings.Lines(string(output))) // The stages of a pipe write in any order.
			effects[fmt.Sprint("entry ", entries)] = fmt.Sprint(cmd.ProcessState, lines)
		}
	}
	require.Equal(t, len(hostPrograms), entries)
	require.NoError(t, fs.WalkDir(os.DirFS(home), ".", func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			content, err := os.ReadFile(filepath.Join(home, path))
			effects[path] = string(content)
			return err
		}
		return err
	}))
	return effects
}

// writeProgram writes from another process: a file that this one has open while it forks cannot be run.
func writeProgram(t *testing.T, path, text string) {
	cmd := command(nil, "install", "/dev/stdin", path)
	cmd.Stdin = strings.NewReader(text)
	require.NoError(t, cmd.Run())
}

func TestAnImportedCrontabDoesTheSameAndTellsEachFailureOnce(t *testing.T) {
	testbed.Program(t, "flock", "install util-linux")
	s := startSite(t)
	original := testbed.Read(t, "e2e/checkins/testdata/host.crontab")
	imported, warnings := importCrontab(t, original, "--url", s.base)
	require.Empty(t, warnings)
	again, warnings := importCrontab(t, imported, "--url", s.base)
	assert.Equal(t, imported, again+warnings)
	assert.Equal(t, 1, strings.Count(imported, pingKey), "only a variable has the key")

	before := runAsCron(t, original, false)
	for _, name := range hostPrograms {
		require.Contains(t, before, name+".calls")
	}
	assert.Equal(t, before, runAsCron(t, imported, false))
	assert.Empty(t, s.hook.Alerts())
	assert.Equal(t, runAsCron(t, original, true), runAsCron(t, imported, true))

	want := map[string]int{}
	for _, job := range regexp.MustCompile(`--job (\S+)`).FindAllStringSubmatch(imported, -1) {
		want[job[1]] = 1
		s.waitFor(job[1], alert.TypeFailed, alert.Firing)
	}
	got := map[string]int{}
	for _, a := range s.hook.Alerts() {
		got[a.Job]++
	}
	assert.Len(t, want, len(hostPrograms))
	assert.Equal(t, want, got)
	assert.NotContains(t, strings.Join(slices.Collect(maps.Keys(got)), " "), "hunter2")
}

func TestAnImportedJobThatNeverRunsIsMissed(t *testing.T) {
	timer := filepath.Join(t.TempDir(), "tick.timer")
	require.NoError(t, os.WriteFile(timer, []byte("[Timer]\nOnCalendar=*:*:*\nAccuracySec=1us\n"), 0o600))
	require.NoError(t, os.WriteFile(strings.TrimSuffix(timer, "timer")+"service", []byte("[Service]\nExecStart=/bin/true\n"), 0o600))
	timers, err := command(nil, testbed.Binary(t, testbed.CLIPackage), "import", "systemd", "--jobs", "--grace", "1s", timer).Output()
	require.NoError(t, err)
	entries, _ := importCrontab(t, testbed.Read(t, "e2e/checkins/testdata/host.crontab"), "--jobs")
	jobs := filepath.Join(t.TempDir(), "jobs.yaml")
	require.NoError(t, os.WriteFile(jobs, append(timers, entries...), 0o600))

	startSite(t, "--set=connectors::heartbeat::jobs_file="+jobs).waitFor("tick", alert.TypeMissedStart, alert.Firing)
}

// BenchmarkImport runs the built `jobwatch import crontab` on 10,000 entries, which are the 25 of
// testdata/host.crontab in 400 directories, and reports the CPU time of the process.
func BenchmarkImport(b *testing.B) {
	var crontab strings.Builder
	for i := range 400 {
		for line := range strings.SplitSeq(testbed.Read(b, "e2e/checkins/testdata/host.crontab"), "\n") {
			if at := cronEntry.FindStringSubmatchIndex(line); at != nil {
				line = fmt.Sprintf("%scd /srv/%d; %s", line[:at[2]], i, line[at[2]:])
			}
			crontab.WriteString(line + "\n")
		}
	}
	program := testbed.Binary(b, testbed.CLIPackage)
	for name, flag := range map[string]string{"crontab": "--url=http://localhost:8471/ping/" + pingKey, "jobs": "--jobs"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cmd := command(nil, program, "import", "crontab", flag)
				cmd.Stdin = strings.NewReader(crontab.String())
				output, err := cmd.Output()
				require.NoError(b, err)
				require.Equal(b, 10_000, strings.Count(string(output), " --job ")+strings.Count(string(output), "- name: "))
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			}
		})
	}
}
