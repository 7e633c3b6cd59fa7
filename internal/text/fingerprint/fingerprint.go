// Package fingerprint reduces an error to the text that all its occurrences share.
//
// It learns nothing from what it has seen, so every node gives a fault the same name, before and after a restart.
package fingerprint

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Version rises with any change that gives some input another fingerprint.
const Version = 2

const (
	// MaxInput is the bytes read of a message and of a stack. Java's root cause comes last, after up to 1,024 frames.
	MaxInput = 256 << 10
	// maxLine is the bytes read of one line.
	maxLine = 8 << 10
	// maxLineText limits a line's output. A limit on input alone would cut at another word when a value is longer.
	maxLineText = 1 << 10
	// maxText limits a whole record's output, for the same reason.
	maxText = 4 << 10
)

// Append appends the normalised text of a message and its stack trace to dst. Either may be empty, and the message may
// itself hold a trace. The text is one line. Append allocates nothing if dst has room.
func Append(dst []byte, message, stack string) []byte {
	start := len(dst)
	message = clip(message)
	if strings.IndexByte(message, '\n') < 0 {
		dst = appendLine(dst, start, message)
	} else {
		dst = appendTrace(dst, start, message)
	}
	if stack != "" {
		dst = appendTrace(dst, start, clip(stack))
	}
	return dst
}

func clip(text string) string { return strings.TrimSpace(text[:min(len(text), MaxInput)]) }

// Sum hashes normalised text.
func Sum(normalised []byte) uint64 { return xxhash.Sum64(normalised) }

// Format gives a sum as 16 hex digits.
func Format(sum uint64) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], sum)
	return hex.EncodeToString(raw[:])
}
