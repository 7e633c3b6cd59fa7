package store

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// Values are stored as CBOR. Like JSON it names fields (by their `cbor` or `json` tag), so a field
// can be added without a migration. Unlike JSON it keeps any bytes in a string as they are.
var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode())
)

// Marshal encodes a value as tables do, for use in a blob.
func Marshal(value any) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal reverses [Marshal].
func Unmarshal(data []byte, value any) error { return decoding.Unmarshal(data, value) }

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}
