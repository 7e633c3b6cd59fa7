package alertconsoleextension

import "time"

// storedSilence is the stored form of a silence. People chose its window by the calendar, so it does
// not move when the clock is set back.
type storedSilence struct {
	ID        string            `cbor:"id"`
	Match     map[string]string `cbor:"match"`
	Start     time.Time         `cbor:"start" clock:"fixed"`
	End       time.Time         `cbor:"end" clock:"fixed"`
	Comment   string            `cbor:"comment"`
	Cancelled bool              `cbor:"cancelled,omitempty"`
}

// storedAction is the stored form of an action. Its time stays that of the action's line in the log.
type storedAction struct {
	At     time.Time `cbor:"at" clock:"fixed"`
	By     string    `cbor:"by"`
	Action string    `cbor:"action"`
	Detail string    `cbor:"detail"`
}
