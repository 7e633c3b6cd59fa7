package matcher

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/xconfmap"
)

// Unmarshal implements [confmap.Unmarshaler]. A pattern is x, [x, y], or {not: …} with an optional `is`.
func (m *Matcher) Unmarshal(conf *confmap.Conf) error {
	return m.decode(xconfmap.ToStringMapRaw(conf))
}

// UnmarshalJSON reads the same shapes as [Matcher.Unmarshal].
func (m *Matcher) UnmarshalJSON(data []byte) error {
	var raw map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&raw); err != nil {
		return err
	}
	return m.decode(raw)
}

// MarshalJSON writes the shortest shape.
func (p Pattern) MarshalJSON() ([]byte, error) {
	type plain Pattern
	switch {
	case len(p.Not) > 0:
		return json.Marshal(plain(p))
	case len(p.Is) == 1:
		return json.Marshal(p.Is[0])
	}
	return json.Marshal(p.Is)
}

func (m *Matcher) decode(raw map[string]any) error {
	*m = nil
	var errs []error
	for _, typed := range slices.Sorted(maps.Keys(raw)) {
		name := Name(typed)
		pattern, err := decodePattern(raw[typed])
		if _, twice := (*m)[name]; twice {
			err = errors.New("is given twice")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %w", name, err))
		}
		if *m == nil {
			*m = Matcher{}
		}
		(*m)[name] = normalize(name, pattern)
	}
	return errors.Join(errs...)
}

func decodePattern(raw any) (p Pattern, err error) {
	sides, isMap := raw.(map[string]any)
	if !isMap {
		sides = map[string]any{"is": raw}
	}
	if len(sides) == 0 {
		return p, errors.New("has no value")
	}
	for side, values := range sides {
		switch side {
		case "is":
			p.Is, err = decodeValues(values)
		case "not":
			p.Not, err = decodeValues(values)
		default:
			err = fmt.Errorf("has the key %s, and must be a value, a list, or {not: …}", side)
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

func decodeValues(raw any) (values []string, err error) {
	switch v := raw.(type) {
	case nil:
		return nil, errors.New(`has no value; for alerts that lack it, write ""`)
	case xconfmap.ExpandedValue:
		if list, isList := v.Value.([]any); isList {
			return decodeValues(list)
		}
		return decodeValues(v.Original)
	case []any:
		for _, item := range v {
			more, err := decodeValues(item)
			if err != nil {
				return nil, err
			}
			values = append(values, more...)
		}
		if len(values) == 0 {
			return nil, errors.New("has an empty list")
		}
		return values, nil
	case string, json.Number, bool, int, int64, uint64:
		return []string{strings.TrimSpace(fmt.Sprint(v))}, nil
	}
	// YAML has already read 1.10 as 1.1, and 2026-10-18 as a time.
	return nil, fmt.Errorf("is %v, which is not text; put it in quotes", raw)
}
