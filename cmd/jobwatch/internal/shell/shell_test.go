package shell

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestAProbeFindsTheFailedStageAndChangesNothing(t *testing.T) {
	const none = " 0"
	for _, name := range []string{"dash", "bash"} {
		program := testbed.Program(t, name, "install it")
		run := func(text string) []any {
			cmd := exec.Command(program, "-c", text)
			cmd.Dir = t.TempDir()
			output, _ := cmd.CombinedOutput() // The status is compared.
			return []any{string(output), cmd.ProcessState.ExitCode()}
		}
		for text, want := range map[string]string{
			`echo a | cat`:                               none,
			`false|cat`:                                  "false 1",
			`echo a | nice ls missing | cat | wc -l`:     "ls 2",
			`false | cat && echo on || echo off`:         "false 1",
			`set -e; false | cat; echo on`:               "false 1",
			`true | false`:                               none,
			`exit 3 | (exit 4)`:                          "exit 3",
			`exec false | cat`:                           "false 1",
			`yes | head -1`:                              none,
			`{ trap 'echo bye' EXIT; exit 5; } | cat`:    "a group of commands 5",
			`( false | cat; echo ü ) | cat # it's | one`: "false 1",
			`>out X=1 sh ./no.sh 2>&- | cat; ls`:         "no.sh",
			`false; echo $? | cat`:                       none,
			`for i in 0 7; do (exit $i) | cat; done`:     "exit 7",
			"cat - missing <<E | wc -l\nbody\nE":         "cat 1",
			`! false | cat`:                              none,
			`if false | cat; then echo yes; fi`:          none,
			`echo "a | b" "$(false | cat)" 'c | d'`:      none,
		} {
			line, err := Parse(text, name == "bash")
			require.NoError(t, err)
			dir := filepath.Join(t.TempDir(), "it's here")
			require.NoError(t, os.Mkdir(dir, 0o700))
			probe := NewProbe(line, dir)
			assert.Equal(t, run(text), run(probe.Text), "%s: %s", name, probe.Text)
			failed, status := probe.Failure()
			assert.Regexp(t, "^"+want, fmt.Sprint(failed, " ", status), "%s: %s", name, text)
		}
	}
}

func TestAProgramIsNeverAnArgument(t *testing.T) {
	for text, want := range map[string]string{
		`"$HOME/bin/backup.sh" hunter2`:                          "backup.sh",
		`TOKEN=hunter2 nice -n 5 ionice -c3 /srv/sync`:           "sync",
		`flock -w 5 /run/lock timeout -s KILL 1h env A=b report`: "report",
		`sudo -u game /usr/bin/python3.11 -u /srv/rank.py`:       "rank.py",
		`php artisan schedule:run`:                               "artisan",
		`node --token hunter2 payout.js`:                         "payout.js",
		`sh -c 'login hunter2'`:                                  "sh",
		`flock /run/lock -c 'login hunter2'`:                     "flock",
		`sudo --prompt hunter2 ls`:                               "sudo",
		`sshpass -p hunter2 scp a b`:                             "sshpass",
	} {
		line, err := Parse(text, true)
		require.NoError(t, err)
		assert.Equal(t, want, line.Commands()[0].Program())
	}
}
