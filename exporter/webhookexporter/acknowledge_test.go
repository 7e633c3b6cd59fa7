package webhookexporter

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// acknowledged is the version after an alert, by which someone takes its incident.
func acknowledged(a alert.Alert, length time.Duration) alert.Alert {
	a.AcknowledgedUntil, a.By = time.Now().Add(length), "on-call"
	return version(a, a.Version+1)
}

// quiet replaces the silences with one that has these matchers.
func (h *harness) quiet(matchers ...string) {
	match, err := matcher.Parse(matchers)
	require.NoError(h.t, err)
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.silences = []silence.Silence{{ID: "quiet", Match: match}}
}

func TestAnAcknowledgementGoesOnlyWhereItsFiringWent(t *testing.T) {
	run(t, "match: {job: {not: elsewhere}}", func(t *testing.T, h *harness) {
		h.silence("silenced")
		h.send(firing("told"), firing("elsewhere"), firing("silenced"))
		h.silence("*")
		for _, job := range []string{"told", "elsewhere", "silenced", "unknown"} {
			h.send(acknowledged(firing(job), time.Hour))
		}
		h.send(resolved(version(firing("silenced"), 2)))
		assert.Equal(t, []string{"told:1", "told:2"}, keys(h.hook.requests()))
	})
}

func TestAChatsBacklogNeverMergesAFailureIntoItsAcknowledgement(t *testing.T) {
	run(t, "format: slack", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("30"))
		h.send(firing("a"), acknowledged(firing("a"), time.Hour))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.accepted()))
	})
}

func TestAReplayDoesNotSendAnAcknowledgementInPlaceOfItsFailure(t *testing.T) {
	run(t, "sending_queue: {queue_size: 1}", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("30"))
		h.send(firing("a"), acknowledged(firing("a"), time.Hour))
		h.silence("a")
		assert.Equal(t, 1, h.replay())
		time.Sleep(time.Minute)
		assert.Empty(t, h.hook.accepted())
	})
}

// events lists what PagerDuty has accepted, each as its action and key.
func events(t *testing.T, h *harness) (all []string) {
	for _, got := range h.hook.accepted() {
		var event pagerEvent
		require.NoError(t, json.Unmarshal(got.Body, &event))
		all = append(all, event.Action+" "+event.Key)
	}
	return all
}

func TestEveryPageIsAcknowledgedAndLettingGoPagesAgain(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		worse := severe(version(firing("a"), 2), alert.Critical)
		h.send(firing("a"), worse, acknowledged(worse, time.Hour))
		h.crash()
		h.send(version(worse, 4), version(worse, 5), resolved(version(worse, 5)))
		assert.Equal(t, []string{
			"trigger a", "trigger a:2", "acknowledge a", "acknowledge a:2", "trigger a:4", "trigger a:4", "resolve a", "resolve a:2", "resolve a:4",
		}, events(t, h))
	})
}

func TestADigestIsAcknowledgedWithItsLastMember(t *testing.T) {
	run(t, "digest: {after: 0}", func(t *testing.T, h *harness) {
		alerts := brokenByOutage(3)
		h.send(alerts...)
		h.send(resolved(alerts[0]), acknowledged(alerts[1], time.Hour))
		time.Sleep(5 * time.Minute)
		require.Len(t, h.hook.requests(), 1)

		h.send(acknowledged(alerts[2], 2*time.Hour))
		got := h.hook.requests()
		require.Len(t, got, 2)
		assert.Equal(t, got[0].Alert.IncidentKey, got[1].Alert.IncidentKey)
		assert.WithinDuration(t, time.Now().Add(55*time.Minute), got[1].Alert.AcknowledgedUntil, 0)

		h.send(version(alerts[1], 3))
		time.Sleep(5 * time.Minute)
		require.Len(t, h.hook.requests(), 3)
		assert.False(t, h.hook.requests()[2].Alert.IsAcknowledgement())
	})
}

func TestAFallbackThatWasToldHearsOfTheAcknowledgement(t *testing.T) {
	run(t, withFallback, func(t *testing.T, h *harness) {
		h.hook.first(answer{status: 400})
		h.send(firing("failed"))
		h.send(firing("sent"))
		h.send(acknowledged(firing("failed"), time.Hour), acknowledged(firing("sent"), time.Hour))
		assert.Equal(t, []string{"failed:1", "failed:2"}, keys(h.fallback.requests()))
	})
}

func TestWhatIsOpenAfterQuietHoursIsSentWithItsAcknowledgement(t *testing.T) {
	run(t, withFallback, func(t *testing.T, h *harness) {
		h.quiet("destination=webhook/other")
		h.send(firing("before"))
		h.quiet("destination=webhook")
		h.send(firing("taken"), acknowledged(firing("taken"), 24*time.Hour), firing("over"), resolved(firing("over")))
		time.Sleep(8 * time.Hour)
		h.crash()
		assert.Equal(t, []string{"before:1"}, keys(h.hook.requests()))
		h.silence()
		time.Sleep(10 * time.Second)
		assert.Equal(t, []string{"before:1", "taken:1", "taken:2"}, keys(h.hook.requests()))
		assert.Empty(t, h.fallback.requests())
	})
}

func TestAFallbackIsSparedQuietHoursWithItsDestination(t *testing.T) {
	for matchers, want := range map[string][]string{"destination!=webhook": {"a:1"}, "destination=webhook/fallback": nil} {
		run(t, withFallback, func(t *testing.T, h *harness) {
			h.quiet(matchers)
			h.hook.first(answer{status: 400})
			h.send(firing("a"))
			assert.Equal(t, want, keys(h.fallback.requests()), matchers)
		})
	}
}
