package protocol

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

// A parsed JSON value takes some 100 bytes, however short its text. So their number is limited, and so is
// the number of items that are parsed at once.
const (
	maxValues  = 100_000
	maxParsers = 4
	// smallItem is the largest item after which a parser keeps its buffers.
	smallItem = 64 << 10
)

var parsers = func() chan *fastjson.Parser {
	idle := make(chan *fastjson.Parser, maxParsers)
	for range maxParsers {
		idle <- new(fastjson.Parser)
	}
	return idle
}()

// parse calls read with a JSON object, which read must not retain. Its errors never quote the data.
func parse(what string, data []byte, read func(*fastjson.Value) error) error {
	if len(data) > maxValues && bytes.Count(data, []byte(","))+bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxValues {
		return fmt.Errorf("%s is %w: the limit is %d commas and opening brackets", what, ErrTooLarge, maxValues)
	}
	parser := <-parsers
	defer func() {
		if len(data) > smallItem {
			*parser = fastjson.Parser{}
		}
		parsers <- parser
	}()
	value, err := parser.ParseBytes(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil || value.Type() != fastjson.TypeObject {
		return fmt.Errorf("%s is not a JSON object of at most %d levels", what, fastjson.MaxDepth)
	}
	return read(value)
}

// text returns the string, number or boolean at a path, or "".
func text(v *fastjson.Value, path ...string) string {
	v = v.Get(path...)
	if v == nil {
		return ""
	}
	switch v.Type() {
	case fastjson.TypeString:
		return validText(v.GetStringBytes())
	case fastjson.TypeNumber, fastjson.TypeTrue, fastjson.TypeFalse:
		return v.String()
	}
	return ""
}

func validText(data []byte) string { return charset.Mend(string(data)) }

// number returns the number at a path, also if it is quoted. Anything but a number from 0 to limit gives 0.
func number(v *fastjson.Value, limit float64, path ...string) float64 {
	n, err := strconv.ParseFloat(text(v, path...), 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > limit {
		return 0
	}
	return n
}

// values reads a list that is bare or, as the protocol now has it, under "values".
func values(v *fastjson.Value) []*fastjson.Value {
	if v.Exists("values") {
		return v.GetArray("values")
	}
	return v.GetArray()
}

// lastSecond is in the year 2200, and so within what a record's timestamp can hold.
const lastSecond = 7_258_118_400

// instant reads seconds since 1970, or RFC 3339 whose zone is UTC if it has none. It gives the zero time for others.
func instant(v *fastjson.Value, key string) time.Time {
	if seconds := number(v, lastSecond, key); seconds > 0 {
		return time.UnixMicro(int64(math.Round(seconds * 1e6)))
	}
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05"} {
		at, err := time.Parse(layout, text(v, key))
		if err == nil && at.Unix() > 0 && at.Unix() <= lastSecond {
			return at
		}
	}
	return time.Time{}
}

// hexID returns an id of that many bytes as bare, lower-case hex digits. One that is malformed or all zeros gives "".
func hexID(id string, size int) string {
	raw, err := hex.DecodeString(strings.ReplaceAll(id, "-", ""))
	if err != nil || len(raw) != size || len(bytes.Trim(raw, "\x00")) == 0 {
		return ""
	}
	return hex.EncodeToString(raw)
}
