package counting

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"strconv"
	"strings"
)

// keyedHash stands in for private values, in a way that only the holder of its key can test.
type keyedHash struct {
	mac    hash.Hash
	buffer []byte
}

func newKeyedHash(playerKey, storedSecret string) *keyedHash {
	return &keyedHash{mac: hmac.New(sha256.New, []byte(cmp.Or(playerKey, storedSecret)))}
}

// sum's result is valid until the next call.
func (k *keyedHash) sum(text string) []byte {
	k.buffer = append(k.buffer[:0], text...)
	k.mac.Reset()
	k.mac.Write(k.buffer)
	k.buffer = k.mac.Sum(k.buffer[:0])
	return k.buffer
}

func (k *keyedHash) player(id string) uint32 {
	return binary.BigEndian.Uint32(k.sum(canonicalPlayerID(id)))
}

const firstSteamID64 = 76561197960265728

// canonicalPlayerID turns Steam's other forms of an id into a SteamID64, so that a player counts once.
func canonicalPlayerID(id string) string {
	var account uint64
	var err error
	switch {
	case strings.HasPrefix(id, "STEAM_") && len(id) > len("STEAM_0:0:"):
		account, err = strconv.ParseUint(id[len("STEAM_0:0:"):], 10, 32)
		account = 2*account + uint64(id[len("STEAM_0:")]-'0')
	case strings.HasPrefix(id, "[U:1:"):
		number, _, _ := strings.Cut(strings.TrimSuffix(id[len("[U:1:"):], "]"), ":")
		account, err = strconv.ParseUint(number, 10, 32)
	case strings.HasPrefix(id, "steam:1100001"):
		account, err = strconv.ParseUint(id[len("steam:1100001"):], 16, 32)
	default:
		return id
	}
	if err != nil {
		return id
	}
	return strconv.FormatUint(firstSteamID64+account, 10)
}
