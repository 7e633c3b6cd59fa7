package check

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/xconfmap"
)

// Unmarshal is conf.Unmarshal for a component's own Unmarshal method. At any depth, a duration may be
// in days and must have a unit, and an unknown key is refused with the nearest known one.
func Unmarshal(conf *confmap.Conf, config any) error {
	var w confWalk
	// The raw form keeps the text of each ${…}, so that a password of 0123 stays as it was written.
	raw := xconfmap.ToStringMapRaw(conf)
	w.section(raw, reflect.TypeOf(config), "")
	if len(w.errs) > 0 {
		return errors.Join(w.errs...)
	}
	// A new Conf would call the component's method again, so this one is refilled.
	for key := range raw {
		conf.Delete(key)
	}
	err := conf.Merge(confmap.NewFromStringMap(raw))
	if err != nil {
		return err
	}
	return conf.Unmarshal(config)
}

// confWalk rewrites durations in place. It leaves a value of the wrong shape to the decoder.
type confWalk struct{ errs []error }

func (w *confWalk) value(value any, t reflect.Type, path string) any {
	switch v := value.(type) {
	case nil:
		return nil
	case xconfmap.ExpandedValue:
		v.Value = w.value(v.Value, t, path)
		return v
	case map[string]any:
		w.section(v, t, path)
	case []any:
		w.list(v, written(t), path)
	default:
		if written(t) == durationType {
			text, err := plainDuration(path, fmt.Sprint(v))
			w.note(err)
			return text
		}
	}
	return value
}

func (w *confWalk) section(section map[string]any, t reflect.Type, path string) {
	for _, key := range slices.Sorted(maps.Keys(section)) {
		inner, err := typeAt(t, path, key)
		w.note(err)
		if err == nil {
			section[key] = w.value(section[key], inner, join(path, key))
		}
	}
}

func (w *confWalk) list(list []any, t reflect.Type, path string) {
	if t.Kind() != reflect.Slice {
		return
	}
	for i, item := range list {
		list[i] = w.value(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
	}
}

func (w *confWalk) note(err error) {
	if err != nil {
		w.errs = append(w.errs, err)
	}
}
