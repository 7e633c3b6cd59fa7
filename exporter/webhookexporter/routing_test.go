package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

func TestConditionsRouteAlertsAndStrandNoResolve(t *testing.T) {
	run(t, "retention: 1h\n"+`conditions: ['log.attributes["severity"] == "critical" and log.attributes["status"] == "firing"']`, func(t *testing.T, h *harness) {
		h.send(severe(firing("a"), alert.Critical), firing("b"))
		time.Sleep(2 * time.Hour) // The firing's record goes.
		h.crash()
		h.send(resolved(firing("a")), resolved(firing("b")))
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.requests()))
	})
}

func TestAnAlertThatConditionsCannotJudgeIsSent(t *testing.T) {
	run(t, `conditions: ['ParseJSON(log.attributes["job"])["x"] == 1']`, func(t *testing.T, h *harness) {
		h.send(firing("a"))
		assert.Len(t, h.hook.requests(), 1)
	})
}

func TestASilenceNeverHidesTheResolveOfWhatWasSent(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		h.send(firing("a"))
		h.silence("a")
		h.crash()
		h.send(version(firing("a"), 2), resolved(version(firing("a"), 2)))
		assert.Equal(t, []string{"a:1", "a:3"}, keys(h.hook.requests()))
		_, open := pages(t, h)
		assert.Empty(t, open)
	})
}

func TestAnIncidentThatWasSilencedThroughoutIsNeverHeardOf(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.silence("a", "b")
		h.send(firing("a"), firing("b"))
		h.silence()
		h.crash()
		h.send(resolved(firing("a")), version(firing("b"), 2), resolved(version(firing("b"), 2)))
		assert.Equal(t, []string{"b:2", "b:3"}, keys(h.hook.requests()))
		assert.Equal(t, 3, h.list(console.Query{State: console.Silenced}).Total)
	})
}

func TestWhatIsStillOpenIsSentWhenItsSilenceEnds(t *testing.T) {
	run(t, "retention: 1m", func(t *testing.T, h *harness) {
		h.silence("open", "over", "renewed", "changed", "longer")
		h.send(firing("open"), version(firing("open"), 2), firing("over"), resolved(firing("over")), firing("renewed"), firing("longer"))
		h.send(saying(firing("changed"), "disk is full"))
		assert.Equal(t, &console.Hold{Reason: hold.Silenced, Detail: "silence s1 (job=open) covers it"}, h.delivery("open:2").Hold)
		time.Sleep(time.Hour)
		h.crash()

		h.silence("longer")
		time.Sleep(3 * time.Second)
		h.send(version(firing("renewed"), 2))
		h.send(saying(version(firing("changed"), 2), "ledger is corrupt"))
		time.Sleep(5 * time.Second)
		assert.Equal(t, []string{"renewed:2", "changed:1", "changed:2", "open:2"}, keys(h.hook.requests()))
	})
}

func TestJobsThatBrokeAlikeDuringASilenceAreFourPagesAfterIt(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		h.silence("*")
		h.send(brokenByOutage(40)...)
		h.silence()
		time.Sleep(time.Hour)
		paged, _ := pages(t, h)
		assert.Equal(t, 4, paged)
	})
}

func TestAResolveDoesNotOvertakeAReleasedFiringIntoADigest(t *testing.T) {
	run(t, pagerDuty+"digest: {after: 0}", func(t *testing.T, h *harness) {
		h.send(firing("a"))
		h.silence("a")
		h.send(saying(version(firing("a"), 2), "disk is full"))
		h.hook.first(retryAfter("60"))
		h.send(saying(firing("b"), "ledger is corrupt"), resolved(firing("b")))
		h.silence()
		time.Sleep(30 * time.Second)
		h.send(resolved(version(firing("a"), 2)))
		time.Sleep(time.Hour)
		_, open := pages(t, h)
		assert.Empty(t, open)
		assert.Contains(t, h.hook.text(), "disk is full")
	})
}

func TestOfThePlainRecordsInASilenceOnlyACriticalOneIsSentAfterIt(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.silence("backup")
		logs, records := record.NewBatch()
		for _, severity := range []string{"error", "fatal"} {
			log := records.AppendEmpty()
			log.SetSeverityText(severity)
			log.Attributes().PutStr(record.Job, "backup")
		}
		require.NoError(t, h.exporter.ConsumeLogs(t.Context(), logs))
		h.silence()
		time.Sleep(time.Minute)
		require.Len(t, h.hook.requests(), 1)
		assert.Equal(t, alert.Critical, h.hook.requests()[0].Alert.Severity)
	})
}

func TestAConditionOnAFieldThatNoAlertHasIsWarnedOf(t *testing.T) {
	const conditions = `conditions:
  - log.attributes["team"] == "economy" and log.attributes["error_class"] != "x" or log.attributes["job.name"] == "x"
  - log.attributes["labels"]["team"] == "economy" and resource.attributes["region"] == "eu"`
	run(t, conditions, func(t *testing.T, h *harness) {
		var mends []any
		for _, entry := range h.logs.FilterMessageSnippet("no alert has").All() {
			mends = append(mends, entry.ContextMap()["mend"])
		}
		assert.Equal(t, []any{
			`for a label, write log.attributes["labels"]["team"]`, `write log.attributes["errorClass"]`, `write log.attributes["job"]`,
		}, mends)
	})
}

func TestASilenceCatchesAWaitingFiring(t *testing.T) {
	for name, test := range map[string]struct {
		first answer
		crash bool
		want  []string
	}{
		"that was refused":              {first: retryAfter("1")},
		"that may have arrived":         {first: unavailable, want: []string{"a:2"}},
		"that a dead run may have sent": {first: retryAfter("1"), crash: true, want: []string{"a:2"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, h *harness) {
				h.hook.first(test.first)
				h.send(firing("a"), resolved(firing("a")))
				h.silence("a")
				if test.crash {
					h.crash()
				}
				time.Sleep(time.Minute)
				assert.Equal(t, console.Silenced, h.delivery("a:1").State)
				assert.Equal(t, test.want, keys(h.hook.accepted()))
			})
		})
	}
}

func TestATestAlertPassesConditionsSilencesAndDigests(t *testing.T) {
	run(t, "conditions: ['false']\ndigest: {after: 0}", func(t *testing.T, h *harness) {
		h.silence("*")
		require.NoError(t, h.outbox().Test(t.Context(), firing("test")))
		assert.Equal(t, []string{"test:1"}, keys(h.hook.requests()))
	})
}
