package logtext_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

func only(t *testing.T, options logtext.Options, line string) logtext.Record {
	records := read(t, options, line).records
	require.Len(t, records, 1, line)
	return records[0]
}

func TestTimesInTheirUsualSpellings(t *testing.T) {
	for _, line := range []string{
		"2027-01-04T12:00:04Z ERROR x",
		"2027-01-04T14:00:04.000+02:00\terror\tx",
		"2027-01-04 06:30:04,000 -0530 - shop - ERROR - x",
		"2027-01-04 21:00:04.000 +09 [77] ERROR:  x",
		"2027-01-04 15:00:04.000 MSK [77] ann@shop ERROR:  x",
		"2027-01-04 13:00:04 CET [77]: [3-1] user=ann,db=shop,app=psql,client=::1 ERROR:  x",
		"2027-01-04 13:00:04 +0100 CET ERROR x",
		"2027-01-04 13:00:04 GMT+0100 ERROR x",
		"2027/01/04 12:00:04 [error] 7#7: *3 x",
		"[2027.01.04-12.00.04:000][ 42]LogCore: Error: x",
		"[12:00:04] [Server thread/ERROR]: x",
		"[12:00:04 ERROR]: x",
		"Jan  4 12:00:04 node-1 game[7]: ERROR x",
		"Jan 04, 2027 12:00:04 PM SEVERE: x",
		"[Mon Jan 04 12:00:04.000000 2027] [core:error] x",
		"04-Jan-2027 12:00:04.000 SEVERE x",
		"04.01.2027 12:00:04 ERR x",
		"L 01/04/2027 - 12:00:04: ERROR x",
		"ERROR 2027-01-04 12:00:04 x",
		"[ERROR] [2027-01-04 12:00:04] x",
		"E, [2027-01-04T12:00:04.000000 #7] ERROR -- : x",
		"[2027-01-04T12:00:04Z ERROR arena::shop] x",
		"[2027-01-04 12:00:04] shop.ERROR: x",
		"[2027-01-04 12:00:04.000] [shop] [error] x",
		"2027-01-04 12:00:04.000 | ERROR    | x",
		"2027-01-04T12:00:04Z error: x",
		`time="2027-01-04T12:00:04Z" level=error msg=x`,
		`2027-01-04T12:00:04Z level=error msg=x`,
		`{"ts":1799064004000000000,"level":"error","msg":"x"}`,
	} {
		r := only(t, logtext.Options{}, line)
		assert.Equal(t, "Error x 2027-01-04T12:00:04Z", fmt.Sprint(r.Severity, " ", r.Message, " ", r.Time.Format(time.RFC3339)), line)
	}
}

func TestALevelCountsOnlyWhereALoggerPutsOne(t *testing.T) {
	for want, lines := range map[string][]string{
		"Unspecified": {
			"12:00:01 saw no error", "12:00:01 Critical hit for 50", "12:00:01 Alert sent", "the last match had no ERROR",
			"12:00:01 GET /api/ERROR 200", "player=ann level=3", "[error-reporter] started", "12:00:01 state=ERROR is unused",
			"ERROR_COUNT is 0", "at least two players are needed", "lastError: none", "Room:Join(Player)", "/srv/arena/maps:3",
			"2027-01-04 12:00:01 ann said \"ERROR\"", "Errors: 0", "12:00:01 <ann> error: lol",
		},
		"Info": {
			"12:00:01 INFO panic: no", "[info] ERROR counter was reset", "12:00:01 [ErrorHandler] INFO x", "12:00:01 - error - INFO - x",
			"LogChat: panic: lol", `level=info msg="level=error"`, "12:00:01 INFO NullReferenceException: was fixed", " INFO x",
			`{"msg":"\"level\":\"error\"","level":"info"}`, `{"req":{"level":"error"},"level":"info"}`, "12:00:01 [7] LOG:  statement: ERROR",
		},
		"Error": {
			"12:00:01 [Log] ERROR x", "12:00:01 [debug-worker] ERROR x", "12:00:01 - debug - ERROR - x", "12:00:01 main ERROR x",
			"HTTP ERROR 500", "CONFIG ERROR: x", "LOG ERROR: x", "Error saving the world", "12:00:01 Error saving the world", "ERRO[0000] x",
			"KeyError: 'INFO'", "12:00:01 payout: FAIL", "   12.345 Error Room.cpp:9: x", "\tERROR x", "error: x", "npm ERR! x",
			"12:00:01 TypeError: INFO is undefined", "[Error] x", "shop: error: x", `level=error could not save`, "12:00:01 <Error> x",
		},
		"Fatal": {
			"panic: INFO", "12:00:01 panic: x", "fatal error: all goroutines are asleep", "FATAL ERROR: Reached heap limit",
			"./start.sh: line 3:    77 Segmentation fault      ./arena", "terminate called after throwing an instance of 'int'",
			"[04-Jan-2027 12:00:01 UTC] PHP Fatal error:  Uncaught Exception: x", "Fatal error: [File:Room.cpp] [Line: 3]",
		},
	} {
		for _, line := range lines {
			r := only(t, logtext.Options{}, line)
			assert.Equal(t, want, r.Severity.String(), line)
			assert.NotEmpty(t, r.Message, line)
		}
	}
}

func TestAnAmbiguousZoneIsReportedUnlessItIsTheConfiguredOnes(t *testing.T) {
	const line = "2027-01-04 20:00:00 CST ERROR x"
	h := read(t, logtext.Options{}, line)
	assert.Equal(t, "CST", h.Stats().UnknownZone)
	assert.Equal(t, 20, h.records[0].Time.Hour())

	shanghai, err := time.LoadLocation("Asia/Shanghai")
	require.NoError(t, err)
	h = read(t, logtext.Options{Zone: shanghai}, line)
	assert.Empty(t, h.Stats().UnknownZone)
	assert.Equal(t, 12, h.records[0].Time.Hour())
}

func TestUnrealsTimesAreInUTCUnlessAZoneIsNamed(t *testing.T) {
	const line = "[2027.01.04-12.00.04:000][ 42]LogCore: Error: x"
	tokyo, local := time.FixedZone("JST", 9*60*60), time.Local
	assert.Equal(t, 3, only(t, logtext.Options{Zone: tokyo}, line).Time.Hour())

	time.Local = tokyo
	t.Cleanup(func() { time.Local = local })
	assert.Equal(t, 12, only(t, logtext.Options{Zone: time.Local}, line).Time.Hour())
	assert.Equal(t, 3, only(t, logtext.Options{Zone: time.Local}, "2027-01-04 12:00:04 ERROR x").Time.Hour())
}

func TestAMissingDateOrYearIsTheLatestThatFits(t *testing.T) {
	for line, want := range map[string]string{
		"[17:00:00] a": "2027-01-04 17:00:00", "[23:59:59] a": "2027-01-03 23:59:59",
		"Dec 31 23:59:59 a": "2026-12-31 23:59:59", "2027-02-30 10:00:00 a": "0001-01-01 00:00:00",
	} {
		assert.Equal(t, want, only(t, logtext.Options{}, line).Time.Format(time.DateTime), line)
	}
}

func TestFieldsAndPatternDescribeOtherShapes(t *testing.T) {
	options := logtext.Options{
		Fields: logtext.Fields{
			Severity: "meta.grade | grade", Message: "what", Time: "meta.at", Game: "meta.world.name",
			Attributes: map[string]string{"team": "owner"},
		},
		Pattern: `^(?P<level>\w)~(?P<time>\d+)~(?P<message>.*)`,
	}
	const log = `{"level":"info","meta":{"grade":"error","at":1799064004,"world.name":"arena"},"msg":"no","what":"a","owner":7}` +
		"\nE~1799064005~b\n\tat A.b(A.java:1)\npanic: c\n"
	assert.Equal(t, `Error: a
  2027-01-04T12:00:04Z, game.name=arena, team=7
Error: b
  | 	at A.b(A.java:1)
  2027-01-04T12:00:05Z
Fatal: panic: c
`, describe(read(t, options, log).records))

	for pattern, want := range map[string]string{"(": "pattern: error parsing", "(.*)": "needs a group"} {
		_, err := logtext.NewParser(logtext.Options{Pattern: pattern})
		assert.ErrorContains(t, err, want)
	}
}

func TestTextIsOneRecord(t *testing.T) {
	parser := newParser(t, logtext.Options{MinSeverity: plog.SeverityNumberFatal})
	for text, want := range map[string]string{
		"":                "Unspecified ",
		"12:00:00 WARN a": "Warn a",
		"ERROR a\nb":      "Error a\nb",
		"12:00:00 INFO start\npsql: error: refused":                                  "Error refused",
		"INFO 50%\rERROR a\r\nINFO b":                                                "Error a",
		"a\nb\nc\nERROR d":                                                           "Error d\na\nb\nc",
		"ERROR a\nINFO b\nINFO c\nFATAL d":                                           "Fatal a\nd",
		strings.Repeat("INFO a\n", 200_000) + "TypeError: b":                         "Error TypeError: b",
		`{"log":"INFO a\nERROR b\n\tat A.b(A.java:1)\n"}`:                            "Error b\n\tat A.b(A.java:1)",
		` {"level":"error","msg":"a"}`:                                               "Error a",
		"INFO:root:ready\nERROR:root:no disk\nbye":                                   "Error root:no disk\nbye",
		"12:00:00 INFO a\n12:00:01 ERROR b":                                          "Error b",
		`{"level":30,"time":1800000000,"msg":"a"}` + "\n" + `{"level":50,"msg":"b"}`: "Error b",
		"starting\nERROR a":                                                          "Error starting\nERROR a",
		"INFO a\npanic: b":                                                           "Fatal panic: b",
		`{"log":"{\"level\":50}\n"}`:                                                 `Error {"level":50}`,
		`{"text":"{\"msg\":\"a\"}"}`:                                                 "Unspecified a",
		"{\n \"level\": \"error\"\n}":                                                "Error {\n \"level\": \"error\"\n}",
	} {
		r := parser.Text(text, modified)
		assert.Equal(t, want, fmt.Sprint(r.Severity, " ", r.Message), text)
	}
}

func TestTheFieldPicksTheScaleOfALevelsNumber(t *testing.T) {
	for _, c := range [][3]string{
		{"level", "20", "Debug"}, {"level", "30.0", "Info"}, {"level", "40", "Warn"}, {"level", "50", "Error"}, {"level", "60", "Fatal"},
		{"levelno", "30", "Warn"}, {"levelno", "40", "Error"}, {"PRIORITY", "3", "Error"}, {"", "6", "Info"}, {"", "0", "Fatal"},
		{"severity_number", "17", "Error"}, {"severityNumber", "0", "Unspecified"}, {"level", "400", "Error"}, {"level", "20000", "Info"},
		{"", "ERROR+2", "Error"}, {"", "Warning", "Warn"}, {"", "loud", "Unspecified"}, {"", "3 rows", "Unspecified"},
	} {
		assert.Equal(t, c[2], logtext.Level(c[0], c[1]).String(), c)
	}
}

func TestLinesJoinIntoRecords(t *testing.T) {
	const (
		python = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 1\n"
		java   = "java.io.IOException: x\n\tat A.b(A.java:1)\nCaused by: y\n\t... 9 more\n"
	)
	// Each record is given as its severity and its number of lines. A traceback repeats its last line first.
	for log, want := range map[string]string{
		"12:00:00 INFO an error budget\n12:00:01 saw no error":            "Info 1, Unspecified 1",
		"12:00:00 ERROR a\n" + python + "12:00:01 INFO b":                 "Error 5, Info 1",
		"12:00:00 WARN a\n" + python + python:                             "Warn 1, Error 4, Error 4",
		"12:00:00 WARN a\n" + java + "12:00:01 INFO b\n" + java:           "Warn 5, Info 1, Error 4",
		"ready\nError: x\n    at f (a.js:1:2)\nready":                     "Unspecified 1, Error 2, Unspecified 1",
		"ERROR:root:a\n" + python + "INFO:root:b":                         "Error 5, Info 1",
		"12:00:00 TypeError: x\n12:00:00     at f (a.js:1:2)\n12:00:01 b": "Error 2, Unspecified 1",
		"SCRIPT ERROR: @shop/main.lua:27: nil\n> handler (@shop/a:80)":    "Error 2",
		"[2026.10.18-12.00.04:000][ 4]LogCore: Error: Assertion failed: a\n[2026.10.18-12.00.04:000][ 4]LogCore: Error: [Callstack] 0x1 Game!f()": "Fatal 2",
		"12:00:00 ERROR a\nround is over\nmatch started":                            "Error 1, Unspecified 1, Unspecified 1",
		"12:00:00 ERROR query failed:\nselect 1\nround is over":                     "Error 2, Unspecified 1",
		"12:00:00 ERROR a\n" + java + java + "panic: b\npanic: b":                   "Error 5, Error 4, Fatal 1, Fatal 1",
		"12:00:00 WARN a\nNullReferenceException: b\nA.B () (at A.cs:1)":            "Warn 1, Error 2",
		"12:00:00 WARN a\nError: b\n    at f (a.js:1:2)\n12:00:00 WARN a\nError: c": "Warn 3, Warn 1, Error 1",
		"SyntaxError: a\n    at f (a.js:1:2)\n\nNode.js v20.0.0":                    "Fatal 4",
		"Crash!!!\nat 0x10\nCrash!!!":                                               "Fatal 2, Fatal 1",
		"ERROR " + strings.Repeat("x", 1<<20) + "\nINFO b":                          "Error 1, Info 1",
	} {
		var got []string
		for _, r := range read(t, logtext.Options{}, log).records {
			got = append(got, fmt.Sprint(r.Severity, " ", 1+strings.Count(r.Message, "\n")))
		}
		assert.Equal(t, want, strings.Join(got, ", "), "%.200s", log)
	}
}
