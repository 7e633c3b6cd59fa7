package store

import "bytes"

// Cell is a [Part] that holds one value, at first the zero value.
type Cell[V any] struct {
	value   V
	changed bool
}

// Get returns the value.
func (c *Cell[V]) Get() V { return c.value }

// Set replaces the value.
func (c *Cell[V]) Set(value V) { c.value, c.changed = value, true }

// WriteChanges implements [Part].
func (c *Cell[V]) WriteChanges(buf *bytes.Buffer) error {
	if !c.changed {
		return nil
	}
	return c.WriteSnapshot(buf)
}

// WriteSnapshot implements [Part].
func (c *Cell[V]) WriteSnapshot(buf *bytes.Buffer) error {
	c.changed = false
	return encoding.MarshalToBuffer(c.value, buf)
}

// Replay implements [Part].
func (c *Cell[V]) Replay(data []byte) error {
	var value V
	err := Unmarshal(data, &value)
	if err == nil {
		*c = Cell[V]{value: value}
	}
	return err
}
