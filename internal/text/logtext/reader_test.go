package logtext_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/text/encoding/unicode"

	"github.com/jobwatch/jobwatch/internal/testutil/golden"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

var modified = time.Date(2027, 1, 4, 18, 0, 0, 0, time.UTC)

// harness is a reader and what it has yielded.
type harness struct {
	*logtext.Reader
	records []logtext.Record
}

func newParser(t testing.TB, options logtext.Options) *logtext.Parser {
	parser, err := logtext.NewParser(options)
	require.NoError(t, err)
	return parser
}

func newHarness(parser *logtext.Parser, from logtext.Checkpoint) *harness {
	h := new(harness)
	h.Reader = parser.NewReader(from, func(r *logtext.Record) {
		kept := *r
		kept.Attributes = append([]logtext.Attribute(nil), r.Attributes...)
		h.records = append(h.records, kept)
	})
	return h
}

func (h *harness) finish(text string) *harness {
	h.Feed([]byte(text), modified)
	h.Flush()
	return h
}

func read(t testing.TB, options logtext.Options, text string) *harness {
	return newHarness(newParser(t, options), logtext.Checkpoint{}).finish(text)
}

func fixtures(t testing.TB) map[string]string {
	paths, err := filepath.Glob("testdata/*.log")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	all := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		all[strings.TrimSuffix(filepath.Base(path), ".log")] = string(text)
	}
	return all
}

// describe shows all of each record but its offsets. Of a long text, it shows both ends.
func describe(records []logtext.Record) string {
	var out strings.Builder
	brief := func(text string) string {
		lines := strings.Split(text, "\n")
		if len(lines) > 5 {
			lines = slices.Concat(lines[:3], []string{fmt.Sprintf("(%d more)", len(lines)-4)}, lines[len(lines)-1:])
		}
		return strings.Join(lines, "\n  | ")
	}
	for _, r := range records {
		fmt.Fprintf(&out, "%v: %s\n", r.Severity, brief(r.Message))
		if r.Stack != "" {
			fmt.Fprintf(&out, "  stack: %s\n", brief(r.Stack))
		}
		var facts []string
		if !r.Time.IsZero() {
			facts = append(facts, r.Time.Format(time.RFC3339Nano))
		}
		if !r.TraceID.IsEmpty() {
			facts = append(facts, "trace="+r.TraceID.String())
		}
		for _, a := range r.Attributes {
			facts = append(facts, a.Name+"="+a.Value)
		}
		if facts != nil {
			fmt.Fprintf(&out, "  %s\n", strings.Join(facts, ", "))
		}
	}
	return out.String()
}

func TestEveryFormatIsReadWithNothingConfigured(t *testing.T) {
	for name, text := range fixtures(t) {
		h := read(t, logtext.Options{}, text)
		s := h.Stats()
		golden.Assert(t, name+".golden", fmt.Appendf(nil, "%s, %d of %d lines have a level\n\n%s", s.Format, s.Leveled, s.Lines, describe(h.records)))
	}
}

func toUTF16(t testing.TB, order unicode.Endianness, text string) string {
	wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return wide
}

func TestEveryWayOfWritingTheBytesGivesTheSameRecords(t *testing.T) {
	for name, text := range fixtures(t) {
		text = strings.ReplaceAll(text, "\r\n", "\n") + "ERROR Zoë fell 🎲\n"
		want := describe(read(t, logtext.Options{}, text).records)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for way, written := range map[string]string{
			"CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "no last end": strings.TrimSuffix(text, "\n"),
			"UTF-8 mark": "\uFEFF" + text, "UTF-16LE": toUTF16(t, unicode.LittleEndian, crlf), "UTF-16BE": toUTF16(t, unicode.BigEndian, text),
			"a hole":  strings.Repeat("\x00", logtext.MaxLine+1) + text,
			"colours": "\x1b[1;31m" + strings.ReplaceAll(text, "\n", "\x1b[0m\x1b[K\n\x1b[32m"),
		} {
			assert.Equal(t, want, describe(read(t, logtext.Options{}, written).records), "%s, %s", name, way)
		}
	}
}

func TestTheReaderSaysWhatItWaitsFor(t *testing.T) {
	for text, want := range map[string]logtext.Wait{
		"":                                   logtext.WaitNone,
		"\x00\x00\n":                         logtext.WaitNone,
		`{"level":50,"msg":"a"}` + "\n":      logtext.WaitNone,
		"ERROR a\n":                          logtext.WaitTraceStart,
		"ERROR a\r":                          logtext.WaitTraceStart,
		"ERROR a\nround is over\n":           logtext.WaitTraceStart,
		"ERROR a\njava.io.IOException: b\n":  logtext.WaitTraceEnd,
		"ERROR a\n\tat A.b(A.java:1)\n":      logtext.WaitTraceEnd,
		"panic: a\n":                         logtext.WaitTraceEnd,
		"Traceback (most recent call last):": logtext.WaitLineEnd,
		"INFO a\nERR":                        logtext.WaitLineEnd,
		"2027-01-04T09:00:00Z stdout P a\n":  logtext.WaitLineEnd,
	} {
		h := newHarness(newParser(t, logtext.Options{}), logtext.Checkpoint{})
		h.Feed([]byte(text), modified)
		assert.Equal(t, want, h.Waiting(), "%q", text)
		h.Flush()
		assert.Equal(t, logtext.WaitNone, h.Waiting(), "%q", text)
		assert.EqualValues(t, len(text), h.Checkpoint().Offset, "%q", text)
	}
}

func TestAnErrorIsFoundWhereverItsWriterOutwaitsTheReader(t *testing.T) {
	for _, line := range []string{
		"2027-01-04 12:00:04 ERROR x", "[2027.01.04-12.00.04:000][ 42]LogCore: Error: x", "E0104 12:00:04.000000 7 a.go:1] x",
		`{"time":1799064004000,"msg":"x","level":50}`, "ts=2027-01-04T12:00:04Z level=error msg=x", "panic: x",
	} {
		for first := range len(line) {
			for second := first; second < len(line); second++ {
				h := newHarness(newParser(t, logtext.Options{MinSeverity: plog.SeverityNumberError}), logtext.Checkpoint{})
				h.finish(line[:first]).finish(line[first:second]).finish(line[second:] + "\nINFO next\n")
				told := slices.ContainsFunc(h.records, func(r logtext.Record) bool { return r.Message != "" })
				assert.True(t, told, "%q, %q, %q", line[:first], line[first:second], line[second:])
			}
		}
	}
}

func TestACrashAfterAPromptIsALineOfItsOwn(t *testing.T) {
	h := read(t, logtext.Options{MinSeverity: plog.SeverityNumberError}, "Loading the map").finish("panic: x\n")
	assert.Equal(t, "Fatal: panic: x\n", describe(h.records))
}

func TestTheLinesOfAnUnfinishedRecordCountAsHavingItsLevel(t *testing.T) {
	h := newHarness(newParser(t, logtext.Options{}), logtext.Checkpoint{})
	h.Feed([]byte("ERROR x\n\tat A.b(A.java:1)\n"), modified)
	assert.Equal(t, logtext.Stats{Format: "text", Lines: 2, Leveled: 2}, h.Stats())
}

func TestAWriterThatFallsQuietIsNotHeldBackByABusyOne(t *testing.T) {
	h := newHarness(newParser(t, logtext.Options{MinSeverity: plog.SeverityNumberError}), logtext.Checkpoint{})
	h.Feed([]byte("2027-01-04T09:00:59Z stderr F ERROR a\n2027-01-04T09:01:00Z stdout F INFO b\n"), modified)
	assert.Empty(t, h.records)
	h.Feed([]byte("2027-01-04T09:01:01Z stdout F INFO c\n"), modified)
	assert.Len(t, h.records, 1)
}

func TestHugeAndBinaryInputIsBoundedAndReported(t *testing.T) {
	h := newHarness(newParser(t, logtext.Options{}), logtext.Checkpoint{})
	h.Feed([]byte("ERROR "), modified)
	piece := bytes.Repeat([]byte("é"), 32<<10)
	for range 1 << 10 {
		h.Feed(piece, modified)
	}
	h.finish("\nERROR endless\n" + strings.Repeat("\tat A.b(A.java:1)\n", 100_000) + "INFO next\n")
	require.Len(t, h.records, 3)
	for _, r := range h.records[:2] {
		assert.Equal(t, plog.SeverityNumberError, r.Severity)
		assert.InDelta(t, logtext.MaxRecord-8, len(r.Message), 8)
	}
	assert.EqualValues(t, 3, h.Stats().Cut, "one line and two records")

	noise := make([]byte, 1<<20)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, err)
	h = read(t, logtext.Options{MinSeverity: plog.SeverityNumberError}, string(noise))
	assert.Equal(t, "binary", h.Stats().Format)
	assert.Empty(t, h.records)

	h = read(t, logtext.Options{}, "ERROR \xee\xf8\xe8\xe1\xea\xe0\n")
	assert.Equal(t, "Error: îøèáêà\n", describe(h.records), "text in an old encoding is not binary")
}

// checkReader checks what must hold for any input.
func checkReader(t *testing.T, parser, strict *logtext.Parser, text string, seed uint64) {
	want := newHarness(parser, logtext.Checkpoint{}).finish(text)
	starts := map[int64]bool{}
	var severe []logtext.Record
	for _, r := range want.records {
		require.False(t, starts[r.Start], "two records start at %d", r.Start)
		require.True(t, r.Start < r.End && r.End <= int64(len(text)))
		require.True(t, utf8.ValidString(r.Message+" "+r.Stack+" "+r.Level+fmt.Sprint(r.Attributes)), "%+v", r)
		starts[r.Start] = true
		if r.Severity >= plog.SeverityNumberError {
			severe = append(severe, r)
		}
	}
	require.Equal(t, severe, newHarness(strict, logtext.Checkpoint{}).finish(text).records, "min_severity only passes over")

	random := rand.New(rand.NewPCG(seed, 0))
	split := newHarness(parser, logtext.Checkpoint{})
	var last logtext.Checkpoint
	for rest := text; rest != ""; {
		n := min(len(rest), 1+random.IntN(1<<random.IntN(9)))
		split.Feed([]byte(rest[:n]), modified)
		rest = rest[n:]
		from := split.Checkpoint()
		if from == last {
			continue
		}
		last = from
		again := newHarness(parser, from).finish(text[from.Offset:]).records
		tail := slices.DeleteFunc(slices.Clone(want.records), func(r logtext.Record) bool { return r.Start < from.Offset })
		require.Equal(t, describe(byStart(tail)), describe(byStart(again)), "after a restart at %d", from.Offset)
		require.True(t, slices.EqualFunc(tail, again, func(a, b logtext.Record) bool { return a.Start == b.Start }))
		require.GreaterOrEqual(t, len(split.records), len(want.records)-len(tail), "all before %d has been yielded", from.Offset)
	}
	split.Flush()
	require.Equal(t, want.records, split.records)
	require.Equal(t, want.Stats(), split.Stats())
	require.True(t, utf8.ValidString(parser.Text(text, modified).Message))
}

func byStart(records []logtext.Record) []logtext.Record {
	slices.SortFunc(records, func(a, b logtext.Record) int { return cmp.Compare(a.Start, b.Start) })
	return records
}

func FuzzAnySplitOrRestartGivesTheSameRecords(f *testing.F) {
	for _, text := range fixtures(f) {
		f.Add(text, uint64(1))
	}
	f.Add(`{"MESSAGE":,"log":\n"}`+"\n"+`{"log":\n"`, uint64(1))
	f.Add(toUTF16(f, unicode.LittleEndian, "INFO \u0a0d\r\nERROR 🎲\r\n\tat A.b(A.java:1)\r\nINFO c"), uint64(2))
	parser, strict := newParser(f, logtext.Options{}), newParser(f, logtext.Options{MinSeverity: plog.SeverityNumberError})
	f.Fuzz(func(t *testing.T, text string, seed uint64) { checkReader(t, parser, strict, text, seed) })
}

func TestShuffledLinesGiveTheSameRecordsAfterAnySplitOrRestart(t *testing.T) {
	var lines []string
	for _, text := range fixtures(t) {
		lines = slices.AppendSeq(lines, strings.Lines(text))
	}
	slices.Sort(lines)
	parser, strict := newParser(t, logtext.Options{}), newParser(t, logtext.Options{MinSeverity: plog.SeverityNumberError})
	wrappers := []string{"2027-01-04T09:00:00Z stdout F ", "2027-01-04T09:00:00Z stderr F ", "2027-01-04T09:00:01Z stdout P ", ""}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		var text strings.Builder
		for range 20 {
			text.WriteString(wrappers[max(random.IntN(len(wrappers)), int(seed%4))] + lines[random.IntN(len(lines))])
		}
		checkReader(t, parser, strict, text.String(), seed)
	}
}

var ordinaryLines = map[string]string{
	"text":   "2027-01-04 09:00:00.120 INFO [match] player 76 joined room eu-12 after 35 ms in the queue\n",
	"bare":   "player 76 joined room eu-12 after 35 ms in the queue\n",
	"unreal": "[2027.01.04-09.00.00:120][ 17]LogNet: player 76 joined room eu-12 after 35 ms in the queue\n",
	"json":   `{"level":30,"time":1799053200120,"pid":7,"hostname":"node-a","room":"eu-12","ms":35,"msg":"player 76 joined"}` + "\n",
	"logfmt": `time=2027-01-04T09:00:00.120Z level=INFO msg="player 76 joined" room=eu-12 ms=35` + "\n",
	"cri":    "2027-01-04T09:00:00.120000000Z stdout F 2027-01-04 09:00:00.120 INFO [match] player 76 joined room eu-12\n",
	"docker": `{"log":"INFO [match] player 76 joined room eu-12\n","stream":"stdout","time":"2027-01-04T09:00:00.120000000Z"}` + "\n",
	"syslog": "Jan  4 09:00:00 node-a arena[77]: INFO [match] player 76 joined room eu-12\n",
}

func TestAnOrdinaryLineAllocatesNothing(t *testing.T) {
	for name, line := range ordinaryLines {
		data := []byte(strings.Repeat(line, 100))
		reader := newParser(t, logtext.Options{}).NewReader(logtext.Checkpoint{}, func(*logtext.Record) {})
		assert.EqualValues(t, 1, testing.AllocsPerRun(5, func() { reader.Feed(data, modified) }), "%s: only the copy of what is fed", name)
	}
}

func BenchmarkLine(b *testing.B) {
	const lines = 500
	for name, line := range ordinaryLines {
		for _, least := range []plog.SeverityNumber{plog.SeverityNumberTrace, plog.SeverityNumberError} {
			b.Run(name+"/"+least.String(), func(b *testing.B) {
				data := []byte(strings.Repeat(line, lines))
				reader := newParser(b, logtext.Options{MinSeverity: least}).NewReader(logtext.Checkpoint{}, func(*logtext.Record) {})
				for b.Loop() {
					reader.Feed(data, modified)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*lines), "ns/line")
			})
		}
	}
}

func TestDamagedLinesGiveTheSameRecordsAfterAnySplitOrRestart(t *testing.T) {
	const damage = "\n\r\x00\x1b\xff\\\"[]{}<>:=|,. \t-#0é"
	all := fixtures(t)
	names := slices.Sorted(maps.Keys(all))
	parser, strict := newParser(t, logtext.Options{}), newParser(t, logtext.Options{MinSeverity: plog.SeverityNumberError})
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 2))
		lines := slices.Collect(strings.Lines(all[names[random.IntN(len(names))]]))
		lines = lines[random.IntN(len(lines)):]
		text := strings.Join(lines[:min(len(lines), 6)], "")
		for range 1 + random.IntN(6) {
			at := random.IntN(len(text))
			text = text[:at] + string([]byte{damage[random.IntN(len(damage))]}) + text[min(len(text), at+random.IntN(1<<random.IntN(7))):]
		}
		checkReader(t, parser, strict, text, seed)
	}
}
