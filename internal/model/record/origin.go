package record

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// collectorPrefix sets the collector's own attributes apart. As plain service.name, service.version
// and host.name they would be read as those of the game server that a record is about.
const collectorPrefix = "jobwatch."

// instanceID is the attribute that a collector draws for itself at each start.
const instanceID = "service.instance.id"

// Origin says which component of which collector makes records. The zero value says nothing.
type Origin struct {
	// Scope and Version name the component's code.
	Scope, Version string
	// Collector has the attributes of the collector's own resource.
	Collector map[string]any
}

// NewBatch returns an empty batch with the origin's resource and scope, and the means to fill it.
func (o Origin) NewBatch() (plog.Logs, Appender) {
	logs, records := NewBatch()
	resource := logs.ResourceLogs().At(0)
	for key, value := range o.Collector {
		_ = resource.Resource().Attributes().PutEmpty(collectorPrefix + key).FromRaw(value) // It came from AsRaw.
	}
	scope := resource.ScopeLogs().At(0).Scope()
	scope.SetName(o.Scope)
	scope.SetVersion(o.Version)
	return logs, Appender{records, pcommon.NewTimestampFromTime(time.Now())}
}

// SameProcess reports whether a component of the origin's own running collector made the record.
func (o Origin) SameProcess(r Record) bool {
	id, _ := o.Collector[instanceID].(string)
	return id != "" && r.Text(collectorPrefix+instanceID) == id
}

// An Appender adds records to a batch.
type Appender struct {
	Records  plog.LogRecordSlice
	observed pcommon.Timestamp
}

// Append adds a record that is empty but for its observed time, which is when the batch was begun.
func (a Appender) Append() plog.LogRecord {
	log := a.Records.AppendEmpty()
	log.SetObservedTimestamp(a.observed)
	return log
}
