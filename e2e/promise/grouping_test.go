package promise

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnErrorInStagingDoesNotStandForTheSameInProduction(t *testing.T) {
	all := oneOfEach()
	inWorld(t, "{}", all, func(t *testing.T, w *world) {
		for _, environment := range []string{"staging", "production"} {
			w.sendEach(serverLogs("ledger is corrupt").with(pairs{"deployment.environment.name": environment}))
		}
		for _, d := range all {
			assert.Len(t, d.pages(), 2, d.name)
		}
		assert.Len(t, saying("production", all[0].pages()), 1)
	})
}

func TestARecordWithNeitherAnIDNorATimeCountsEachTime(t *testing.T) {
	undated := serverLogs("backup failed")
	undated.at = time.Time{}

	t.Run("in an incident", func(t *testing.T) {
		hook := &destination{name: "hook", format: plain}
		inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
			for range 50 {
				w.send(undated)
			}
			time.Sleep(2 * resolveAfter)
			w.send(undated)
			messages := hook.all()
			require.Len(t, messages, 3)
			assert.Equal(t, []int{1, 50, 1}, []int{messages[0].Count, messages[1].Count, messages[2].Count})
		})
	})
	t.Run("as a log_record", func(t *testing.T) {
		hook := &destination{name: "hook", format: plain}
		inWorld(t, "service::pipelines::logs/alerts::processors: []", []*destination{hook}, func(t *testing.T, w *world) {
			for range 50 {
				w.send(undated)
			}
			assert.Len(t, hook.firing(), 50)
		})
	})
}

func TestARecordsPrivateValuesLeaveItsNamesAlone(t *testing.T) {
	hook := &destination{name: "hook", format: plain, keys: `conditions: ['log.attributes["job"] == "store-payout"']`}
	inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
		names := pairs{"game.name": "payout-arena", "service.name": "payout-server", "error.type": "payout-refused"}
		plain := jobLogs("store-payout", "the bank is closed").with(names)
		w.sendEach(plain.with(pairs{"db.user": "payout"}))
		w.kill()
		w.start()
		w.sendEach(plain)
		require.Len(t, hook.firing(), 1)
		m := hook.firing()[0]
		assert.Equal(t, names, pairs{"game.name": m.Game, "service.name": m.Labels["service.name"], "error.type": m.ErrorClass})
	})
}

func TestEveryFormatKeepsTheLastLineOfALongTraceback(t *testing.T) {
	traceback := "Traceback (most recent call last):\n" +
		strings.Repeat("  File \"/srv/game/economy/payout.py\", line 41, in settle\n    return ledger.apply(entry) <&> retries\n", 60) +
		"KeyError: ledger is corrupt"
	for name, r := range map[string]record{"logged": jobLogs("payout", traceback), "printed": jobFails("payout", traceback)} {
		t.Run(name, func(t *testing.T) {
			all := oneOfEach()
			for _, format := range []string{"discord", "teams", "telegram", "alertmanager"} {
				all = append(all, &destination{name: format, format: format})
			}
			inWorld(t, payoutConfig, all, func(t *testing.T, w *world) {
				w.sendEach(r)
				for _, d := range all {
					assert.Len(t, saying("ledger is corrupt", d.all()), 1, d.name)
				}
			})
		})
	}
}

func TestOnePollersGoodPollsDoNotResolveWhatABlindOneOfItsNameRead(t *testing.T) {
	hook := &destination{name: "hook", format: plain}
	inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
		poll := func(id, status string) record {
			return checkIn("log_poll", status).with(pairs{"poll.source": "log_poll", "poll.id": id, "job.every": "1m"})
		}
		w.sendEach(poll("eu", "success"), poll("us", "success"))
		w.sendEach(serverLogs("ledger is corrupt").with(pairs{"poll.source": "log_poll", "poll.id": "us"}))
		for range 45 {
			time.Sleep(58 * time.Second)
			w.sendEach(poll("eu", "success"), poll("us", "failure"))
		}
		assert.Len(t, hook.all(), 2, "the error and the blind poller, with no resolve")
		w.sendEach(poll("us", "success"))
		time.Sleep(time.Second)
		assert.Empty(t, open(hook.all()))
	})
}
