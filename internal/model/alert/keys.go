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

// IncidentKey names an episode of a group. The episode number tells apart those that open at one
// instant, and the time those whose numbering began again with an empty store.
func IncidentKey(alertType, groupKey string, opened time.Time, episode uint64) string {
	return alertType + ":" + GroupKey(groupKey, strconv.FormatInt(opened.UnixNano(), 10), strconv.FormatUint(episode, 10))
}
