package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	progressPeriod = 250 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// progress keeps one line of a terminal up to date, from when the work has taken a noticeable time.
type progress struct {
	out io.Writer

	step        string
	done, total int64
	due         time.Time
	shown       bool
}

func newProgress(out io.Writer) *progress {
	if !isTerminal(out) {
		out = io.Discard
	}
	return &progress{out: out, due: time.Now().Add(progressPeriod)}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// begin starts a step. With a total of zero, it counts bytes of a stream of unknown length.
func (p *progress) begin(step string, total int64) { p.step, p.done, p.total = step, 0, total }

func (p *progress) advance(amount int64) {
	p.done += amount
	if time.Now().Before(p.due) {
		return
	}
	figure := fmt.Sprintf("%d MiB", p.done>>20)
	if p.total > 0 {
		figure = fmt.Sprintf("%3d%%", 100*p.done/p.total)
	}
	// The line is cut short, since one that wraps cannot be erased.
	fmt.Fprintf(p.out, "%s%s %.60s", eraseLine, figure, printable(p.step))
	p.due, p.shown = time.Now().Add(progressPeriod), true
}

// Write counts bytes.
func (p *progress) Write(data []byte) (int, error) {
	p.advance(int64(len(data)))
	return len(data), nil
}

func (p *progress) erase() {
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
		p.shown = false
	}
}
