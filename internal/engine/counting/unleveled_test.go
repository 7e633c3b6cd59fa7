package counting_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
)

var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// counted gives a counter the same read-only batch twice, and returns each group's count and sample.
func counted(t *testing.T, logs plog.Logs, conditions ...string) (groups []string) {
	config, rule := counting.NewConfig(), counting.NewRule()
	rule.Conditions = conditions
	config.Rules = []counting.Rule{rule}
	c, err := counting.New(config, counting.KeepForThreshold, map[string]store.Part{})
	require.NoError(t, err)
	c.Resume()
	logs.MarkReadOnly()
	for range 2 {
		c.Begin(now)
		for r := range record.All(logs) {
			c.Count(t.Context(), r)
		}
		c.End(func(touched []*counting.Group) {
			for _, g := range touched {
				c.TakeSample(g)
			}
		})
	}
	assert.EqualValues(t, 2*logs.LogRecordCount(), c.Stats.Records)
	for g := range c.PeekWithTexts(c.Keys()) {
		groups = append(groups, fmt.Sprint(g.Tally().Count, " ", g.LatestError()))
	}
	slices.Sort(groups)
	return groups
}

// batchOf has a record for each line, which fill completes as a receiver would.
func batchOf(text string, fill func(log plog.LogRecord, line string)) plog.Logs {
	logs, records := record.NewBatch()
	for line := range strings.SplitSeq(text, "\n") {
		log := records.AppendEmpty()
		log.SetObservedTimestamp(pcommon.NewTimestampFromTime(now))
		log.Body().SetStr(line)
		fill(log, line)
	}
	return logs
}

func fromFile(log plog.LogRecord, _ string) { log.Attributes().PutStr("log.file.name", "a.log") }

func TestTheStockReceiversNeedNoTransform(t *testing.T) {
	// The stock receivers trim each line's indent.
	const text = "INFO ERROR counter was reset\nERROR no seats\nERROR no seats\nERROR tick failed\n" +
		"java.io.IOException: no disk\nat a.Room.tick(Room.java:4)\nround is over"
	for name, fill := range map[string]func(plog.LogRecord, string){
		"file_log": fromFile,
		"journald": func(log plog.LogRecord, line string) {
			require.NoError(t, log.Body().FromRaw(map[string]any{"MESSAGE": line, "PRIORITY": "6", "_PID": "7"}))
		},
		"syslog": func(log plog.LogRecord, line string) {
			log.Body().SetStr("<14>1 2027-01-04T12:00:00Z node-a arena 7 - - " + line)
			log.SetSeverityNumber(plog.SeverityNumberInfo)
			log.SetSeverityText("info")
			log.Attributes().PutInt("facility", 1)
		},
	} {
		want := []string{"1 tick failed\njava.io.IOException: no disk\n\tat a.Room.tick(Room.java:4)", "2 no seats"}
		assert.Equal(t, want, counted(t, batchOf(text, fill)), name)
	}
}

func TestABodyOfBytesIsText(t *testing.T) {
	for level, want := range map[plog.SeverityNumber][]string{
		plog.SeverityNumberUnspecified: {"1 no seats"},
		plog.SeverityNumberError:       {"1 ERROR no seats", "1 INFO ready"},
	} {
		assert.Equal(t, want, counted(t, batchOf("INFO ready\nERROR no seats", func(log plog.LogRecord, line string) {
			log.Body().SetEmptyBytes().FromRaw([]byte(line))
			log.SetSeverityNumber(level)
		})))
	}
}

func TestLinesOfTwoFilesAreNotJoined(t *testing.T) {
	logs := batchOf("WARN slow\njava.io.IOException: no disk", func(log plog.LogRecord, line string) {
		log.Attributes().PutStr("log.file.path", line[:4])
	})
	assert.Equal(t, []string{"1 java.io.IOException: no disk"}, counted(t, logs))
}

func TestConditionsSeeWhatWasReadAndTheBodyAsItCame(t *testing.T) {
	const text = "INFO ready\nWARN slow tick\n" + `{"level":30,"job":"payout","msg":"skipped"}`
	for condition, want := range map[string]string{
		"log.severity_number >= SEVERITY_NUMBER_WARN": "1 slow tick",
		`IsMatch(log.body, "^WARN")`:                  "1 slow tick",
		`log.attributes["job.name"] == "payout"`:      "1 skipped",
	} {
		assert.Equal(t, []string{want}, counted(t, batchOf(text, fromFile), condition), condition)
	}
}

func TestTextIsNotReadTwiceOrAgainstItsSeverity(t *testing.T) {
	logs := batchOf("ERROR a", func(log plog.LogRecord, _ string) { log.SetSeverityText("info") })
	assert.Empty(t, counted(t, logs))

	logs = batchOf("ERROR a", fromFile)
	logs.ResourceLogs().At(0).ScopeLogs().At(0).Scope().SetName(logtext.Scope)
	assert.Empty(t, counted(t, logs))
}

func TestThePrivateFieldsOfALineLeaveItsMessage(t *testing.T) {
	for line, want := range map[string]string{
		`{"level":"error","msg":"Notchless fell","player":"Notchless"}`:                              "[redacted] fell",
		`{"level":"error","msg":"René fell","ctx":[{"user":{"name":"Ren\u00e9"}}],"torn":"`:          "[redacted] fell",
		`{"level":"error","msg":"sesame-1 is refused","db":{"password":"sesame-1"}}`:                 "[redacted] is refused",
		`{"text":"{\"level\":50,\"msg\":\"Notchless fell\",\"nick\":\"Notchless\"}"}`:                "[redacted] fell",
		`{"MESSAGE":"ERROR Notchless fell","PRIORITY":"6","PLAYER_NAME":"Notchless"}`:                "[redacted] fell",
		`{"level":"error","msg":"Notchless fell","ratio":NaN,"player": "Notchless"}`:                 "[redacted] fell",
		`{"level":"error","msg":"Notchless fell","url":"/kick?player=Notchless&why=1"}`:              "[redacted] fell",
		`2027/01/04 12:00:00 ERROR Notchless fell at {1 2} player=Notchless`:                         "[redacted] fell at {1 2} player=[redacted]",
		`{"level":"error","msg":"postgres says expired","user":"postgres","session":"expired"}`:      "postgres says expired",
		`{"level":"error","msg":"sesame77 is refused","authorization":"Bearer sesame77"}`:            "[redacted] is refused",
		`level=error msg="Big Al fell" player="Big Al"`:                                              "[redacted] fell",
		"12:00:00\tERROR\tNotchless fell\t" + `{"player": "Notchless"}`:                              "[redacted] fell\t" + `{"player": "[redacted]"}`,
		`{"level":"error","body":"no seats are left","ip":"10.0.0.1","tokens":12,"player":"left_4"}`: "no seats are left",
	} {
		var fields map[string]any
		isJSON := json.Unmarshal([]byte(line), &fields) == nil
		if fields["MESSAGE"] == nil {
			assert.Equal(t, []string{"1 " + want}, counted(t, batchOf(line, fromFile)), line)
		}
		if isJSON {
			asMap := func(log plog.LogRecord, _ string) { require.NoError(t, log.Body().FromRaw(fields)) }
			assert.Equal(t, []string{"1 " + want}, counted(t, batchOf(line, asMap)), line)
		}
	}
}

func TestBytesAreNeverShownAsBase64(t *testing.T) {
	groups := counted(t, batchOf("", func(log plog.LogRecord, _ string) {
		log.SetSeverityNumber(plog.SeverityNumberError)
		require.NoError(t, log.Body().FromRaw(map[string]any{"said": []any{[]byte("Notchless has password=sesame")}}))
		log.Attributes().PutEmptyBytes("player.name").FromRaw([]byte("Notchless"))
	}))
	assert.Equal(t, []string{`1 {"said":["[redacted] has password=[redacted]"]}`}, groups)
}

func TestErrorsInOtherEncodingsAreReadAndKeptApart(t *testing.T) {
	// In Windows-1251, "no disk" and "no base", whose words are of one length.
	assert.Len(t, counted(t, batchOf("ERROR \xed\xe5\xf2 \xe4\xe8\xf1\xea\nERROR \xed\xe5\xf2 \xe1\xe0\xe7\xfb", fromFile)), 2)
	withSeverity := func(log plog.LogRecord, _ string) { log.SetSeverityNumber(plog.SeverityNumberError) }
	assert.Len(t, counted(t, batchOf("\xed\xe5\xf2 \xe4\xe8\xf1\xea\n\xed\xe5\xf2 \xe1\xe0\xe7\xfb", withSeverity)), 2)
	assert.Equal(t, []string{"1 café is full"}, counted(t, batchOf("ERROR caf\xe9 is full", fromFile)))
	assert.Equal(t, []string{"1 no"}, counted(t, batchOf("\xff\xfeE\x00R\x00R\x00O\x00R\x00 \x00n\x00o\x00", fromFile)))
}
