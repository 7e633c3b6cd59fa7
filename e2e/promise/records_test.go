package promise

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

type pairs = map[string]any

// A record is a log record, as a game's server or job sends it.
type record struct {
	// at is its timestamp, if it has one.
	at         time.Time
	severity   plog.SeverityNumber
	event      string
	body       string
	attributes pairs
}

func serverLogs(text string) record {
	return record{at: time.Now(), severity: plog.SeverityNumberError, body: text, attributes: pairs{"game.name": "arena"}}
}

func jobLogs(job, text string) record { return serverLogs(text).with(pairs{"job.name": job}) }

func checkIn(job, status string) record {
	return record{at: time.Now(), severity: plog.SeverityNumberInfo, event: "job.checkin", attributes: pairs{"job.name": job, "job.status": status}}
}

func jobFails(job, output string) record {
	r := checkIn(job, "failure").with(pairs{"process.exit.code": 1})
	r.body = output
	return r
}

func (r record) with(attributes pairs) record {
	r.attributes = maps.Clone(r.attributes)
	maps.Copy(r.attributes, attributes)
	return r
}

func batchOf(t *testing.T, records ...record) plog.Logs {
	logs := plog.NewLogs()
	list := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, r := range records {
		log := list.AppendEmpty()
		if !r.at.IsZero() {
			log.SetTimestamp(pcommon.NewTimestampFromTime(r.at))
		}
		log.SetSeverityNumber(r.severity)
		log.SetEventName(r.event)
		log.Body().SetStr(r.body)
		require.NoError(t, log.Attributes().FromRaw(r.attributes))
	}
	return logs
}
