package annex

import (
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// A Text is a field of a stored row. It holds a short text itself, and the number of a long one, which
// only its [Annex] can read. The zero value is the empty text.
type Text struct {
	short  string
	number uint64
}

// MarshalCBOR writes a short text as any string is written, so a field can change from one to a Text.
func (t Text) MarshalCBOR() ([]byte, error) {
	if t.number == 0 {
		return store.Marshal(t.short)
	}
	return store.Marshal(t.number)
}

// UnmarshalCBOR reverses [Text.MarshalCBOR].
func (t *Text) UnmarshalCBOR(data []byte) error {
	const majorType, unsigned = 0xe0, 0
	*t = Text{}
	if data[0]&majorType == unsigned {
		return store.Unmarshal(data, &t.number)
	}
	return store.Unmarshal(data, &t.short)
}
