package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// The exit statuses that timeout(1) and shells use.
const (
	statusTimedOut      = 124
	statusOutputLost    = 125
	statusNotExecutable = 126
	statusNotFound      = 127
	statusSignalBase    = 128
)

// shutdownWait limits each wait that follows the job, once someone has asked jobwatch to stop.
const shutdownWait = 5 * time.Second

type jobLimits struct{ timeout, killAfter time.Duration }

// job is a command that runs as it would without jobwatch around it.
type job struct {
	args   []string
	limits jobLimits
	output outputMode

	signals     chan os.Signal
	interrupted bool
}

// outcome is how a job ended. The class is empty if the job chose its own exit status.
type outcome struct {
	status        int
	class, output string
}

// newJob catches signals from now on, so that none ends jobwatch before it has reported.
func newJob(args []string, limits jobLimits, output outputMode) *job {
	j := &job{args: args, limits: limits, output: output, signals: make(chan os.Signal, 16)}
	for _, s := range caughtSignals {
		if !signal.Ignored(s) { // What nohup ignores, the job inherits as ignored.
			signal.Notify(j.signals, s)
		}
	}
	return j
}

func (j *job) releaseSignals() { signal.Stop(j.signals) }

func (j *job) run(env []string) outcome {
	out := newJobOutput(j.output)
	cmd, err := j.start(j.args, env, out)
	if errors.Is(err, syscall.ENOEXEC) { // cron's shell runs a script that has no #! line.
		cmd, err = j.start(append([]string{"/bin/sh", cmd.Path}, j.args[1:]...), env, out)
	}
	var end outcome
	if err == nil {
		end = j.wait(cmd)
	} else {
		warn("cannot start the command", err)
		end = outcome{statusNotExecutable, "CannotStart", err.Error()}
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			end.status = statusNotFound
		}
	}
	j.await(out.close())
	// The command wrote to a pipe, so it cannot know that its results never reached the disk.
	if err := out.stdoutError(); err != nil && end.status == 0 {
		end = outcome{statusOutputLost, "OutputLost", err.Error()}
	}
	end.output = strings.TrimSpace(out.end() + "\n" + end.output)
	return end
}

func (j *job) start(args, env []string, out *jobOutput) (*exec.Cmd, error) {
	cmd := exec.Command(args[0], args[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) { // A shell honours "." in PATH.
		cmd.Err = nil
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, out.stdout, out.stderr
	cmd.Env = append(os.Environ(), env...)
	isolate(cmd)
	return cmd, cmd.Start()
}

// wait forwards signals and enforces the timeout until the command ends.
func (j *job) wait(cmd *exec.Cmd) outcome {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	var timeout, kill <-chan time.Time
	if j.limits.timeout > 0 {
		timeout = time.After(j.limits.timeout)
	}
	for {
		select {
		case s := <-j.signals:
			j.interrupted = j.interrupted || asksToStop(s)
			forward(cmd, s)
		case <-timeout:
			forward(cmd, syscall.SIGTERM)
			kill = time.After(j.limits.killAfter)
		case <-kill:
			forward(cmd, os.Kill)
		case <-exited:
			if kill == nil {
				return outcomeOf(cmd.ProcessState)
			}
			forward(cmd, os.Kill) // Its children must not still be running at the next scheduled run.
			return outcome{statusTimedOut, "Timeout", fmt.Sprintf("timed out after %v", j.limits.timeout)}
		}
	}
}

func outcomeOf(state *os.ProcessState) outcome {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return outcome{statusSignalBase + int(status.Signal()), "Signal", state.String()}
	}
	return outcome{status: state.ExitCode()}
}

// await returns when done is closed, or soon after jobwatch has been asked to stop.
func (j *job) await(done <-chan struct{}) {
	for !j.interrupted {
		select {
		case s := <-j.signals:
			j.interrupted = asksToStop(s)
		case <-done:
			return
		}
	}
	select {
	case <-time.After(shutdownWait):
	case <-done:
	}
}

func asksToStop(s os.Signal) bool { return s == os.Interrupt || s == syscall.SIGTERM }
