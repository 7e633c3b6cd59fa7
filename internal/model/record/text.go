package record

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

// TextOf returns a value as text, and a map or a list as JSON. Bytes, as Kafka's raw encoding and
// Fluent's protocol send text, are read as text: base64 would hide a secret from redaction.
func TextOf(value pcommon.Value) string {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		return value.Str()
	case pcommon.ValueTypeBytes:
		return charset.UTF8(string(value.Bytes().AsRaw()))
	case pcommon.ValueTypeMap, pcommon.ValueTypeSlice:
		if !visitBytes(value, func(pcommon.Value) {}) {
			break
		}
		own := pcommon.NewValueEmpty()
		value.CopyTo(own)
		visitBytes(own, func(bytes pcommon.Value) { bytes.SetStr(TextOf(bytes)) })
		value = own
	default:
	}
	return value.AsString()
}

// visitBytes visits every value of bytes within a value, and reports whether there was one.
func visitBytes(value pcommon.Value, visit func(pcommon.Value)) (found bool) {
	switch value.Type() {
	case pcommon.ValueTypeBytes:
		visit(value)
		return true
	case pcommon.ValueTypeMap:
		for _, field := range value.Map().All() {
			found = visitBytes(field, visit) || found
		}
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			found = visitBytes(element, visit) || found
		}
	default:
	}
	return found
}
