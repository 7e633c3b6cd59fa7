// Package intern lets many rows share one copy of a string that they have in common.
package intern

import (
	"hash/maphash"
	"reflect"
)

// maxLength is that of a label or a sentence. Longer strings seldom repeat.
const maxLength = 256

var seed = maphash.MakeSeed()

// A Pool remembers the strings that it has last seen. Unlike package unique's, a string that comes
// only once costs it nothing. The zero value is empty.
type Pool [1024]string

// Share replaces each string with an equal one that the pool has, if it has one.
func (p *Pool) Share(texts ...*string) {
	for _, text := range texts {
		*text = p.shared(*text)
	}
}

// ShareFields is [Pool.Share] for the strings in the exported fields of a row, and in the structs and slices below those.
func (p *Pool) ShareFields(row any) { p.walk(reflect.ValueOf(row)) }

func (p *Pool) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString(p.shared(v.String()))
		}
	case reflect.Pointer:
		if v.CanInterface() {
			p.walk(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields describes each field, which would slow every start.
			p.walk(v.Field(i))
		}
	case reflect.Slice:
		if kind := v.Type().Elem().Kind(); v.CanSet() && (kind == reflect.String || kind == reflect.Struct) {
			for i := range v.Len() {
				p.walk(v.Index(i))
			}
		}
	}
}

func (p *Pool) shared(text string) string {
	if text == "" || len(text) > maxLength {
		return text
	}
	slot := &p[maphash.String(seed, text)%uint64(len(p))]
	if *slot != text {
		*slot = text
	}
	return *slot
}
