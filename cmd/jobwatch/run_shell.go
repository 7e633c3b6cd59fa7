package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/shell"
)

// shellLine is a job that is given as a line of shell.
type shellLine struct {
	text, shell string
	pipefail    bool
}

func (l shellLine) check(args []string) error {
	switch {
	case l.text == "" && len(args) == 0:
		return errors.New("give the command to run: jobwatch run --url PING_URL -- CMD, or -c 'LINE'")
	case l.text != "" && len(args) > 0:
		return errors.New("-c takes the whole line as one argument, so put it in quotes")
	case l.text == "" && l.pipefail:
		return errors.New("--pipefail needs the pipeline as a line: -c 'pg_dump | gzip'")
	}
	return nil
}

// prepare returns the arguments that run the line, and the probe of its pipes. Without --pipefail,
// that finds nothing.
func (l shellLine) prepare(n notes) (args []string, probe shell.Probe) {
	if l.pipefail {
		line, err := l.parse()
		if err = cmp.Or(err, n.err); err == nil {
			probe = shell.NewProbe(line, n.dir)
		} else {
			warn("only the last stage of a pipe is watched", err)
		}
	}
	return []string{l.shell, "-c", cmp.Or(probe.Text, l.text)}, probe
}

func (l shellLine) parse() (shell.Line, error) {
	if !shell.IsPOSIX(l.shell) {
		return shell.Line{}, fmt.Errorf("%s does not have the syntax of sh", l.shell)
	}
	// /bin/sh is dash on some systems, and bash on others. If it is missing, starting it says so.
	program, _ := exec.LookPath(l.shell)
	program, _ = filepath.EvalSymlinks(program)
	return shell.Parse(l.text, shell.IsExtended(l.shell) || shell.IsExtended(program))
}

// withFailedStage returns the outcome to report, which is a failure if a stage of a pipe failed.
func withFailedStage(end outcome, probe shell.Probe) outcome {
	program, status := probe.Failure()
	if status == 0 {
		return end
	}
	if end.status == 0 {
		end.status, end.class = status, "PipeFailed"
	}
	end.output = strings.TrimSpace(fmt.Sprintf("%s\n%s exited with %d in a pipe", end.output, program, status))
	return end
}
