package rows

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// shapes are the replies that can hold rows.
var shapes = []struct{ name, records, start, gap, end string }{
	{"array", "", "[", ", ", "]"},
	{"lines", "", "", "\r\n", "\n"},
	{"envelope", "data.rows", `{"data": {"rows": [`, ",", `]}, "next": null}`},
	{"group", "data[].rows", `{"data": [{"rows": [`, ",\n", `], "shard": 1}]}`},
}

func bodies(records []flat) (texts []any) {
	for _, f := range records {
		texts = append(texts, f["body"])
	}
	return texts
}

func TestAnOddRowIsAFailureOfItsOwnAndTheRestAreRead(t *testing.T) {
	const (
		invalid = "a row cannot be read: it is not valid JSON, or is nested more than 300 deep; it follows a row of 2026-10-18T12:00:05Z"
		large   = "a row cannot be read: it is too large: the limit is 16 MiB; it follows a row of 2026-10-18T12:00:05Z"
	)
	for name, c := range map[string]struct{ row, want string }{
		"NaN":              {`{"message": "odd", "ratio": NaN}`, "odd"},
		"a raw tab":        {"{\"message\": \"a\tb\"}", "a\tb"},
		"a raw line break": {"{\"message\": \"a\nb\"}", "a\nb"},
		"a bad escape":     {`{"message": "C:\games \u12"}`, `C:\games \u12`},
		"Infinity":         {`{"message": "alice", "ratio": Infinity}`, invalid},
		"bare quotes":      {`{"message": "no "alice" here", "tags": [{"a": 1}, {"b": 2}]}`, invalid},
		"400 levels":       {`{"alice": ` + strings.Repeat("[", 400) + strings.Repeat("]", 400) + "}", invalid},
		"17 MiB":           {`{"message": "alice` + strings.Repeat("x", 17<<20) + `\"}"}`, large},
	} {
		for _, shape := range shapes {
			t.Run(name+" in "+shape.name, func(t *testing.T) {
				got := decode(t, newDecoder(t, at(shape.records)), shape.start+second+shape.gap+c.row+shape.gap+first+shape.end)
				require.Equal(t, []any{"second", c.want, `zażółć "x"`}, bodies(got))
				assert.Equal(t, "Error", got[1]["severity"])
				assert.Equal(t, c.want == invalid || c.want == large, got[1][record.ErrorType] == "unreadable_row")
			})
		}
	}
}

func TestALineEndsARowThatIsCutOrHasAStrayQuote(t *testing.T) {
	for _, line := range []string{`{"message": "cut he`, `{"message": "a 5" disk"}`, `{"message": {"a": 1}`, `{"message":`} {
		text := strings.Join([]string{line, first, line, line, second, line, ""}, "\n")
		got, err := decodeFrom(t, newDecoder(t, nil), iotest.OneByteReader(strings.NewReader(text)))
		require.NoError(t, err, line)
		var classes []any
		for _, f := range got {
			classes = append(classes, f[record.ErrorType])
		}
		assert.Equal(t, []any{"unreadable_row", "Timeout", "unreadable_row", "unreadable_row", nil, "unreadable_row"}, classes, line)
		assert.NotEqual(t, got[2][record.UID], got[3][record.UID])
		assert.Equal(t, uids(got), uids(decode(t, newDecoder(t, nil), text)))
	}
}

func TestTextBetweenLinesHoldsUpNoRow(t *testing.T) {
	for name, line := range map[string]string{
		"words":           "no such player",
		"a number":        "42",
		"a string":        `"text"`,
		"a row's end":     `ed out", "job": "a"}`,
		"a zero byte":     "\x00",
		"a stack trace":   "panic: nil map\n\n[signal SIGSEGV]\n\tmain.go:12",
		"more than a row": strings.Repeat("x", 17<<20),
	} {
		got := decode(t, newDecoder(t, nil), strings.Join([]string{line, first, line, second, "[ERROR] " + line, first, "null"}, "\n"))
		var classes []any
		for _, f := range got {
			classes = append(classes, f[record.ErrorType])
		}
		assert.Equal(t, []any{"unreadable_row", "Timeout", "unreadable_row", nil, "unreadable_row", "Timeout"}, classes, name)
	}
}

func TestARowWhoseEndIsLostFailsTheReplyAfterTheRowsBeforeIt(t *testing.T) {
	const stray = `{"message": "a 5" disk"}`
	for name, rest := range map[string]string{
		"one stray quote":      stray + "," + first,
		"two around a row":     stray + "," + first + "," + stray,
		"a missing bracket":    `{"message": {"a": 1},` + first,
		"one bracket too many": `{"message": "a"}},` + first,
	} {
		got, err := decodeFrom(t, newDecoder(t, nil), strings.NewReader("["+second+","+rest+"]"))
		require.ErrorContains(t, err, "not valid JSON at byte", name)
		assert.Equal(t, "second", got[0]["body"], name)
	}
}
