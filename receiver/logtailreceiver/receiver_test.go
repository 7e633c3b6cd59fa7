package logtailreceiver

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/follow"
)

func TestBadConfigurationsAreRefused(t *testing.T) {
	for config, want := range map[string]string{
		"lookback: 1d":                     "include is required",
		"include: ['[a']":                  `include: "[a" is not a pattern`,
		logs + "exclude: ['']":             `exclude: "" is not a pattern`,
		logs + "min_severity: loud":        `min_severity is "loud"`,
		logs + "timezone: Mars":            `timezone is "Mars"`,
		logs + "pattern: '^x'":             "pattern needs a group",
		logs + "silent_after: 10":          "silent_after",
		logs + "lookback: -1h":             "lookback is -1h",
		logs + "fields: {severty: status}": "severity",
	} {
		assert.ErrorContains(t, configtest.Load(defaultConfig(), config), want)
	}
}

func TestReadingIsHeldBackWhileThePipelineRefuses(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.refuse(errRefused)
		h.append("server.log", "ERROR one\n")
		h.expect()
		h.append("server.log", "ERROR two\n")
		h.append("brief.log", "ERROR in a file that is soon deleted\n")
		h.settle()
		h.remove("brief.log")
		h.expect()
		assert.ErrorIs(t, h.host.Status().Err(), errRefused)
		assert.Positive(t, h.tail().BehindBytes)

		h.refuse(nil)
		h.expect("one", "two", "in a file that is soon deleted")
		assert.NoError(t, h.host.Status().Err())
		assert.Zero(t, h.tail().BehindBytes)
	})
}

func TestNoOffsetIsStoredBeforeItsRecordsAreAccepted(t *testing.T) {
	for _, end := range []func(*harness){(*harness).kill, (*harness).stop} {
		inBubble(t, logs, func(h *harness) {
			h.start()
			h.refuse(errRefused)
			h.append("server.log", "ERROR one\nINFO done\n")
			h.settle()
			end(h)
			h.refuse(nil)
			h.start()
			h.expect("one")
		})
	}
}

func TestALineThatIsReadAgainHasTheSameID(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.answerWith(func(plog.Logs) error {
			h.host.Fail(errRefused)
			return nil
		})
		h.append("server.log", "ERROR same\nERROR same\nINFO done\n")
		h.expect("same", "same")
		h.kill()
		h.rename("server.log", "server.log.1")
		h.start()
		h.expect()
		assert.GreaterOrEqual(t, h.repeats, 2)
	})
}

func TestARejectedBatchIsReportedAndBlocksNothing(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.refuse(consumererror.NewPermanent(errRefused))
		h.append("server.log", "ERROR one\n")
		h.expect()
		assert.ErrorContains(t, h.host.Status().Err(), "rejected 1 for good")
		h.refuse(nil)
		h.append("server.log", "ERROR two\n")
		h.expect("two")
	})
}

func TestLastWordsAreReadAtShutdown(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.append("server.log", "FATAL out of memory\n")
		h.append("slow.log", "ERROR half a l")
		h.stop()
		assert.Equal(t, []string{"out of memory"}, h.errors())
		h.append("slow.log", "ine\n")
		h.start()
		h.expect("half a line")
	})
}

func TestQuietFilesCauseNoWrites(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.append("server.log", "ERROR one\n")
		h.start()
		h.expect("one")
		writes := h.host.Writes()
		h.pass(10 * time.Minute)
		assert.Equal(t, writes, h.host.Writes())
	})
}

func TestNotificationsWakeTheReceiver(t *testing.T) {
	h := newHarness(t, logs)
	h.notified = true
	h.append("server.log", "INFO started\n")
	h.start()
	h.receiver.loop.Stop() // What the loop would take is then left for the test.
	h.append("server.log", "ERROR one\n")
	h.append("other.log", "")
	var written, renamed bool
	require.Eventually(t, func() bool {
		news := h.receiver.watcher.take()
		for name := range news.written {
			written = written || h.receiver.watcher.files[name] != nil
		}
		renamed = renamed || news.renamed
		return written && renamed
	}, time.Minute, time.Millisecond)
}

func TestASecondSilenceOfTheFilesIsRecurring(t *testing.T) {
	inBubble(t, logs+"silent_after: 10m", func(h *harness) {
		for _, want := range []alert.Novelty{alert.New, alert.Recurring} {
			h.start()
			h.pass(11 * time.Minute)
			assert.Equal(t, want, h.expectAlerts("log_silent firing")[0].Novelty)
			h.append("server.log", "INFO tick\n")
			h.settle()
			h.expectAlerts("log_silent resolved")
			h.kill()
		}
	})
}

func TestSilenceRaisesAnAlertThatResolves(t *testing.T) {
	inBubble(t, logs+"silent_after: 10m\nresource: {host.name: node-7, game.name: arena-eu}", func(h *harness) {
		h.start()
		h.pass(9 * time.Minute)
		h.append("server.log", "INFO tick\n")
		h.pass(9 * time.Minute)
		h.stop()
		h.start()
		h.expectAlerts()
		h.pass(time.Minute + settleTime)
		a := h.expectAlerts("log_silent firing")[0]
		assert.Equal(t, "No log file of log_tail has grown for 10m0s on node-7", a.Summary)
		assert.Equal(t, "arena-eu", a.Game)
		assert.Equal(t, 1, h.receiver.Incidents(console.Query{State: "firing"}).Total)

		h.kill()
		h.start()
		h.settle()
		h.expectAlerts()
		h.append("server.log", "INFO tick\n")
		h.settle()
		assert.Equal(t, a.IncidentKey, h.expectAlerts("log_silent resolved")[0].IncidentKey)
		assert.Equal(t, 1, h.receiver.Incidents(console.Query{State: "resolved"}).Total)
	})
}

// A link to itself cannot be read even by root.
func TestAnUnreadableFileRaisesAnAlertThatResolves(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.link("brief.log", "brief.log")
		h.pass(3 * time.Second)
		h.remove("brief.log")
		h.settle()
		h.expectAlerts()

		h.link("loop.log", "loop.log")
		h.append("server.log", "ERROR one\n")
		h.expect("one")
		assert.Contains(t, h.expectAlerts("log_unreadable firing")[0].LatestError, "loop.log")
		assert.Contains(t, h.tail().Problems[0], "loop.log")

		h.stop()
		h.start()
		h.settle()
		h.expectAlerts()
		h.remove("loop.log")
		h.append("loop.log", "ERROR two\n")
		h.expect("two")
		h.expectAlerts("log_unreadable resolved")
		assert.Empty(t, h.tail().Problems)
	})
}

func TestTheViewSaysWhatIsReadAndWhatIsWrong(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		assert.Equal(t, []string{"no file matches"}, h.tail().Problems)

		h.append("plain.log", strings.Repeat("a player has joined\n", 25))
		h.settle()
		assert.Equal(t, []string{"no line has a level"}, h.tail().Problems)

		h.append("server.log", banner)
		h.settle()
		tail := h.tail()
		assert.Empty(t, tail.Problems)
		require.Len(t, tail.Notes, 1)
		assert.Contains(t, tail.Notes[0], "plain.log: no level has been found")
		assert.Equal(t, []int64{50, 25}, []int64{tail.Lines, tail.Leveled})
		require.Len(t, tail.Files.Items, 2)
		assert.Contains(t, tail.Files.Items[0].Path, "server.log")
		assert.Contains(t, tail.Formats, tail.Files.Items[0].Format)
	})
}

func TestADirectoryThatVanishesIsReportedAndResumed(t *testing.T) {
	inBubble(t, "include: [$DIR/mount/*.log, $DIR/*.log]", func(h *harness) {
		h.start()
		h.append("mount/server.log", "ERROR one\n")
		h.expect("one")
		h.rename("mount", "away")
		h.append("other.log", "ERROR elsewhere\n")
		h.expect("elsewhere")
		h.pass(time.Hour)
		assert.Equal(t, []string{"no file matches"}, h.tail().Problems)

		h.append("away/server.log", "ERROR two\n")
		h.rename("away", "mount")
		h.expect("two")
		assert.Empty(t, h.tail().Problems)
	})
}

func TestBinaryDataIsReportedAndStopsNoOtherFile(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		program, err := os.ReadFile(os.Args[0])
		require.NoError(t, err)
		h.append("core.log", string(program[:1<<20]))
		h.append("server.log", "ERROR one\n")
		h.start()
		h.expect("one")
		assert.Contains(t, strings.Join(h.tail().Notes, "\n"), "core.log: binary data")
	})
}

func TestAHugeLineIsCutAndStopsNoOtherFile(t *testing.T) {
	size := 1 << 30
	if testing.Short() {
		size = 16 << 20
	}
	inBubble(t, logs, func(h *harness) {
		h.append("huge.log", "ERROR ")
		for block := strings.Repeat("x", 1<<20); size > 0; size -= len(block) {
			h.append("huge.log", block)
		}
		h.append("huge.log", "\nERROR after it\n")
		h.append("server.log", "ERROR elsewhere\nINFO done\n")
		h.answerWith(func(plog.Logs) error {
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			assert.Less(t, memory.HeapAlloc, uint64(128<<20))
			return nil
		})
		h.start()
		h.settle()

		messages := h.errors()
		require.Len(t, messages, 3)
		assert.Equal(t, []string{"elsewhere", "after it"}, []string{messages[0], messages[2]})
		assert.LessOrEqual(t, len(messages[1]), logtext.MaxRecord)
		assert.Contains(t, strings.Join(h.tail().Notes, "\n"), "huge.log: a line or a record was cut")
	})
}

func TestTenThousandFilesAreReadWithFewOpen(t *testing.T) {
	count := 10_000
	if testing.Short() {
		count = 2 * follow.MaxOpen
	}
	inBubble(t, logs, func(h *harness) {
		for i := range count {
			h.append(fmt.Sprintf("room%d.log", i), "ERROR room closed\n")
		}
		h.start()
		h.settle()
		assert.Len(t, h.errors(), count)
		assert.Equal(t, count, h.tail().Files.Total)
		assert.Contains(t, h.tail().Notes[0], "busiest files are kept open")
		if open, err := os.ReadDir("/proc/self/fd"); err == nil {
			assert.Less(t, len(open), follow.MaxOpen+50)
		}
		h.append("room17.log", "ERROR again\n")
		h.expect("again")
		assert.Zero(t, h.repeats)
	})
}

func TestAnAlertThatIsResolvedByHandReturnsWhileItsFailureLasts(t *testing.T) {
	inBubble(t, logs+"silent_after: 10m", func(h *harness) {
		h.start()
		h.pass(11 * time.Minute)
		keys := []string{h.expectAlerts("log_silent firing")[0].IncidentKey}

		require.NoError(t, h.receiver.Act(h.t.Context(), keys, alert.Action{Verb: alert.Ack, By: "kim", Until: time.Now().Add(time.Minute)}))
		h.settle()
		assert.True(t, h.expectAlerts("log_silent firing")[0].IsAcknowledgement())
		h.pass(time.Minute)
		assert.False(t, h.expectAlerts("log_silent firing")[0].IsAcknowledgement())

		require.NoError(t, h.receiver.Act(h.t.Context(), keys, alert.Action{Verb: alert.Resolve, By: "kim"}))
		h.pass(time.Minute)
		assert.Equal(t, "kim", h.expectAlerts("log_silent resolved", "log_silent firing")[0].By)
	})
}
