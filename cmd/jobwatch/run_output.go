package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

const (
	// outputGrace is how long a process that the job left behind may keep its output open.
	outputGrace = time.Second
	// maxPipe is the most that a pipe can hold.
	maxPipe = 1 << 20
)

// jobOutput passes a job's output on and keeps its end. It does not use exec's WaitDelay, which
// drops what a slow reader has yet to take.
type jobOutput struct {
	mode outputMode
	// stdout and stderr are what the job writes to.
	stdout, stderr *os.File

	// tail is the end of both outputs, and errorTail that of standard error.
	tail, errorTail checkin.Tail

	streams []*stream
	// running is closed when the job has ended.
	running *os.File
	copying sync.WaitGroup
	// lost holds the error, if standard output could not be written.
	lost chan error
}

// A stream is one of a job's two outputs. It is a pipe, since /dev/stderr cannot be opened on a socket.
type stream struct {
	reader, writer, destination *os.File
	kept                        io.Writer
	// lines writes to both kept and destination.
	lines lineWriter
}

// outputMode says what becomes of a job's output.
type outputMode struct {
	capture bool
	// outlives lets a process that the job leaves behind go on writing. Otherwise it gets SIGPIPE.
	outlives bool
}

func newJobOutput(mode outputMode) *jobOutput {
	o := &jobOutput{mode: mode, stdout: os.Stdout, stderr: os.Stderr, lost: make(chan error, 2)}
	if !mode.capture {
		return o
	}
	if err := o.capture(); err != nil {
		warn("the output is not reported", err)
	}
	return o
}

func (o *jobOutput) capture() error {
	shared, errorsTo := sameFile(os.Stdout, os.Stderr), os.Stderr
	if shared {
		errorsTo = os.Stdout // Writes to one os.File take turns.
	}
	stdout, err1 := newStream(os.Stdout, &o.tail)
	stderr, err2 := newStream(errorsTo, io.MultiWriter(&o.tail, &o.errorTail))
	ended, running, err3 := os.Pipe()
	if err := cmp.Or(err1, err2, err3); err != nil {
		return err
	}
	o.stdout, o.stderr, o.streams, o.running = stdout.writer, stderr.writer, []*stream{stdout, stderr}, running
	copyWhileRunning := func() {}
	if shared { // Otherwise, a destination that blocks must not hold up the other.
		copyWhileRunning = watchArrivals(o.streams, ended).copyInOrder
	}
	o.copying.Go(func() {
		defer ended.Close()
		copyWhileRunning()
		for _, s := range o.streams {
			o.copying.Go(func() { o.copy(s) })
		}
	})
	return nil
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func newStream(destination *os.File, kept io.Writer) (*stream, error) {
	reader, writer, err := os.Pipe()
	return &stream{reader, writer, destination, kept, lineWriter{to: io.MultiWriter(kept, destination)}}, err
}

func (o *jobOutput) copy(s *stream) {
	defer s.reader.Close() // If jobwatch's own output is a broken pipe, this passes that on to the job.
	_, err := io.Copy(&s.lines, s.reader)
	isKeptOpen := errors.Is(err, os.ErrDeadlineExceeded)
	if isKeptOpen {
		// One more read takes all that the job itself wrote.
		_ = s.reader.SetReadDeadline(time.Now().Add(outputGrace / 10))
		rest := make([]byte, maxPipe)
		n, _ := s.reader.Read(rest)
		_, err = s.lines.Write(rest[:n])
	}
	err = cmp.Or(s.lines.flush(), err)
	if err == nil && isKeptOpen && o.mode.outlives {
		err = handOver(s.destination, s.reader)
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return
	}
	warn("the output is lost", err)
	if s.destination == os.Stdout {
		o.lost <- err
	}
	_, _ = io.Copy(s.kept, s.reader) // Keep reading: without jobwatch, a full disk would not have blocked or killed the job.
}

// handOver leaves the pipe to a process that copies it for as long as anyone writes to it.
func handOver(destination, pipe *os.File) error {
	cat := exec.Command("cat")
	cat.Stdin, cat.Stdout = pipe, destination
	return cat.Start()
}

// close returns a channel that is closed once all the output is passed on. Call it when the job has ended.
func (o *jobOutput) close() <-chan struct{} {
	_ = o.running.Close() // It is nil if nothing is captured.
	for _, s := range o.streams {
		_ = s.writer.Close()
		_ = s.reader.SetReadDeadline(time.Now().Add(outputGrace)) // It may be closed already.
	}
	passedOn := make(chan struct{})
	go func() {
		o.copying.Wait()
		close(passedOn)
	}()
	return passedOn
}

// end returns the end of the output, with the last line of standard error close to its end. That line
// usually names the cause, and an alert has room for little of what standard output adds after it.
func (o *jobOutput) end() string {
	const maxAfter = 200
	all, errorText := strings.TrimSpace(o.tail.String()), strings.TrimSpace(o.errorTail.String())
	lastError := errorText[strings.LastIndexByte(errorText, '\n')+1:]
	if strings.Contains(all[max(0, len(all)-len(lastError)-maxAfter):], lastError) {
		return all
	}
	return all + "\n" + lastError
}

func (o *jobOutput) stdoutError() error {
	select {
	case err := <-o.lost:
		return err
	default:
		return nil
	}
}
