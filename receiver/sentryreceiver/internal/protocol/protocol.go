// Package protocol turns what Sentry's SDKs and crash reporters send into log records.
//
// It picks out the fields that a record needs, so breadcrumbs, requests, local variables and the memory in
// a minidump go no further. SDKs disagree on most fields' shapes, and one of an unknown shape is passed over.
package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
)

// The limits on one request, once it is decompressed.
const (
	// MaxItem is the bytes of an event, a check-in or a batch of logs, and those read of a minidump.
	MaxItem = 2 << 20
	// MaxKept is the bytes of all such items together. Other items are not held in memory.
	MaxKept = 8 << 20
	// MaxItems counts items of any type, and MaxRecords the records that they make.
	MaxItems   = 1000
	MaxRecords = 2000
)

// recordBytes is about what a record takes in memory beside its text.
const recordBytes = 1 << 10

// ErrTooLarge is wrapped by the error about a request that is past a limit.
var ErrTooLarge = errors.New("too large")

// A Kind is the type of item that a record comes from.
type Kind string

// The kinds of record.
const (
	Event   Kind = "event"
	CheckIn Kind = "check_in"
	Log     Kind = "log"
)

// A Report is an event, a check-in or a log, as a record.
type Report struct {
	Kind   Kind
	Record plog.LogRecord
	// Fault is the same for repeats of one error, or of one job's status. It is 0 below the level error.
	Fault uint64
	// Bytes is about how much memory it takes.
	Bytes int
}

// A Request reads one request's body. After an error it still has what could be read, since an SDK will
// not send that again.
type Request struct {
	Project Project
	Arrival time.Time
	// Reserve is asked before each part of the body is held in memory, and may refuse it.
	Reserve func(bytes int) error

	// EventID is what the answer names.
	EventID string
	Reports []Report
	// Dropped has the type of each item that makes no record.
	Dropped []string
	// Discarded is how many errors and check-ins the SDK says that it has failed to send.
	Discarded int64

	kept int
	// skew is what the sender's clock is behind.
	skew time.Duration
	// traceID is the envelope's own.
	traceID string
	// A crash is several items: an event, and a minidump that says where it happened.
	event *event
	crash *exception
}

// Project is what a project's configuration adds to its records.
type Project struct {
	ID, Game, Service string
	// Environment is the one whose monitors keep their plain names.
	Environment string
	NoCheckIns  bool
}

// keep reads an item into memory.
func (q *Request) keep(what string, from io.Reader) ([]byte, error) {
	data, err := q.keepHead(from, MaxItem+1)
	if len(data) > MaxItem {
		return nil, fmt.Errorf("%s is %w: the limit is %d bytes", what, ErrTooLarge, MaxItem)
	}
	return data, err
}

// keepHead reads up to limit bytes. It reserves them as they come, so that a declared length costs nothing.
func (q *Request) keepHead(from io.Reader, limit int64) ([]byte, error) {
	var head bytes.Buffer
	head.Grow(4 << 10)
	_, err := head.ReadFrom(metered{io.LimitReader(from, limit), q})
	return head.Bytes(), err
}

type metered struct {
	io.Reader
	request *Request
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.request.kept += n
	if m.request.kept > MaxKept {
		return n, fmt.Errorf("the events, check-ins and logs of the request are %w: the limit is %d bytes", ErrTooLarge, MaxKept)
	}
	if refusal := m.request.Reserve(n); refusal != nil {
		return n, refusal
	}
	return n, err
}

func (q *Request) add(report Report) error {
	if len(q.Reports) >= MaxRecords {
		return fmt.Errorf("the request is %w: the limit is %d records", ErrTooLarge, MaxRecords)
	}
	report.Bytes += recordBytes
	q.Reports = append(q.Reports, report)
	return q.Reserve(report.Bytes)
}

// finishEvent makes a record of the event and the crash that have been read, if there are any.
func (q *Request) finishEvent() error {
	e, crash := q.event, q.crash
	q.event, q.crash = nil, nil
	if e == nil && crash == nil {
		return nil
	}
	if e == nil {
		e = &event{}
	}
	if crash != nil {
		e.addCrash(*crash)
	}
	return q.add(q.reportOf(e))
}
