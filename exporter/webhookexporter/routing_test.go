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
	run(t, "retention: 1h\n"+`conditions: ['log.attributes["severity"] == "critical" and log.attributes["status"] == "firing"']`, func(t *testing.T, r *rig) {
		r.send(severe(firing("a"), alert.Critical), firing("b"))
		time.Sleep(2 * time.Hour) // The firing's record goes.
		r.crash()
		r.send(resolved(firing("a")), resolved(firing("b")))
		assert.Equal(t, []string{"a:1", "a:2"}, keys(r.hook.requests()))
	})
}

func TestAnAlertThatConditionsCannotJudgeIsSent(t *testing.T) {
	run(t, `conditions: ['ParseJSON(log.attributes["job"])["x"] == 1']`, func(t *testing.T, r *rig) {
		r.send(firing("a"))
		assert.Len(t, r.hook.requests(), 1)
	})
}

func TestASilenceNeverHidesTheResolveOfWhatWasSent(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, r *rig) {
		r.send(firing("a"))
		r.silence("a")
		r.crash()
		r.send(version(firing("a"), 2), resolved(version(firing("a"), 2)))
		assert.Equal(t, []string{"a:1", "a:3"}, keys(r.hook.requests()))
		_, open := pages(t, r)
		assert.Empty(t, open)
	})
}

func TestAnIncidentThatWasSilencedThroughoutIsNeverHeardOf(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.silence("a", "b")
		r.send(firing("a"), firing("b"))
		r.silence()
		r.crash()
		r.send(resolved(firing("a")), version(firing("b"), 2), resolved(version(firing("b"), 2)))
		assert.Equal(t, []string{"b:2", "b:3"}, keys(r.hook.requests()))
		assert.Equal(t, 3, r.list(console.Query{State: console.Silenced}).Total)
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
			run(t, "", func(t *testing.T, r *rig) {
				r.hook.first(test.first)
				r.send(firing("a"), resolved(firing("a")))
				if r.silence("a"); test.crash {
					r.crash()
				}
				time.Sleep(time.Minute)
				assert.Equal(t, console.Silenced, r.delivery("a:1").State)
				assert.Equal(t, test.want, keys(r.hook.accepted()))
			})
		})
	}
}

func TestATestAlertPassesConditionsSilencesAndDigests(t *testing.T) {
	run(t, "conditions: ['false']\ndigest: {after: 0}", func(t *testing.T, r *rig) {
		r.silence("*")
		require.NoError(t, r.outbox().Test(t.Context(), firing("test")))
		assert.Equal(t, []string{"test:1"}, keys(r.hook.requests()))
	})
}
