package store

import (
	"bytes"
	"reflect"
	"time"
)

// A TimeMapper is a [Part] whose times can all be replaced, as they are when the clock is set back.
type TimeMapper interface {
	MapTimes(move func(time.Time) time.Time)
}

// MapTimes implements [TimeMapper]. It passes over fields that are tagged `clock:"fixed"`.
func (t *Table[V]) MapTimes(move func(time.Time) time.Time) {
	var buf bytes.Buffer
	for key, row := range t.All() {
		switch {
		case !mapTimes(reflect.ValueOf(row).Elem(), move):
		case t.rows[key] == row:
			t.Put(key, row)
		default: // It stays packed.
			t.packRow(key, row, &buf)
			t.noteChange(key)
		}
	}
}

// MapTimes implements [TimeMapper]. It passes over fields that are tagged `clock:"fixed"`.
func (c *Cell[V]) MapTimes(move func(time.Time) time.Time) {
	if mapTimes(reflect.ValueOf(&c.value).Elem(), move) {
		c.changed = true
	}
}

// mapTimes finds the stored times by reflection, so that a new field cannot be forgotten. What lies
// behind a pointer, slice or map is copied before it changes, since the console may be reading it.
func mapTimes(v reflect.Value, move func(time.Time) time.Time) (changed bool) {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			at := v.Interface().(time.Time)
			moved := move(at)
			v.Set(reflect.ValueOf(moved))
			return !moved.Equal(at)
		}
		for field, value := range v.Fields() {
			// The exported fields of an embedded struct are stored, even if its type is unexported.
			stored := field.IsExported() || field.Anonymous && value.Kind() == reflect.Struct
			if stored && field.Tag.Get("clock") != "fixed" {
				changed = mapTimes(value, move) || changed
			}
		}
	case reflect.Pointer:
		if v.IsNil() {
			return false
		}
		target := copyOf(v.Elem())
		changed = mapTimes(target, move)
		if changed {
			v.Set(target.Addr())
		}
	case reflect.Array:
		for _, item := range v.Seq2() {
			changed = mapTimes(item, move) || changed
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return false // Bytes can be many, and hold no time.
		}
		items := reflect.AppendSlice(reflect.Zero(v.Type()), v)
		for _, item := range items.Seq2() {
			changed = mapTimes(item, move) || changed
		}
		if changed {
			v.Set(items)
		}
	case reflect.Map:
		items := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, item := range v.Seq2() {
			item = copyOf(item)
			changed = mapTimes(item, move) || changed
			items.SetMapIndex(key, item)
		}
		if changed {
			v.Set(items)
		}
	}
	return changed
}

func copyOf(v reflect.Value) reflect.Value {
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}
