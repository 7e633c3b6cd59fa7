package logtailreceiver

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

const (
	// A batch is full at this size, which is within the 4 MiB that a gRPC server takes.
	maxBatchSize = 2 << 20
	// recordOverhead stands for a record's id and times in that size.
	recordOverhead = 64

	uidBytes = 24
	// The ids of this many records share one allocation.
	uidsPerBlock = 256
)

// A batch is records on their way to the next component.
type batch struct {
	logs        plog.Logs
	count, size int
	observed    pcommon.Timestamp
	// Records go to records for as long as they come from source.
	source  *source
	records plog.LogRecordSlice
}

// emitter gathers records into batches, and keeps each until the next component has answered for it.
type emitter struct {
	origin   record.Origin
	resource map[string]string
	next     consumer.Logs
	report   *receiverhelper.ObsReport
	health   *health.Reporter

	open    *batch
	refused []*batch
	uids    strings.Builder
}

func (e *emitter) add(from *source, r *logtext.Record) {
	if e.open == nil {
		e.open = &batch{logs: plog.NewLogs(), observed: pcommon.NewTimestampFromTime(time.Now())}
	}
	b := e.open
	if b.source != from {
		b.source, b.records = from, e.addResource(b, from.file.Path)
	}
	log := b.records.AppendEmpty()
	log.SetObservedTimestamp(b.observed)
	log.Attributes().EnsureCapacity(2 + len(r.Attributes))
	log.Attributes().PutStr(record.UID, e.uid(from.file.ID, r))
	r.CopyTo(log)
	b.count++
	b.size += recordOverhead + len(r.Message) + len(r.Stack) + len(r.Original)
	for _, a := range r.Attributes {
		b.size += len(a.Name) + len(a.Value)
	}
}

func (e *emitter) addResource(b *batch, path string) plog.LogRecordSlice {
	resource := b.logs.ResourceLogs().AppendEmpty()
	for key, value := range resourceOf(path, e.resource) {
		resource.Resource().Attributes().PutStr(key, value)
		b.size += len(key) + len(value)
	}
	scope := resource.ScopeLogs().AppendEmpty()
	scope.Scope().SetName(e.origin.Scope)
	scope.Scope().SetVersion(e.origin.Version)
	return scope.LogRecords()
}

// uid is the same whenever the record is read, however much of its trace had been written by then.
// Its first line is part of it in case that the file was overwritten and nothing showed it.
func (e *emitter) uid(fileID uint64, r *logtext.Record) string {
	firstLine, _, _ := strings.Cut(r.Message, "\n")
	var id [uidBytes]byte
	binary.BigEndian.PutUint64(id[0:], fileID)
	binary.BigEndian.PutUint64(id[8:], uint64(r.Start))
	binary.BigEndian.PutUint64(id[16:], xxhash.Sum64String(firstLine))
	var text [16]byte
	hex.Encode(text[:], binary.BigEndian.AppendUint64(id[:0], xxhash.Sum64(id[:])))

	if e.uids.Cap()-e.uids.Len() < len(text) {
		e.uids.Reset()
		e.uids.Grow(uidsPerBlock * len(text))
	}
	e.uids.Write(text[:])
	return e.uids.String()[e.uids.Len()-len(text):]
}

func (e *emitter) full() bool { return e.open != nil && e.open.size >= maxBatchSize }

// flush offers every batch, and reports whether none is left.
func (e *emitter) flush(ctx context.Context) bool {
	if e.open != nil {
		// Once offered, a batch may be shared or changed, so nothing more is added to it.
		e.refused, e.open = append(e.refused, e.open), nil
	}
	for len(e.refused) > 0 {
		if !e.offer(ctx, e.refused[0]) {
			return false
		}
		e.refused[0] = nil
		e.refused = e.refused[1:]
	}
	return true
}

// offer reports whether the batch is done with.
func (e *emitter) offer(ctx context.Context, b *batch) bool {
	reportCtx := e.report.StartLogsOp(ctx)
	err := e.next.ConsumeLogs(reportCtx, b.logs)
	e.report.EndLogsOp(reportCtx, "text", b.count, err)
	switch {
	case err != nil && ctx.Err() != nil:
		return false
	case consumererror.IsPermanent(err):
		// Offering it again would keep every later record of every file from anyone.
		e.health.Set("records", fmt.Errorf("the next component rejected %d for good, so they are dropped: %w", b.count, err))
		e.health.Set("next component of the files", nil)
		return true
	case err == nil:
		e.health.Set("records", nil)
	}
	e.health.Set("next component of the files", err)
	return err == nil
}
