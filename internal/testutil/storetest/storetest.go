// Package storetest gives tests a host with storage that can fail, crash and be inspected. It does no
// I/O, so it works in a synctest bubble.
package storetest

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// ID is the id under which a [Host] lists its storage.
var ID = component.MustNewID("test_storage")

// Host is a collector host whose only storage extension is itself. Batches are atomic.
type Host struct {
	component.StartFunc
	component.ShutdownFunc

	// Extensions is what components see. A test may add to it before it starts them.
	Extensions map[component.ID]component.Component

	mu          sync.Mutex
	data        map[string][]byte
	failure     error
	fault       fault
	writes      int
	reads       int
	readFailure error
	status      *componentstatus.Event
}

// NewHost returns a host with empty storage.
func NewHost() *Host {
	h := &Host{data: map[string][]byte{}, status: componentstatus.NewEvent(componentstatus.StatusOK)}
	h.Extensions = map[component.ID]component.Component{ID: h}
	return h
}

// Crash returns the host that a restart would find if the process were killed now. Components on
// the old host can be shut down without touching it.
func (h *Host) Crash() *Host {
	after := NewHost()
	after.data = h.Contents()
	return after
}

// Fail makes every batch return err, until it is called with nil.
func (h *Host) Fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failure = err
}

// FailReads makes every batch that only reads return err, until it is called with nil.
func (h *Host) FailReads(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readFailure = err
}

// FailWrite makes the nth batch that writes return err. If applied, it is stored all the same, as
// when a database's answer is lost.
func (h *Host) FailWrite(n int, applied bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = fault{write: n, applied: applied, err: err}
}

// FailAfter lets n more batches write, and makes every later one return err, as a kill then would.
func (h *Host) FailAfter(n int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = fault{write: h.writes + n + 1, err: err, lasts: true}
}

type fault struct {
	write   int
	applied bool
	err     error
	lasts   bool
}

// Contents returns all that is stored, each key prefixed with its component's kind and id.
func (h *Host) Contents() map[string][]byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.data)
}

// Holds reports whether any stored key or value contains text.
func (h *Host) Holds(text string) bool {
	for key, value := range h.Contents() {
		if bytes.Contains(append([]byte(key), value...), []byte(text)) {
			return true
		}
	}
	return false
}

// Writes returns how many batches have changed the storage.
func (h *Host) Writes() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.writes
}

// Reads returns how many batches have only read.
func (h *Host) Reads() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reads
}

// Status returns the status that a component last reported.
func (h *Host) Status() *componentstatus.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.status
}

// Report implements [componentstatus.Reporter].
func (h *Host) Report(event *componentstatus.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = event
}

// GetExtensions implements [component.Host].
func (h *Host) GetExtensions() map[component.ID]component.Component { return h.Extensions }

// GetClient implements [storage.Extension].
func (h *Host) GetClient(_ context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	return client{host: h, prefix: kind.String() + "/" + id.String() + "/" + name + "/"}, nil
}

type client struct {
	host   *Host
	prefix string
}

func (c client) Get(ctx context.Context, key string) ([]byte, error) {
	op := storage.GetOperation(key)
	err := c.Batch(ctx, op)
	return op.Value, err
}

func (c client) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

func (c client) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

func (c client) Batch(_ context.Context, ops ...*storage.Operation) error {
	h := c.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failure != nil {
		return h.failure
	}
	var err error
	if slices.ContainsFunc(ops, func(op *storage.Operation) bool { return op.Type != storage.Get }) {
		h.writes++
		if h.writes == h.fault.write || h.fault.lasts && h.writes > h.fault.write {
			err = h.fault.err
			if !h.fault.applied {
				return err
			}
		}
	} else {
		h.reads++
		if h.readFailure != nil {
			return h.readFailure
		}
	}
	for _, op := range ops {
		switch key := c.prefix + op.Key; op.Type {
		case storage.Get:
			op.Value = bytes.Clone(h.data[key])
		case storage.Set:
			h.data[key] = bytes.Clone(op.Value)
		case storage.Delete:
			delete(h.data, key)
		}
	}
	return err
}

func (client) Close(context.Context) error { return nil }
