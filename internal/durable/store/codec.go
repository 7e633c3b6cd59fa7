package store

import (
	"math"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// Values are stored as CBOR. Like JSON it names fields (by their `cbor` or `json` tag), so a field
// can be added without a migration. Unlike JSON it keeps any bytes in a string as they are.
var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxNestedLevels:  math.MaxUint16,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode())
)

// Marshal encodes a value as tables do, for use in a blob.
func Marshal(value any) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal reverses [Marshal].
func Unmarshal(data []byte, value any) error { return exceptOddTime(decoding.Unmarshal(data, value)) }

// exceptOddTime passes over a time whose year RFC 3339 cannot hold, which the library writes but does
// not read. It has decoded the rest, and left that time zero. The error has no type of its own.
func exceptOddTime(err error) error {
	if err != nil && strings.Contains(err.Error(), " for time.Time: parsing time ") {
		return nil
	}
	return err
}

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}
