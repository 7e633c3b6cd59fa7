package webhookexporter

import (
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// A batch is some logs, and the alerts that a redactor has made of them. It is never changed once made.
type batch struct {
	logs     plog.Logs
	redactor redact.Redactor
	entries  []entry
}

type entry struct {
	record  record.Record
	arrival outbox.Arrival
}

// lastBatch is shared by a factory's exporters. A pipeline gives the same logs to each in turn, and
// to redact them costs far more than to route them, so only the first exporter does.
type lastBatch = atomic.Pointer[batch]

func (e *webhookExporter) readBatch(logs plog.Logs) []entry {
	if last := e.last.Load(); last != nil && last.logs == logs && last.redactor.SharesPool(e.redactor) {
		return last.entries
	}
	read := &batch{logs: logs, redactor: e.redactor}
	var identifier seen.Identifier
	now := time.Now()
	for r := range record.All(logs) {
		if !checkin.Is(r) {
			read.entries = append(read.entries, entry{r, e.read(r, &identifier, now)})
		}
	}
	if logs.IsReadOnly() { // Other logs have one consumer, and may be changed and sent again.
		e.last.Store(read)
	}
	return read.entries
}
