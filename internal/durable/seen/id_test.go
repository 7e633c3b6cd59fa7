package seen

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func newRecord(change func(record.Record)) record.Record {
	r := record.New()
	r.Log.SetTimestamp(1)
	r.Log.Body().SetStr("timed out")
	change(r)
	return r
}

func idOf(change func(record.Record)) ID { return new(Identifier).ID(newRecord(change)) }

func unchanged(record.Record) {}

func TestAnEventIDOutweighsTheContent(t *testing.T) {
	assert.Equal(t, IDOf("42"), idOf(func(r record.Record) { r.Log.Attributes().PutStr(record.UID, "42") }))
	assert.Equal(t, IDOf("42"), idOf(func(r record.Record) { r.Log.Attributes().PutInt(record.UID, 42) }))
}

func TestIdenticalRecordsDifferByPositionAndRepeatWithTheirBatch(t *testing.T) {
	var first, again Identifier
	one, two := first.ID(newRecord(unchanged)), first.ID(newRecord(unchanged))
	assert.NotEqual(t, one, two)
	assert.Equal(t, []ID{one, two}, []ID{again.ID(newRecord(unchanged)), again.ID(newRecord(unchanged))})
}

func TestEveryPartOfTheContentMatters(t *testing.T) {
	ids := map[ID]string{idOf(unchanged): "nothing"}
	for name, change := range map[string]func(record.Record){
		"time":      func(r record.Record) { r.Log.SetTimestamp(2) },
		"observed":  func(r record.Record) { r.Log.SetObservedTimestamp(1) },
		"severity":  func(r record.Record) { r.Log.SetSeverityNumber(plog.SeverityNumberError) },
		"body":      func(r record.Record) { r.Log.Body().SetStr("refused") },
		"trace":     func(r record.Record) { r.Log.SetTraceID(pcommon.TraceID{1}) },
		"text":      func(r record.Record) { r.Log.Attributes().PutStr("shard", "1") },
		"number":    func(r record.Record) { r.Log.Attributes().PutInt("shard", 1) },
		"nested":    func(r record.Record) { r.Log.Attributes().PutEmptyMap("shard").PutBool("up", true) },
		"resource":  func(r record.Record) { r.Resource.PutStr("shard", "1") },
		"empty uid": func(r record.Record) { r.Log.Attributes().PutStr(record.UID, "") },
	} {
		id := idOf(change)
		assert.NotContains(t, ids, id, name)
		ids[id] = name
	}
}

func TestTheOrderOfAttributesDoesNotMatter(t *testing.T) {
	inOrder := func(keys ...string) ID {
		return idOf(func(r record.Record) {
			for _, key := range keys {
				r.Log.Attributes().PutStr(key, key)
			}
		})
	}
	assert.Equal(t, inOrder("a", "b"), inOrder("b", "a"))
}
