package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// A pseudonym is a mask such as [#9f2a1c0b77de].
const (
	pseudonymStart  = "[#"
	pseudonymDigits = 12
)

// Pseudonym is [Redactor.Attribute] with a mask of its own for each value, so that two results can be
// compared. Only the holder of the pool's key can test a guess. Without a key, it returns "".
func (r Redactor) Pseudonym(key, value string) string {
	f := r.finderOf(key)
	if f.pseudonymKey == "" || value == "" {
		return ""
	}
	value = Cut(Plain(value), MaxText)
	spans := []span{{0, len(value), Mask}}
	if !f.hidesWhole(key, value) {
		spans = merged(f.find(value))
	}
	for i, s := range spans {
		spans[i].mask = s.of(value)
		if leadingMask(s.of(value)) != s.of(value) {
			mac := hmac.New(sha256.New, []byte(f.pseudonymKey))
			mac.Write([]byte(s.of(value)))
			spans[i].mask = pseudonymStart + hex.EncodeToString(mac.Sum(nil))[:pseudonymDigits] + "]"
		}
	}
	return replace(value, 0, len(value), spans)
}

// HasPseudonym reports whether a text may have come from [Redactor.Pseudonym] with something replaced.
func HasPseudonym(text string) bool { return strings.Contains(text, pseudonymStart) }

func leadingPseudonym(text string) string {
	const end = len(pseudonymStart) + pseudonymDigits
	if strings.HasPrefix(text, pseudonymStart) && at(text, end) == ']' && run(text[len(pseudonymStart):end], isHex) == pseudonymDigits {
		return text[:end+1]
	}
	return ""
}
