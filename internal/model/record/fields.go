package record

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/plumbing/duration"
)

// A Field ties an attribute to a variable, so that one list both writes and reads a kind of record.
type Field struct {
	Key string
	// Pointer is a *string, *bool, *int64, *time.Time, *time.Duration, *[]string or *map[string]string.
	Pointer any
}

// PutFields writes the fields that are not zero. Times and durations become text.
func PutFields(attributes pcommon.Map, fields []Field) {
	for _, field := range fields {
		switch p := field.Pointer.(type) {
		case *string:
			if *p != "" {
				attributes.PutStr(field.Key, *p)
			}
		case *bool:
			if *p {
				attributes.PutBool(field.Key, true)
			}
		case *int64:
			if *p != 0 {
				attributes.PutInt(field.Key, *p)
			}
		case *time.Time:
			if !p.IsZero() {
				attributes.PutStr(field.Key, p.UTC().Format(time.RFC3339Nano))
			}
		case *time.Duration:
			if *p != 0 {
				attributes.PutStr(field.Key, p.String())
			}
		case *[]string:
			if len(*p) > 0 {
				list := attributes.PutEmptySlice(field.Key)
				for _, text := range *p {
					list.AppendEmpty().SetStr(text)
				}
			}
		case *map[string]string:
			if len(*p) > 0 {
				entries := attributes.PutEmptyMap(field.Key)
				for _, key := range slices.Sorted(maps.Keys(*p)) {
					entries.PutStr(key, (*p)[key])
				}
			}
		default:
			panic(fmt.Sprintf("field %s has the unsupported type %T", field.Key, p))
		}
	}
}

// ReadFields fills every field that it can. The error names the attributes of the wrong form, but
// not their values, which are not redacted.
func (r Record) ReadFields(fields []Field) error {
	var errs []error
	for _, field := range fields {
		if value, ok := r.Value(field.Key); ok {
			if form, ok := field.read(value); !ok {
				errs = append(errs, fmt.Errorf("attribute %s must be %s", field.Key, form))
			}
		}
	}
	return errors.Join(errs...)
}

func (f Field) read(value pcommon.Value) (form string, ok bool) {
	text := TextOf(value)
	if text == "" {
		return "", true
	}
	var err error
	switch p := f.Pointer.(type) {
	case *string:
		*p = text
	case *bool:
		form = "true or false"
		*p, err = strconv.ParseBool(text)
	case *int64:
		form = "a whole number"
		*p, err = strconv.ParseInt(text, 10, 64)
	case *time.Time:
		form = "an RFC 3339 time between the years 1678 and 2261"
		*p, err = parseTime(text)
	case *time.Duration:
		form = "a duration such as 90s"
		*p, err = duration.Parse(text)
	case *[]string:
		if value.Type() != pcommon.ValueTypeSlice {
			return "a list", false
		}
		for _, element := range value.Slice().All() {
			*p = append(*p, TextOf(element))
		}
	case *map[string]string:
		if value.Type() != pcommon.ValueTypeMap {
			return "a map", false
		}
		*p = make(map[string]string, value.Map().Len())
		for key, entry := range value.Map().All() {
			(*p)[key] = TextOf(entry)
		}
	}
	return form, err == nil
}

// parseTime takes only what a record's timestamp can hold. Such a time can be stored and shown, also
// with any duration added.
func parseTime(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || at.IsZero() {
		return time.Time{}, err
	}
	if !time.Unix(0, at.UnixNano()).Equal(at) {
		return time.Time{}, strconv.ErrRange
	}
	// Go reads offsets, such as +24:00, that it will not write as JSON.
	return at.UTC(), nil
}
