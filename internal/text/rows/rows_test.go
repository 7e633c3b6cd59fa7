package rows

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/text/encoding/unicode"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	first  = `{"id": "1", "occurredAt": "2026-10-18T12:00:04Z", "game": "arena-eu", "job": "settle", "errorClass": "Timeout", "message": "zażółć \"x\"", "deployment": "4"}`
	second = `{"id": "2", "occurredAt": "2026-10-18T12:00:05Z", "message": "second"}`
	clean  = "[" + first + "," + second + "]"
)

var arrival = time.Date(2026, 10, 18, 13, 0, 0, 0, time.UTC)

// flat is a record as one map, to compare.
type flat = map[string]any

func newDecoder(t testing.TB, change func(*Mapping)) *Decoder {
	mapping := DefaultMapping()
	if change != nil {
		change(&mapping)
	}
	d, err := NewDecoder(mapping, "src")
	require.NoError(t, err)
	return d
}

func at(records string) func(*Mapping) { return func(m *Mapping) { m.Records = records } }

func decodeFrom(t testing.TB, d *Decoder, r io.Reader) (records []flat, err error) {
	_, err = d.Decode(r, func(row *Row) error {
		log := plog.NewLogRecord()
		row.CopyTo(log, arrival)
		f := log.Attributes().AsRaw()
		assert.Equal(t, seen.IDOf(f[record.UID].(string)), row.ID)
		f["body"], f["time"], f["severity"] = log.Body().Str(), log.Timestamp().AsTime().Format(time.RFC3339Nano), log.SeverityNumber().String()
		if !log.TraceID().IsEmpty() {
			f["trace"] = log.TraceID().String()
		}
		records = append(records, f)
		return nil
	})
	return records, err
}

func decode(t testing.TB, d *Decoder, text string) []flat {
	records, err := decodeFrom(t, d, strings.NewReader(text))
	require.NoError(t, err)
	return records
}

func uids(records []flat) (ids []any) {
	for _, f := range records {
		ids = append(ids, f[record.UID])
	}
	return ids
}

func gzipped(text string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, text) // A buffer takes everything.
	_ = w.Close()
	return zipped.String()
}

func TestRowsAsTheyAreReallySentGiveTheCleanResult(t *testing.T) {
	want := []flat{
		{
			record.UID: "src/1", record.Game: "arena-eu", record.Job: "settle", record.ErrorType: "Timeout", record.Deployment: "4",
			"body": `zażółć "x"`, "time": "2026-10-18T12:00:04Z", "severity": "Error",
		},
		{record.UID: "src/2", "body": "second", "time": "2026-10-18T12:00:05Z", "severity": "Error"},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, c := range map[string]struct{ records, text string }{
		"array":           {"", clean},
		"lines":           {"", first + "\n" + second + "\n"},
		"CRLF and blanks": {"", "\r\n" + first + "\r\n\r\n  \r\n" + second},
		"byte-order mark": {"", "\ufeff" + clean},
		"UTF-16":          {"", utf16},
		"gzip":            {"", gzipped("\ufeff" + clean)},
		"saved pages":     {"", "[" + first + "]\n[" + second + "]"},
		"numbers":         {"", strings.NewReplacer(`"1"`, "1", `"4"`, "4").Replace(clean)},
		"nulls":           {"", strings.Replace(clean, `"message": "second"}`, `"game": null, "job": "", "message": "second"}, null`, 1)},
		"padded names":    {"", strings.Replace(clean, `"settle"`, `" settle "`, 1)},
		"escapes":         {"", strings.NewReplacer(`"game"`, `"g\u0061me"`, "ż", `\u017c`).Replace(clean)},
		"at a path":       {"data.items", `{"n": [1], "data": {"total": 2, "items": ` + clean + `, "z": {}}, "next": null}`},
		"at a dotted key": {"data.items", `{"data.items": ` + clean + `}`},
		"in groups":       {"data[].rows", `{"data": [{"rows": [` + first + `]}, {"rows": null}, {"rows": [` + second + `]}]}`},
		"in root groups":  {"[].rows", `[{"rows": ` + clean + `}]`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := decodeFrom(t, newDecoder(t, at(c.records)), iotest.OneByteReader(strings.NewReader(c.text)))
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestEveryWayToSendNoRows(t *testing.T) {
	for text, records := range map[string]string{
		"": "", "\r\n": "", "\ufeff": "", "[]": "", "null": "", " ": "data", `{"data": []}`: "data", `{"data": null}`: "data", "{}": "data?",
	} {
		assert.Empty(t, decode(t, newDecoder(t, at(records)), text), text)
	}
}

func TestBadRepliesAreRefusedWithTheirCause(t *testing.T) {
	for _, c := range []struct{ records, text, want string }{
		{"", "<html>Sign in</html>", "not valid JSON at byte 0"},
		{"", clean[:len(clean)-1], "unexpected EOF"},
		{"", `[{"alice": {"bob": `, "unexpected EOF"},
		{"", first + "\ncannot execute query", "not valid JSON at byte"},
		{"", first + "\n503 timeout", "expected an object or an array of rows"},
		{"", "nothing found", "expected an object or an array of rows"},
		{"rows", "nothing found", "expected an array of rows"},
		{"", "[error] try later", "text where a row should be"},
		{"", `{"alice" 1}`, "the reply is one object, and it is not valid JSON"},
		{"rows", `{"rows": [], "alice": tru}`, "what surrounds the rows cannot be read"},
		{"", gzipped(clean)[:40], "unexpected EOF"},
		{"", `{"message": "ok", "data": {"items": []}}`, `the keys ["message" "data" "data.items"]; set ` + "`records`"},
		{"rows", `{"error": "alice", "items": []}`, `no array at "rows" (` + "`records`" + `); it has the keys ["error" "items"]`},
		{"rows", `{"rows": {"n": 1}}`, `no array at "rows"`},
		{"rows?", `{"rows": {"n": 1}}`, `no array at "rows"`},
		{"rows", clean, "itself an array"},
		{"data[].rows", `{"data": [{"metric": {}}]}`, `no array at "rows"; it has the keys ["metric"]`},
		{"", strings.Repeat("[", 1e6), "unexpected EOF"},
	} {
		_, err := decodeFrom(t, newDecoder(t, at(c.records)), strings.NewReader(c.text))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "alice")
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (n int, err error) {
	for len(p)-n >= len(e) {
		n += copy(p[n:], e)
	}
	return n, nil
}

func TestAnEndlessRowOrReplyIsRefusedAtItsLimit(t *testing.T) {
	text := strings.Repeat("x", 4000)
	for _, c := range []struct {
		start, rest string
		maxSize     int64
		want        string
	}{
		{`{"data": [{"message": "`, text, 40 << 20, "the reply is too large: the limit is 40 MiB"},
		{`{"data": [`, `"` + text + `",`, 1 << 20, "the reply is too large: the limit is 1 MiB"},
		{`{"a": 1`, `,"key": "` + text + `"`, 0, "16 MiB"},
	} {
		d := newDecoder(t, at("data"))
		d.MaxSize = c.maxSize
		_, err := decodeFrom(t, d, io.MultiReader(strings.NewReader(c.start), endless(c.rest)))
		require.ErrorIs(t, err, ErrTooLarge)
		require.ErrorContains(t, err, c.want)
	}
}

func TestPathsLeadThroughDottedKeysListsTagsAndEmbeddedJSON(t *testing.T) {
	d := newDecoder(t, func(m *Mapping) {
		m.Fields = Fields{
			Within: "source", ID: "index + id", Time: "missing | at", Message: "line.msg", Severity: "log.level",
			Game: "tags.game", Job: "pairs.job", ErrorClass: "causes.1.type", Stack: "frames", Player: "user.id", TraceID: "trace",
			Attributes: map[string]string{"shard": "shard", "big": "big", "ratio": "ratio", "ok": "ok", "all": "user", "none": "none"},
		}
	})
	assert.Equal(t, []flat{{
		record.UID: "src/a/9007199254740993", "time": "2026-10-18T12:00:04Z", "body": "inner ÿ", "severity": "Warn",
		record.Game: "arena:eu", record.Job: "settle", record.ErrorType: "B", record.Stacktrace: "at a\nat b", record.Player: "77",
		"trace": "4bf92f3577b34da6a3ce929d0e0e4736",
		"shard": int64(9007199254740993), "big": "123456789012345678901234567890", "ratio": 0.5, "ok": false, "all": `{"id":77}`,
	}}, decode(t, d, `[{"index": "a", "id": 9007199254740993, "source": {
		"at": 1792324804, "line": "{\"msg\": \"inner `+"\xff"+`\"}", "log.level": "Warning", "tags": ["env:prod", "game:arena:eu"],
		"pairs": [{"key": "job", "value": "settle"}], "causes": [{"type": "A"}, {"type": "B"}], "frames": ["at a", "at b"],
		"user": {"id": 77}, "trace": "projects/p/traces/4bf92f3577b34da6a3ce929d0e0e4736",
		"shard": 9007199254740993, "big": 123456789012345678901234567890, "ratio": 0.5, "ok": false}}]`))
}

func TestTheLevelIsAFieldOrElseInTheMessageOrElseError(t *testing.T) {
	d := newDecoder(t, func(m *Mapping) { m.Fields.Severity = "level | levelno | severity_number" })
	for fields, want := range map[string]string{
		`"level": "iNfO"`: "Info", `"level": "CRITICAL"`: "Fatal", `"level": "DEFAULT"`: "Error", `"level": null`: "Error",
		`"level": 20`: "Debug", `"level": 30`: "Info", `"level": "30"`: "Info", `"level": 50`: "Error", `"level": 3`: "Error",
		`"levelno": 40`: "Error", `"severity_number": 9.0`: "Info", `"severity_number": 20`: "Error", `"severity_number": 0`: "Error",
		`"level": "odd", "severity_number": 9`:                     "Info",
		`"message": "2026-10-18 12:00:04 INFO no errors"`:          "Info",
		`"message": "2026-10-18 12:00:04 INFO retry", "level": 50`: "Error",
		`"message": "the bank is closed"`:                          "Error",
	} {
		assert.Equal(t, want, decode(t, d, `[{`+fields+`}]`)[0]["severity"], fields)
	}
}

func TestAnObjectIsNoNameUnlessItIsTheOnlyPath(t *testing.T) {
	d := newDecoder(t, func(m *Mapping) { m.Fields.Message, m.Fields.Host = "log | msg", "host.name | host" })
	got := decode(t, d, `[{"log": {"level": "error"}, "msg": "text", "host": {"ip": "a"}, "job": {"n": 1}}]`)[0]
	assert.Equal(t, []any{"text", nil, `{"n":1}`}, []any{got["body"], got[record.Host], got[record.Job]})
}

func TestASourceWithoutLevelsSendsOnlyErrors(t *testing.T) {
	got := decode(t, newDecoder(t, nil), `[{"message": "WARNING: the payout failed"}]`)[0]
	assert.Equal(t, []any{"Error", "WARNING: the payout failed"}, []any{got["severity"], got["body"]})
}

func TestRowsWithoutAnIDAreKnownByContentAndPosition(t *testing.T) {
	d := newDecoder(t, nil)
	const twice = `[{"message": "a", "n": 1}, {"n": 1, "job": null, "message": "a"}]`
	// The store holds hashes of these, so a change here is a change of format.
	ids := uids(decode(t, d, twice))
	assert.Equal(t, []any{"src#6507b9b224cde9dd.1", "src#6507b9b224cde9dd.2"}, ids)

	nextPage := uids(decode(t, d, twice))
	assert.NotContains(t, ids, nextPage[0])
	d.Undo()
	assert.Equal(t, nextPage, uids(decode(t, d, twice)))
	d.Restart()
	assert.Equal(t, ids, uids(decode(t, d, twice)))
}

func TestAnObjectAsTheIDIgnoresTheRestOfTheRow(t *testing.T) {
	d := newDecoder(t, func(m *Mapping) { m.Fields.ID = "log" })
	before := uids(decode(t, d, `[{"id": "x", "log": {"n": 1}}]`))
	d.Restart()
	assert.Equal(t, before, uids(decode(t, d, `[{"id": "y", "log": {"n": 1}}]`)))
}

func TestTimesInEverySpelling(t *testing.T) {
	want := time.Date(2026, 10, 18, 12, 0, 4, 250e6, time.UTC)
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for _, text := range []string{
		"2026-10-18T12:00:04.25Z", "2026-10-18T14:00:04.250+02:00", "2026-10-18 12:00:04.25z", "2026-10-18 07:00:04,25-0500",
		"2026-10-18 14:00:04.25+02", "2026-10-18 14:00:04.25 +0200 CEST", "2026/10/18 12:00:04.25 UTC", " 2026-10-18t12:00:04.25Z ",
		"2026-10-18T14:00:04.25+02:00[Europe/Berlin]", "2026-10-18 14:00:04.25", "Sun, 18 Oct 2026 12:00:04.25 GMT",
		"1792324804.25", "1792324804250", "1792324804250.0", "1792324804250000", "1792324804250000000", "1.79232480425e12",
	} {
		got, err := parseTime([]byte(text), berlin)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{
		"", "0", "-5", "20261018", "yesterday", "01/02/2026 10:00:00", "2026-13-01 10:00:00Z", "2026-10-18 10:00:00 EST",
		"0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1e400", "99999999999999999999",
	} {
		_, err := parseTime([]byte(text), berlin)
		require.ErrorIs(t, err, errNoTime, text)
	}
	_, err = parseTime([]byte("2026-10-18 14:00:04"), nil)
	require.ErrorContains(t, err, "set `timezone`")
}

func TestHalvesOfACharacterInTwoFieldsAreEachMended(t *testing.T) {
	row := decode(t, newDecoder(t, nil), "[{\"id\": \"1\", \"message\": \"caf\xc3\", \"game\": \"\xa9\"}]")[0]
	assert.Equal(t, "cafÃ", row["body"])
	assert.Equal(t, "©", row[record.Game])
}

func TestARowKeepsTheLineOfJSONThatItsFieldsCameFrom(t *testing.T) {
	d := newDecoder(t, func(m *Mapping) { m.Fields.Within = "line" })
	row := decode(t, d, `[{"id": "1", "line": "{\"message\":\"Notchless fell\",\"nick\":\"Notchless\"}"}]`)[0]
	assert.Equal(t, "Notchless fell", row["body"])
	assert.JSONEq(t, `{"message":"Notchless fell","nick":"Notchless"}`, fmt.Sprint(row[record.Original]))
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		clean, first + "\n" + second, gzipped(clean), `{"data": [{"s": {"job": "j"}, "rows": [["1792324804", "{\"game\": 1}"]]}], "next": 1}`,
		`[{"id": [1], "occurredAt": "2026-10-18 14:00+02", "tags": ["a:b", {"key": "a"}], "stack": [1, null]}, 7, "text"]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, records := range []string{"", "data", "data[].rows?"} {
			change := func(m *Mapping) {
				m.Records, m.Fields.Within, m.Fields.Attributes = records, "1 | s", map[string]string{"a": "tags.a | 0"}
			}
			whole, err := decodeFrom(t, newDecoder(t, change), strings.NewReader(text))
			bytewise, bytewiseErr := decodeFrom(t, newDecoder(t, change), iotest.OneByteReader(strings.NewReader(text)))
			require.Equal(t, err == nil, bytewiseErr == nil)
			if err != nil {
				continue
			}
			require.Equal(t, whole, bytewise)
			for _, row := range whole {
				for _, value := range row {
					text, _ := value.(string)
					require.True(t, utf8.ValidString(text))
				}
			}
			var objects []map[string]any
			if records == "" && json.Unmarshal([]byte(text), &objects) == nil && !strings.Contains(text, "null") {
				require.Len(t, whole, len(objects))
			}
		}
	})
}
