package seen

import (
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// ID is a hash of whatever identifies a record. Ids are stored, so how they are made is part of the
// stored format. With a million remembered, a new record is mistaken for a repeat once in 4e12.
type ID uint64

// IDOf returns the id of a text such as an event id or an idempotency key.
func IDOf(text string) ID { return ID(xxhash.Sum64String(text)) }

// Anonymous reports whether a record has neither an id nor a time, so that a repeat of it cannot be
// told from the same thing happening again.
func Anonymous(r record.Record) bool {
	if r.Log.Timestamp() != 0 || r.Log.ObservedTimestamp() != 0 {
		return false
	}
	uid, ok := r.Log.Attributes().Get(record.UID)
	return !ok || uid.AsString() == ""
}

// Identifier gives ids to the records of one batch. The zero value is ready.
type Identifier struct {
	occurrences map[uint64]uint64
	resource    pcommon.Map
	resourceSum uint64
}

// ID returns the id in the record's `log.record.uid`, or else [Identifier.ContentID].
func (n *Identifier) ID(r record.Record) ID {
	// A resource's uid would make repeats of all its records but one, so it is not consulted.
	if uid, ok := r.Log.Attributes().Get(record.UID); ok {
		if text := uid.AsString(); text != "" {
			return IDOf(text)
		}
	}
	return n.ContentID(r)
}

// ContentID derives an id from the record's content, both of its timestamps and its position among
// identical records, so that a batch sent again gets the same ids.
func (n *Identifier) ContentID(r record.Record) ID {
	if n.occurrences == nil {
		n.occurrences = map[uint64]uint64{}
	}
	if r.Resource != n.resource {
		n.resource, n.resourceSum = r.Resource, hashMap(r.Resource)
	}
	traceID, spanID := r.Log.TraceID(), r.Log.SpanID()
	sum := n.resourceSum
	for _, part := range [...]uint64{
		uint64(r.Log.Timestamp()), uint64(r.Log.ObservedTimestamp()),
		uint64(r.Log.SeverityNumber()), xxhash.Sum64String(r.Log.SeverityText()),
		xxhash.Sum64String(r.Log.EventName()), xxhash.Sum64(traceID[:]), xxhash.Sum64(spanID[:]),
		hashValue(r.Log.Body()), hashMap(r.Log.Attributes()),
	} {
		sum = mix(sum, part)
	}
	n.occurrences[sum]++
	return ID(mix(sum, n.occurrences[sum]))
}

// hashMap does not depend on the order of the keys, which a sender need not keep.
func hashMap(m pcommon.Map) (sum uint64) {
	for key, value := range m.All() {
		sum += mix(xxhash.Sum64String(key), hashValue(value))
	}
	return sum
}

func hashValue(v pcommon.Value) uint64 {
	var sum uint64
	switch v.Type() {
	case pcommon.ValueTypeInt:
		sum = uint64(v.Int())
	case pcommon.ValueTypeDouble:
		sum = math.Float64bits(v.Double())
	case pcommon.ValueTypeMap:
		sum = hashMap(v.Map())
	case pcommon.ValueTypeSlice:
		for _, element := range v.Slice().All() {
			sum = mix(sum, hashValue(element))
		}
	default:
		sum = xxhash.Sum64String(v.AsString())
	}
	return mix(uint64(v.Type()), sum)
}

// mix folds part into sum, so that every bit of either moves every bit of the result.
func mix(sum, part uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x := (bits.RotateLeft64((sum+1)*odd, 31) ^ part) * odd
	x = (x ^ x>>32) * odd
	return x ^ x>>29
}
