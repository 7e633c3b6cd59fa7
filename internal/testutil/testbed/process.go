package testbed

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shownLog is how much of the end of a process's output a failed test shows.
const shownLog = 8 << 10

// Process is a running program. It is killed when the test ends.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output output
	exited chan struct{}
}

// StartProcess starts cmd and captures its output. A data race that it reports fails the test.
func StartProcess(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	// WaitDelay keeps a child that inherited the output from holding up Wait.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.output, &p.output, time.Second
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		log := p.Log()
		if _, race, found := strings.Cut(log, "WARNING: DATA RACE"); found {
			t.Errorf("data race in %s:%s", cmd.Path, race[:min(len(race), shownLog)])
		} else if t.Failed() {
			t.Logf("%s wrote:\n%s", cmd.Path, log[max(0, len(log)-shownLog):])
		}
	})
	return p
}

// Log returns the standard output and error so far.
func (p *Process) Log() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.text.String()
}

// WaitForLog waits until the output has text, and fails at once if the process ends without it.
func (p *Process) WaitForLog(text string) {
	p.t.Helper()
	Eventually(p.t, "the log has "+text, func() bool { return p.Exited() || strings.Contains(p.Log(), text) })
	require.True(p.t, strings.Contains(p.Log(), text), "%s ended before its log had %s", p.cmd.Path, text)
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// Stop sends SIGTERM and expects a clean end.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	assert.Zero(p.t, p.Wait(), "exit status after SIGTERM")
}

// Wait waits for the end and returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.cmd.Path+" ends", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// CPU returns the user and system time used so far, in steps of 10 ms.
func (p *Process) CPU() time.Duration {
	p.t.Helper()
	stat, err := p.proc().Stat()
	require.NoError(p.t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// Memory returns the resident size now and at its peak, in MiB. It counts the mapped pages of the
// binary and of the store as well as the heap.
func (p *Process) Memory() (now, peak float64) {
	p.t.Helper()
	status, err := p.proc().NewStatus()
	require.NoError(p.t, err)
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20)
}

// WatchAnonymous returns a function that gives the peak of the anonymous memory so far, in MiB. Unlike
// mapped pages, the kernel cannot drop that to keep a container inside its limit. It is read every 5 ms.
func (p *Process) WatchAnonymous() (peak func() float64) {
	var highest atomic.Uint64
	proc := p.proc()
	go func() {
		for ; !p.Exited(); time.Sleep(5 * time.Millisecond) {
			status, _ := proc.NewStatus() // It may have just ended.
			highest.Store(max(highest.Load(), status.RssAnon))
		}
	}()
	return func() float64 { return float64(highest.Load()) / (1 << 20) }
}

func (p *Process) proc() procfs.Proc {
	proc, err := procfs.NewProc(p.PID())
	require.NoError(p.t, err, "measuring a process needs Linux")
	return proc
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}
