package webhookexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

func TestEveryServerErrorButTwoIsRetried(t *testing.T) {
	for status := 500; status <= 530; status++ {
		run(t, "", func(t *testing.T, h *harness) {
			h.hook.first(answer{status: status})
			h.send(firing("a"))
			time.Sleep(time.Minute)
			assert.Equal(t, status == 501 || status == 505, h.delivery("a:1").State == console.Failed, status)
		})
	}
}

func TestWhatIsStillOpenIsSentAfterALongOutage(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.send(firing("heard"))
		h.hook.always(unavailable)
		h.send(firing("open"), firing("over"), resolved(firing("over")), resolved(firing("heard")))
		time.Sleep(8 * time.Hour)
		h.crash()
		require.Equal(t, 4, h.outbox().Destination().Failed)
		before := len(h.hook.requests())
		time.Sleep(time.Hour)
		assert.Len(t, h.hook.requests(), before+12, "one probe every five minutes")
		assert.Zero(t, h.metric("otelcol_exporter_send_failed_log_records"), "a probe is no new failure")

		h.hook.always(answer{})
		time.Sleep(5 * time.Minute)
		assert.ElementsMatch(t, []string{"heard:1", "heard:2", "open:1"}, keys(h.hook.accepted()))
		assert.Equal(t, 2, h.outbox().Destination().Failed)
	})
}

func TestADestinationThatRejectsEveryAlertIsFailing(t *testing.T) {
	run(t, withFallback+"  conditions: ['false']", func(t *testing.T, h *harness) {
		h.hook.always(badRequest)
		h.send(many(2)...)
		assert.Zero(t, h.metric("otelcol_webhook_failing"))
		h.send(firing("third"))
		h.crash()
		assert.Equal(t, "rejected (HTTP 400)", h.outbox().Destination().Reason)
		assert.EqualValues(t, 1, h.metric("otelcol_webhook_failing"))
		assert.Equal(t, componentstatus.StatusRecoverableError, h.host.Status().Status())
		assert.Equal(t, []string{"destination_failing firing"}, heard(h))

		h.hook.always(answer{})
		h.send(firing("fourth"))
		assert.Equal(t, componentstatus.StatusOK, h.host.Status().Status())
		assert.Len(t, heard(h), 2)
	})
}

func TestAPauseOrARefusalBelongsToItsURL(t *testing.T) {
	for _, failure := range []answer{retryAfter("3000"), {status: 404}} {
		run(t, "", func(t *testing.T, h *harness) {
			h.hook.always(failure)
			h.send(firing("a"))
			h.crash()
			assert.Len(t, h.hook.requests(), 1)
			h.configure("url: " + fallbackURL)
			h.crash()
			assert.Equal(t, []string{"a:1"}, keys(h.fallback.accepted()))
		})
	}
}

func TestReplayingAResolveSendsItsFailedFiringFirst(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.first(badRequest, badRequest)
		h.send(firing("a"), resolved(firing("a")))
		assert.Equal(t, 2, h.replay("a:2"))
		assert.Zero(t, h.replay())
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.accepted()))
	})
}

func TestDiscardingSettlesAnIncidentAsAWhole(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.send(firing("heard"))
		h.hook.always(badRequest)
		h.send(firing("over"), resolved(firing("over")), firing("open"), version(firing("heard"), 2))
		discarded, err := h.outbox().Discard(t.Context(), []string{"over:2", "open:1", "heard:2"})
		require.NoError(t, err)
		assert.Equal(t, 4, discarded)

		h.hook.always(answer{})
		h.crash()
		assert.Zero(t, h.replay("over:1"))
		h.send(resolved(firing("open")), resolved(version(firing("heard"), 2)))
		assert.Equal(t, []string{"heard:1", "heard:3"}, keys(h.hook.accepted()))
		assert.Equal(t, "the firing that it resolves was discarded", h.delivery("open:2").Hold.Detail)
	})
}

func TestAFullQueueRefusesNoAlertAndLosesNone(t *testing.T) {
	run(t, "sending_queue: {queue_size: 2, num_consumers: 1}\n"+withFallback, func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("60"))
		h.send(many(4)...)
		h.send(resolved(firing("job-3")), severe(firing("critical"), alert.Critical))
		assert.Equal(t, hold.QueueFull, h.delivery("job-3:1").Hold.Reason)
		assert.Equal(t, []string{"job-2 firing", "job-3 firing", "job-3 resolved"}, heard(h))

		logs, records := record.NewBatch()
		records.AppendEmpty().Body().SetStr("backup failed")
		err := h.exporter.ConsumeLogs(t.Context(), logs)
		require.ErrorIs(t, err, exporterhelper.ErrQueueIsFull, "the sender of a plain record can wait")
		assert.False(t, consumererror.IsPermanent(err))
		assert.EqualValues(t, 1, h.metric("otelcol_exporter_enqueue_failed_log_records"))

		h.crash()
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []string{"critical:1", "job-0:1", "job-1:1", "job-2:1", "job-3:1", "job-3:2"}, keys(h.hook.accepted()))
	})
}
