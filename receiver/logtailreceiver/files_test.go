package logtailreceiver

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	logs        = "include: [$DIR/*.log]\n"
	logsAndOlds = "include: [$DIR/*.log*]\n"
)

var banner = strings.Repeat("INFO the arena server is starting, with these settings\n", 25)

// eachPattern runs a test with rotated files outside the pattern, and inside it.
func eachPattern(t *testing.T, test func(*harness)) {
	t.Run("outside", func(t *testing.T) { inBubble(t, logs, test) })
	t.Run("inside", func(t *testing.T) { inBubble(t, logsAndOlds, test) })
}

func TestFilesThatBeginAlikeAreBothRead(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.append("server.log", banner+"ERROR in the first\n")
		h.append("other.log", banner+"ERROR in the second\n")
		h.expect("in the first", "in the second")
		h.copy("server.log", "server-2.log")
		h.expect("in the first")
	})
}

func TestEachCrashOfAServerThatOverwritesItsLogCounts(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		const crash = "INFO starting\nFATAL no map\n"
		h.start()
		for range 3 {
			h.overwrite("server.log", crash)
			h.expect("no map")
		}
		h.stop()
		h.overwrite("server.log", crash)
		h.start()
		h.expect("no map")

		h.overwrite("server.log", "INFO restarts\nFATAL no map\nERROR and no lobby\n")
		h.expect("no map", "and no lobby")
	})
}

func TestTouchingAFileRepeatsNothing(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.append("server.log", "ERROR no map\n")
		h.expect("no map")
		h.stop()
		require.NoError(h.t, os.Chtimes(h.path("server.log"), time.Now(), time.Now()))
		h.start()
		h.expect()
	})
}

func TestCopytruncateUnderAWriterThatDoesNotAppend(t *testing.T) {
	eachPattern(t, func(h *harness) {
		h.start()
		writer := h.open("server.log", 0)
		defer writer.Close()
		for _, copyName := range []string{"server.log.1", "server.log.2", "server.log.3"} {
			h.writeTo(writer, "server.log", banner+"ERROR save failed\n")
			h.expect("save failed")
			h.copyTruncate("server.log", copyName)
		}
		h.expect()
	})
}

func TestLinesThatAreOnlyInTheCopyAreRead(t *testing.T) {
	eachPattern(t, func(h *harness) {
		h.start()
		h.append("server.log", "ERROR one\n")
		h.expect("one")
		h.append("server.log", "ERROR two\n")
		h.copyTruncate("server.log", "server.log.1")
		h.expect("two")

		h.append("server.log", "ERROR three\n")
		h.copyTruncate("server.log", "server.log.1")
		h.expect("three")
		assert.Zero(h.t, h.repeats)
	})
}

func TestACopyIsNotReadWhileItsOriginalAwaitsTruncation(t *testing.T) {
	for name, start := range map[string]string{"short": "", "long": banner} {
		t.Run(name, func(t *testing.T) {
			eachPattern(t, func(h *harness) {
				h.start()
				h.append("server.log", start+"ERROR one\n")
				h.expect("one")
				h.copy("server.log", "server.log.1")
				h.append("server.log", "ERROR after the copy\n")
				h.pass(2500 * time.Millisecond)
				h.overwrite("server.log", "ERROR two\n")
				h.expect("after the copy", "two")
			})
		})
	}
}

func TestAPauseInsideAWordSplitsNoRecord(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.append("server.log", "ERR")
		h.start()
		h.pass(2500 * time.Millisecond)
		h.append("server.log", "OR save failed\n")
		h.expect("save failed")
	})
}

func TestTheThreeWaits(t *testing.T) {
	for text, wait := range map[string]time.Duration{
		"ERROR save failed\n": 100 * time.Millisecond,
		"ERROR save failed\njava.io.IOException: full\n\tat Disk.write(Disk.java:1)\n": 2 * time.Second,
		"ERROR save failed": 5 * time.Second,
	} {
		inBubble(t, logs, func(h *harness) {
			h.append("server.log", text)
			h.start()
			h.pass(wait - time.Millisecond)
			assert.Empty(t, h.errors(), text)
			h.pass(time.Millisecond)
			assert.Len(t, h.errors(), 1, text)
		})
	}
}

func TestRotationsWhileTheCollectorIsDown(t *testing.T) {
	for name, rotate := range map[string]func(*harness, string, string){"rename": (*harness).rename, "copytruncate": (*harness).copyTruncate} {
		t.Run(name, func(t *testing.T) {
			eachPattern(t, func(h *harness) {
				h.start()
				h.append("server.log", "ERROR one\n")
				h.expect("one")
				h.stop()
				h.append("server.log", "ERROR two\n")
				rotate(h, "server.log", "server.log.1")
				h.append("server.log", "ERROR three\n")
				h.rename("server.log.1", "server.log.2")
				rotate(h, "server.log", "server.log.1")
				h.append("server.log", "ERROR four\n")
				h.start()
				h.expect("two", "three", "four")

				h.pass(2 * time.Hour) // Those outside the pattern are forgotten.
				rotate(h, "server.log", "server.log.0")
				h.append("server.log", "ERROR five\n")
				h.expect("five")
			})
		})
	}
}

func TestAWriterMayGoOnInAFileThatWasRenamedOrDeleted(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		writer := h.open("server.log", os.O_APPEND)
		defer writer.Close()
		h.settle()
		h.rename("server.log", "old.txt")
		h.append("server.log", "ERROR in the new file\n")
		h.pass(10 * time.Minute)
		h.writeTo(writer, "old.txt", "ERROR after the rename\n")
		h.expect("in the new file", "after the rename")

		h.remove("old.txt")
		h.settle()
		_, err := writer.WriteString("ERROR after the deletion\n")
		require.NoError(h.t, err)
		h.expect("after the deletion")
		h.pass(2 * time.Minute)
		assert.Equal(h.t, 1, h.tail().Files.Total)
	})
}

// Most file systems give the new file the inode of the old.
func TestAFileThatIsMadeAnewIsReadWhole(t *testing.T) {
	inBubble(t, logs, func(h *harness) {
		h.start()
		h.append("server.log", "ERROR no map\n")
		h.expect("no map")
		h.stop()
		h.remove("server.log")
		h.append("server.log", "ERROR no map\n")
		h.start()
		h.expect("no map")
	})
}

func TestKubernetesLinksAreFollowedAndNameTheContainer(t *testing.T) {
	const file = "pods/games_arena-0_0f8e1c2a-77aa-4c1b-9d3e-0a1b2c3d4e5f/game-server/0.log"
	for _, pattern := range []string{"containers/*.log", "pods/*/*/*.log", "**/*.log"} {
		inBubble(t, "include: [$DIR/"+pattern+"]", func(h *harness) {
			h.start()
			h.append(file, "ERROR one\n")
			h.link(file, "containers/arena-0_games_game-server-"+strings.Repeat("ab", 32)+".log")
			h.expect("one")
			h.stop()
			h.append(file, "ERROR two\n")
			h.rename(file, file+".20260118-120000")
			h.append(file, "ERROR three\n")
			h.start()
			h.settle()
			records := h.taken()
			require.Len(t, records, 2, pattern)
			for _, r := range records {
				assert.Equal(t, []string{"games", "arena-0", "game-server", "game-server"},
					[]string{r.Text(k8sNamespace), r.Text(k8sPod), r.Text(k8sContainer), r.Text(record.Service)}, pattern)
			}
		})
	}
}

func TestTheStoreHoldsNoText(t *testing.T) {
	marks := map[uint32]bool{}
	for range 2 {
		inBubble(t, logs, func(h *harness) {
			h.append("server.log", "hunter2hunter2\n")
			h.start()
			h.append("partial.log", "ERROR the password is hunter2")
			h.pass(3 * time.Second)
			rows := &h.receiver.state.rows
			h.stop()
			assert.True(t, h.host.Holds("partial.log"))
			assert.False(t, h.host.Holds("hunter2"))
			for _, row := range rows.All() {
				marks[row.Marks.Head] = true
			}
		})
	}
	assert.Len(t, marks, 4, "the same text has other marks in another store")
}

func TestLookbackAppliesOnlyAtAPatternsFirstStart(t *testing.T) {
	inBubble(t, logs+"timezone: UTC", func(h *harness) {
		dated := func(age time.Duration, message string) string {
			return time.Now().UTC().Add(-age).Format(time.DateTime) + " ERROR " + message + "\n"
		}
		h.append("stale.log", strings.Repeat(banner, 100)+"ERROR in a stale file\n")
		h.date("stale.log", time.Now().Add(-2*time.Hour))
		h.append("server.log", dated(2*time.Hour, "too old")+dated(time.Minute, "recent")+"ERROR undated\n")
		h.append("server.txt", dated(2*time.Hour, "too old"))
		h.start()
		h.expect("recent", "undated")

		h.stop()
		h.append("stale.log", "ERROR added\n")
		h.append("later.log", dated(2*time.Hour, "in a later file"))
		h.config = "include: [$DIR/*.log, $DIR/*.txt]\ntimezone: UTC"
		h.start()
		h.expect("added", "in a later file")
	})
}

func TestWithNoLookbackOnlyNewLinesAreRead(t *testing.T) {
	inBubble(t, logs+"lookback: 0", func(h *harness) {
		h.append("server.log", "ERROR before\n")
		h.start()
		h.append("server.log", "ERROR after\n")
		h.expect("after")
	})
}

func TestWhatTheConfigurationLeavesOutIsNotRead(t *testing.T) {
	inBubble(t, logsAndOlds+"min_severity: error\nresource: {service.name: arena}\n", func(h *harness) {
		h.append("chat.log", "")
		h.start()
		h.stop()
		h.config += "exclude: ['**/chat.log']"
		h.start()
		h.append("chat.log", "ERROR excluded\n")
		h.append("server.log.2.gz", "ERROR packed\n")
		h.append("server.log", "WARN low\nERROR high\nINFO low\n")
		h.settle()
		records := h.taken()
		require.Len(t, records, 1)
		assert.Equal(t, []string{"high", "arena", h.path("server.log")}, []string{records[0].Message(), records[0].Text(record.Service), records[0].Text(filePath)})
	})
}

func TestLinksToDirectoriesAreFollowedButNotInCircles(t *testing.T) {
	inBubble(t, "include: [$DIR/games/*/*.log, $DIR/deep/**/*.log]", func(h *harness) {
		h.append("releases/7/server.log", "ERROR one\n")
		h.link("releases/7", "games/arena")
		h.append("deep/a/b/server.log", "ERROR two\n")
		h.link("deep", "deep/a/up")
		h.link("deep", "deep/a/b/up")
		h.start()
		h.expect("one", "two")
	})
}
