package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const withFallback = "fallback:\n  url: " + fallbackURL + "\n"

// heard lists what the fallback accepted: its job or type, and its status.
func heard(h *harness) (messages []string) {
	for _, got := range h.fallback.accepted() {
		name := got.Alert.Job
		if name == "" {
			name = got.Alert.Type
		}
		messages = append(messages, name+" "+string(got.Alert.Status))
	}
	return messages
}

func TestTheFallbackIsToldOnceOfAnOutageAndOfItsEnd(t *testing.T) {
	for _, failure := range []answer{unavailable, refused, retryAfter("1"), retryAfter("600")} {
		run(t, "max_attempts: {rate_limited: 5000}\n"+withFallback+"  headers: {X-Team: ops}", func(t *testing.T, h *harness) {
			h.hook.always(failure)
			h.send(firing("a"))
			time.Sleep(5*time.Minute - 1)
			assert.Empty(t, heard(h))
			time.Sleep(2 * time.Second)
			require.Equal(t, []string{"destination_failing firing"}, heard(h))
			notice := h.fallback.requests()[0]
			assert.Equal(t, "webhook cannot deliver alerts; 1 pending, 0 failed", notice.Alert.Summary)
			assert.Equal(t, "ops", notice.Header.Get("X-Team"))

			h.crash()
			time.Sleep(10 * time.Minute)
			h.hook.always(answer{})
			time.Sleep(11 * time.Minute)
			require.Equal(t, []string{"destination_failing firing", "destination_failing resolved"}, heard(h))
			assert.Equal(t, notice.Alert.IncidentKey+":2", h.fallback.requests()[1].Key())
			assert.Equal(t, "webhook/fallback", h.outboxes[1].Destination().Name)
			assert.EqualValues(t, 1, h.metric("otelcol_webhook_attempts", "exporter=webhook/fallback"))
		})
	}
}

func TestRefusedCredentialsAreToldAtOnceWithTheAlertsThatMeetTheConditions(t *testing.T) {
	run(t, withFallback+`  conditions: ['log.attributes["severity"] == "critical"']`, func(t *testing.T, h *harness) {
		h.hook.always(answer{status: 403})
		h.send(firing("minor"))
		assert.Equal(t, []string{"destination_failing firing"}, heard(h))
		h.send(severe(firing("major"), alert.Critical))
		time.Sleep(time.Second)

		h.hook.always(unavailable) // The resolve does not wait for the primary.
		h.send(resolved(firing("minor")), resolved(firing("major")))
		assert.Equal(t, []string{"destination_failing firing", "major firing", "major resolved"}, heard(h))
	})
}

func TestAResolveThatWaitedBehindAFailedFiringFollowsItToTheFallback(t *testing.T) {
	run(t, withFallback, func(t *testing.T, h *harness) {
		h.hook.first(badRequest)
		h.send(firing("a"), resolved(firing("a")))
		assert.Equal(t, []string{"a firing", "a resolved"}, heard(h))
	})
}

func TestAFallbackThatIsTakenOutAndPutBackLosesNothing(t *testing.T) {
	run(t, withFallback, func(t *testing.T, h *harness) {
		h.hook.always(badRequest)
		h.fallback.first(retryAfter("60"))
		h.send(firing("a"))
		h.configure("")
		h.crash()
		h.configure(withFallback)
		h.crash()
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []string{"a firing"}, heard(h))
	})
}

func TestAFallbackAndAnExporterOfItsNameAreToldApart(t *testing.T) {
	run(t, withFallback, func(t *testing.T, h *harness) {
		factory := NewFactory()
		var exporters []exporter.Logs
		for _, name := range []string{"ops", "ops/fallback"} {
			settings := exportertest.NewNopSettings(factory.Type())
			settings.ID = component.MustNewIDWithName("webhook", name)
			created, err := factory.CreateLogs(t.Context(), settings, h.config)
			require.NoError(t, err)
			exporters = append(exporters, created)
		}
		for _, created := range exporters {
			require.NoError(t, created.Start(t.Context(), h.host))
		}
		var names []string
		for _, box := range h.outboxes[2:] {
			names = append(names, box.Destination().Name)
		}
		assert.Equal(t, []string{"webhook/ops", "webhook/ops~fallback", "webhook/ops/fallback", "webhook/ops/fallback/fallback"}, names)
		for _, created := range exporters {
			require.NoError(t, created.Shutdown(t.Context()))
		}
	})
}

func TestAFailedDigestReachesTheFallbackWhateverItsConditions(t *testing.T) {
	run(t, "digest: {after: 0}\n"+withFallback+`  conditions: ['log.attributes["job"] == "job-1"']`, func(t *testing.T, h *harness) {
		h.hook.always(badRequest)
		h.send(many(2)...)
		assert.Equal(t, []string{"digest firing"}, heard(h))
	})
}

func TestRemindersDoNotKeepAChatMessageFromTheFallback(t *testing.T) {
	run(t, "format: slack\n"+withFallback, func(t *testing.T, h *harness) {
		h.hook.always(unavailable)
		for n := range int64(5) {
			h.send(version(firing("a"), n+1))
			time.Sleep(30 * time.Minute)
		}
		assert.Contains(t, heard(h), "a firing")
	})
}

func TestAFailedTestAlertDoesNotStayOpenAtTheFallback(t *testing.T) {
	run(t, withFallback+"  format: alertmanager", func(t *testing.T, h *harness) {
		h.hook.always(badRequest)
		require.NoError(t, h.outbox().Test(t.Context(), firing("test")))
		time.Sleep(10 * time.Minute)
		assert.Len(t, h.fallback.requests(), 1)
	})
}

func TestAFullFallbackStillTakesTheResolveOfWhatItTook(t *testing.T) {
	run(t, "sending_queue: {queue_size: 1}\n"+withFallback, func(t *testing.T, h *harness) {
		h.hook.first(badRequest)
		h.fallback.first(retryAfter("30"))
		h.send(firing("a"))
		h.send(resolved(firing("a")))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a firing", "a resolved"}, heard(h))
	})
}
