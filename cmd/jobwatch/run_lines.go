package main

import (
	"bytes"
	"cmp"
	"io"
	"sync"
	"time"
)

const (
	// lineWait is how long the start of a line waits for its end. A prompt has none.
	lineWait = 100 * time.Millisecond
	// maxLine is how much of a line may wait.
	maxLine = 64 << 10
)

// lineWriter passes on whole lines, so that another writer to the same place does not cut into one.
// It goes on after an error, and returns the first from then on.
type lineWriter struct {
	to io.Writer

	mu      sync.Mutex
	waiting []byte
	timer   *time.Timer
	err     error
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = append(w.waiting, p...)
	whole := bytes.LastIndexByte(w.waiting, '\n') + 1
	if len(w.waiting)-whole > maxLine {
		whole = len(w.waiting)
	}
	w.passOn(whole)
	if len(w.waiting) > 0 && w.timer == nil {
		w.timer = time.AfterFunc(lineWait, func() { _ = w.flush() }) // The next call returns the error.
	}
	return len(p), w.err
}

func (w *lineWriter) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.passOn(len(w.waiting))
	return w.err
}

func (w *lineWriter) passOn(n int) {
	if n == 0 {
		return
	}
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	_, err := w.to.Write(w.waiting[:n])
	w.waiting, w.err = append(w.waiting[:0], w.waiting[n:]...), cmp.Or(w.err, err)
}
