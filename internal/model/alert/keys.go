package alert

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"
)

const keyBytes = 8

// GroupKey names a group for ever, on every node, by the parts that define it.
func GroupKey(parts ...string) string {
	var text []byte
	for _, part := range parts {
		// Without the lengths, ("1", "23") and ("12", "3") would be one group.
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:keyBytes])
}

// IncidentKey names an incident of a group. The number separates incidents that open at the same
// instant. The time separates those with the same number, as after a start with an empty store.
func IncidentKey(alertType, groupKey string, opened time.Time, number uint64) string {
	return alertType + ":" + GroupKey(groupKey, strconv.FormatInt(opened.UnixNano(), 10), strconv.FormatUint(number, 10))
}
