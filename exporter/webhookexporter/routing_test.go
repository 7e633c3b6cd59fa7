package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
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
				if h.silence("a"); test.crash {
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
