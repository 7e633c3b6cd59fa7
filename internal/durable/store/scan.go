package store

import (
	"reflect"
	"runtime"
)

// itemsPerTurn is how many items a scan reads before it lets others have the state.
const itemsPerTurn = 128

// Scan is [Store.View] for a read of many items, which calls giveWay after each. That now and then
// lets updates in, so an item that was read before it may have changed or gone. A table may be
// iterated across it.
func (s *Store) Scan(read func(giveWay func())) {
	items := 0
	s.View(func() {
		read(func() {
			items++
			if items%itemsPerTurn == 0 {
				s.mu.Unlock()
				runtime.Gosched()
				s.mu.Lock()
			}
		})
	})
}

// A Cursor returns the next key of a table, and false after the last, when it is spent. The table may change between calls,
// as it may within a range over a map: a row that is added meanwhile may be left out.
type Cursor func() (key string, ok bool)

// Cursor returns one that is before the first key. Unlike iter.Pull's, it need not be stopped.
func (t *Table[V]) Cursor() Cursor {
	if t.packed == nil {
		return cursorOver(t.rows, reflect.Value.String)
	}
	return cursorOver(t.packed.places, func(ref reflect.Value) string {
		key, _ := t.KeyOf(Ref(ref.Uint()))
		return key
	})
}

func cursorOver(rows any, keyOf func(reflect.Value) string) Cursor {
	at := reflect.ValueOf(rows).MapRange()
	return func() (string, bool) {
		if !at.Next() {
			return "", false
		}
		return keyOf(at.Key()), true
	}
}
