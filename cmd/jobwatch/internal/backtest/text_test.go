package backtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimesAndLevelsInTheirUsualSpellings(t *testing.T) {
	for _, line := range []string{
		"2026-10-18T12:00:04Z ERROR x",
		"2026-10-18T14:00:04.000+02:00\terror\tx",
		"2026-10-18 06:30:04,000 -0530 - shop - ERROR - x",
		"2026-10-18 12:00:04.000 UTC [77] ERROR:  x",
		"2026/10/18 12:00:04 [error] 7#7: x",
		"[2026.10.18-12.00.04:000][ 42]LogCore: Error: x",
		"[12:00:04] [Server thread/ERROR]: x",
		"[12:00:04 ERROR]: x",
		"Oct 18 12:00:04 node-1 game[7]: ERROR x",
		"Oct 18, 2026 12:00:04 PM SEVERE: x",
		"18-Oct-2026 12:00:04.000 SEVERE [main] x",
		"18.10.2026 12:00:04 ERR x",
		"10/18/2026 12:00:04 ERROR x",
		"ERROR 2026-10-18 12:00:04 x",
		"[ERROR] [2026-10-18 12:00:04] x",
		`time="2026-10-18T12:00:04Z" level=error msg=x`,
		"\x1b[31m2026-10-18 12:00:04 ERROR\x1b[0m x",
	} {
		got := records(t, line)
		require.Len(t, got, 1, line)
		assert.Equal(t, noon.Add(4*time.Second), got[0].Time(noon), line)
		assert.Equal(t, "Error", got[0].Severity().String(), line)
	}
}

func TestTimesWithoutADateOrYearRollOver(t *testing.T) {
	for log, want := range map[string]time.Duration{
		"[23:59:59] a\n[00:00:01] b":           2 * time.Second,
		"Dec 31 23:59:59 a\nJan  1 00:00:02 b": 3 * time.Second,
	} {
		got := records(t, log)
		assert.Equal(t, want, got[1].Time(noon).Sub(got[0].Time(noon)), log)
	}
}

func TestLinesJoinIntoRecords(t *testing.T) {
	const (
		python = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 1\n"
		java   = "java.io.IOException: x\n\tat A.b(A.java:1)\nCaused by: y\n\t... 9 more\n"
	)
	// Each record is given as its severity and its number of lines.
	for log, want := range map[string]string{
		"12:00:00 INFO an error budget\n12:00:01 saw no error":            "Info 1, Unspecified 1",
		"12:00:00 ERROR a\n" + python + "12:00:01 INFO b":                 "Error 4, Info 1",
		"12:00:00 WARN a\n" + python + python:                             "Warn 1, Error 3, Error 3",
		"12:00:00 WARN a\n" + java + "12:00:01 INFO b\n" + java:           "Warn 5, Info 1, Error 4",
		"ready\nError: x\n    at f (a.js:1:2)\nready":                     "Unspecified 1, Error 2, Unspecified 1",
		"ERROR:root:a\n" + python + "INFO:root:b":                         "Error 4, Info 1",
		"12:00:00 TypeError: x\n12:00:00     at f (a.js:1:2)\n12:00:01 b": "Error 2, Unspecified 1",
		"SCRIPT ERROR: @shop/main.lua:27: nil\n> handler (@shop/a:80)":    "Error 2",
		"[2026.10.18-12.00.04:000][ 4]LogCore: Error: Assertion failed\n[2026.10.18-12.00.04:000][ 4]LogCore: Error: [Callstack] 0x1 Game!f()": "Error 2",
		"ERROR " + strings.Repeat("x", 1<<20) + "\nINFO b": "Error 1, Info 1",
	} {
		var got []string
		for _, r := range records(t, log) {
			got = append(got, fmt.Sprint(r.Severity(), " ", 1+strings.Count(r.Message(), "\n")))
		}
		assert.Equal(t, want, strings.Join(got, ", "), "%.200s", log)
	}
}
