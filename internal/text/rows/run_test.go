package rows

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
)

// layouts are the ways in which a reply holds its rows.
var layouts = map[string]struct{ records, before, between, after string }{
	"array":    {"", "[", ",", "]"},
	"envelope": {"data", `{"data": [ `, " ,\r\n ", `], "next": 1}`},
	"lines":    {"", "", "\n", "\n"},
	"group":    {"groups[].rows", `{"groups": [{"rows": [`, ",", `], "game": "arena"}]}`},
}

func numberedRows(count int) (list []string) {
	for i := range count {
		list = append(list, fmt.Sprintf(`{"id": %d, "occurredAt": %d, "message": "\"no\"\n\\", "job": {"a": [1]}}`, i, 1_700_000_000+i))
	}
	return list
}

func decoderFor(t *testing.T, records string) *Decoder {
	mapping := DefaultMapping()
	mapping.Records = records
	decoder, err := NewDecoder(mapping, "source")
	require.NoError(t, err)
	return decoder
}

// transcript returns all that a decoder makes of a reply.
func transcript(t *testing.T, records string, reply io.Reader) (lines []string) {
	_, err := decoderFor(t, records).Decode(reply, func(row *Row) error {
		log := plog.NewLogRecord()
		row.CopyTo(log, time.Unix(0, 0))
		lines = append(lines, fmt.Sprintln(row.ID, row.Time, row.Err, log.Body().Str(), log.Attributes().AsRaw()))
		return nil
	})
	return append(lines, fmt.Sprint(err))
}

// No row is whole in the buffer when a reply comes a byte at a time, so the scanner then cuts out each.
func TestADamagedReplyReadsTheSameHoweverItArrives(t *testing.T) {
	damage := []string{"", `"`, `\`, "\n", ",", "{", "}", "[", "]", "null", "x"}
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			for range 200 {
				reply := l.before + strings.Join(numberedRows(1+r.IntN(3*maxRun)), l.between) + l.after
				for range r.IntN(3) {
					at := r.IntN(len(reply))
					reply = reply[:at] + damage[r.IntN(len(damage))] + reply[at+r.IntN(2):]
				}
				want := transcript(t, l.records, iotest.OneByteReader(strings.NewReader(reply)))
				require.Equal(t, want, transcript(t, l.records, strings.NewReader(reply)), reply)
			}
		})
	}
}

func TestEachRowIsAnnouncedBeforeItIsYielded(t *testing.T) {
	const count = 2000 // They fill the buffer twice.
	for name, l := range layouts {
		decoder := decoderFor(t, l.records)
		var announced []seen.ID
		decoder.Announce = func(ids []seen.ID) { announced = append(announced, ids...) }
		yielded := 0
		_, err := decoder.Decode(strings.NewReader(l.before+strings.Join(numberedRows(count), l.between)+l.after), func(row *Row) error {
			require.Equal(t, seen.IDOf(fmt.Sprint("source/", yielded)), row.ID, name)
			require.Equal(t, row.ID, announced[yielded], name)
			yielded++
			return nil
		})
		require.NoError(t, err, name)
		assert.Equal(t, count, yielded, name)
		assert.Len(t, announced, count, name)
	}
}

func TestNoRowIsYieldedAfterAnError(t *testing.T) {
	refused := errors.New("refused")
	for name, l := range layouts {
		yielded := 0
		_, err := decoderFor(t, l.records).Decode(strings.NewReader(l.before+strings.Join(numberedRows(10), l.between)+l.after), func(*Row) error {
			yielded++
			if yielded == 3 {
				return refused
			}
			return nil
		})
		require.ErrorIs(t, err, refused, name)
		assert.Equal(t, 3, yielded, name)
	}
}
