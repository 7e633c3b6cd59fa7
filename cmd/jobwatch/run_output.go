package main

import (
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

	// tail is the end of both outputs, and errorTail that of standard error where it can be told apart.
	tail, errorTail checkin.Tail

	pipes   [][2]*os.File
	copying sync.WaitGroup
	// lost holds the error, if standard output could not be written.
	lost chan error
}

// outputMode says what becomes of a job's output.
type outputMode struct {
	capture bool
	// outlives lets a process that the job leaves behind go on writing. Otherwise it gets SIGPIPE.
	outlives bool
}

func newJobOutput(mode outputMode) *jobOutput {
	o := &jobOutput{mode: mode, stdout: os.Stdout, stderr: os.Stderr, lost: make(chan error, 1)}
	if !mode.capture {
		return o
	}
	o.stdout = o.pipeTo(os.Stdout, &o.tail)
	// After 2>&1, only a single pipe keeps the two in order.
	o.stderr = o.stdout
	if !sameFile(os.Stdout, os.Stderr) || isNull(os.Stderr) {
		o.stderr = o.pipeTo(os.Stderr, io.MultiWriter(&o.tail, &o.errorTail))
	}
	return o
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func isNull(file *os.File) bool {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return false
	}
	defer null.Close()
	return sameFile(file, null)
}

func (o *jobOutput) pipeTo(destination *os.File, kept io.Writer) *os.File {
	reader, writer, err := os.Pipe()
	if err != nil {
		warn("the output is not reported", err)
		return destination
	}
	o.pipes = append(o.pipes, [2]*os.File{reader, writer})
	o.copying.Go(func() {
		defer reader.Close() // If jobwatch's own output is a broken pipe, this passes that on to the job.
		o.copy(destination, reader, kept)
	})
	return writer
}

func (o *jobOutput) copy(destination, pipe *os.File, kept io.Writer) {
	both := io.MultiWriter(kept, destination)
	_, err := io.Copy(both, pipe)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// One more read takes all that the job itself wrote.
		_ = pipe.SetReadDeadline(time.Now().Add(outputGrace / 10))
		rest := make([]byte, maxPipe)
		n, _ := pipe.Read(rest)
		_, err = both.Write(rest[:n])
		if err == nil && o.mode.outlives {
			err = handOver(destination, pipe)
		}
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return
	}
	warn("the output is lost", err)
	if destination == os.Stdout {
		o.lost <- err
	}
	_, _ = io.Copy(kept, pipe) // Keep reading: without jobwatch, a full disk would not have blocked or killed the job.
}

// handOver leaves the pipe to a process that copies it for as long as anyone writes to it.
func handOver(destination, pipe *os.File) error {
	cat := exec.Command("cat")
	cat.Stdin, cat.Stdout = pipe, destination
	return cat.Start()
}

// close returns a channel that is closed once all the output is passed on. Call it when the job has ended.
func (o *jobOutput) close() <-chan struct{} {
	for _, pipe := range o.pipes {
		_ = pipe[1].Close()
		_ = pipe[0].SetReadDeadline(time.Now().Add(outputGrace)) // It may be closed already.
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
