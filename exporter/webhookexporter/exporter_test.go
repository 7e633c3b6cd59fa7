package webhookexporter

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var (
	unavailable = answer{status: http.StatusServiceUnavailable}
	badRequest  = answer{status: http.StatusBadRequest}
	refused     = answer{err: syscall.ECONNREFUSED}
)

func TestAnAlertIsSentAtOnceAndARepeatNever(t *testing.T) {
	run(t, "headers: {Authorization: Bearer abc}", func(t *testing.T, h *harness) {
		h.send(firing("a"), firing("a"))
		h.crash()
		h.send(firing("a"))

		require.Equal(t, []string{"a:1"}, keys(h.hook.requests()))
		got := h.hook.requests()[0]
		assert.Equal(t, firing("a"), got.Alert)
		assert.Equal(t, time.Now(), got.At)
		assert.Equal(t, "application/json", got.Header.Get("Content-Type"))
		assert.Equal(t, "Bearer abc", got.Header.Get("Authorization"))
	})
}

func TestEachClassOfAnswerHasItsOwnCap(t *testing.T) {
	for _, test := range []struct {
		answer   answer
		latency  time.Duration
		class    retry.Class
		attempts int
	}{
		{answer{status: 429}, 0, retry.RateLimited, 2},
		{answer{status: 500}, 0, retry.ServerError, 3},
		{answer{status: 408}, 0, retry.Timeout, 4},
		{answer{}, time.Minute, retry.Timeout, 4},
		{refused, 0, retry.Network, 4},
		{answer{status: 422}, 0, retry.Rejected, 1},
		{answer{status: 401}, 0, retry.Unauthorized, 1},
		{answer{status: 302, header: http.Header{"Location": {fallbackURL}}}, 0, retry.Unauthorized, 1},
	} {
		t.Run(fmt.Sprint(test.class, test.answer.status), func(t *testing.T) {
			run(t, "max_attempts: {rate_limited: 2, server_error: 3, network: 4}", func(t *testing.T, h *harness) {
				h.hook.latency = test.latency
				h.hook.always(test.answer)
				h.send(firing("a"))
				time.Sleep(4 * time.Minute)

				d := h.delivery("a:1")
				assert.Equal(t, console.Failed, d.State)
				require.Len(t, d.Attempts, test.attempts)
				assert.Equal(t, test.class, d.Attempts[0].Class)
				assert.Len(t, h.hook.requests(), test.attempts)
				assert.Empty(t, h.fallback.requests(), "a redirect is not followed")
				assert.Equal(t, 1, h.logs.FilterLevelExact(zap.ErrorLevel).Len())
				assert.EqualValues(t, test.attempts, h.metric("otelcol_webhook_attempts", "class="+string(test.class)))
				assert.EqualValues(t, 1, h.metric("otelcol_webhook_failures", "class="+string(test.class), "exporter=webhook"))
				assert.EqualValues(t, 1, h.metric("otelcol_exporter_send_failed_log_records"))
			})
		})
	}
}

func TestTheStrictExampleRetriesThreeTimesWithin30SecondsEach(t *testing.T) {
	for _, failure := range []answer{unavailable, refused, {status: 429}, retryAfter("27"), retryAfter("120")} {
		run(t, exampleKeys(t, "strict-retries.yaml", "webhook"), func(t *testing.T, h *harness) {
			h.hook.always(failure)
			h.send(firing("a"))
			time.Sleep(time.Hour)

			requests := h.hook.requests()
			require.Len(t, requests, 4)
			for i, attempt := range h.delivery("a:1").Attempts[:3] {
				wait := requests[i+1].At.Sub(requests[i].At)
				assert.LessOrEqual(t, wait, 30*time.Second)
				assert.InDelta(t, wait.Seconds(), attempt.WaitSeconds, 1e-6)
			}
			assert.Equal(t, 1, h.list(console.Query{State: console.Failed}).Total)
		})
	}
}

func TestTheTotalCapsAttemptsOfMixedClasses(t *testing.T) {
	run(t, exampleKeys(t, "strict-retries.yaml", "webhook"), func(t *testing.T, h *harness) {
		h.hook.first(unavailable, refused, retryAfter("1"), unavailable)
		h.send(firing("a"))
		time.Sleep(time.Hour)
		assert.Equal(t, console.Failed, h.delivery("a:1").State)
		assert.Len(t, h.hook.requests(), 4)
	})
}

// exampleKeys returns an exporter's keys from an example, with a stand-in for each variable.
func exampleKeys(t *testing.T, file, exporter string) string {
	_, section, found := strings.Cut(testbed.Read(t, "examples/"+file), "\n  "+exporter+":\n")
	require.True(t, found, exporter)
	section, _, _ = strings.Cut(section, "\n\n")
	return strings.NewReplacer("\n    ", "\n", "${env:ALERT_WEBHOOK}", hookURL).Replace("\n" + section)
}

func TestTheTimeLimitCountsAcrossRestartsAndLeavesAnAlertToReplay(t *testing.T) {
	run(t, "retry_on_failure: {max_elapsed_time: 10m}", func(t *testing.T, h *harness) {
		h.hook.always(unavailable)
		h.send(firing("a"))
		time.Sleep(9 * time.Minute)
		h.crash()
		assert.Equal(t, console.Pending, h.delivery("a:1").State)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, console.Failed, h.delivery("a:1").State)

		h.crash()
		h.hook.always(answer{})
		assert.Equal(t, 1, h.replay("a:1", "a:1", "unknown:1"))
		time.Sleep(time.Second)
		d := h.delivery("a:1")
		assert.Equal(t, console.Delivered, d.State)
		assert.Len(t, d.Attempts, len(h.hook.requests()))
		assert.Zero(t, h.outbox().Destination().OnTime, "a replay is late")
	})
}

func TestWithoutRetriesThereIsOneAttempt(t *testing.T) {
	run(t, "retry_on_failure: {enabled: false}", func(t *testing.T, h *harness) {
		h.hook.always(unavailable)
		h.send(firing("a"))
		assert.Equal(t, console.Failed, h.delivery("a:1").State)
	})
}

func TestAnIncidentThatEndsDuringAnOutageArrivesInOrder(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.always(refused)
		h.send(firing("a"))
		h.send(resolved(firing("a")))
		time.Sleep(10 * time.Second)
		h.stop()
		h.start()
		h.hook.always(answer{})
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.accepted()))
	})
}

func TestAnOutageIsProbedOneRequestAtATime(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.latency = 100 * time.Millisecond
		h.hook.always(unavailable)
		h.send(many(50)...)
		time.Sleep(150 * time.Millisecond)
		h.hook.always(unavailable)
		time.Sleep(30 * time.Minute)

		assert.Equal(t, 1, h.hook.mostAtOnce())
		assert.Less(t, len(h.hook.requests()), 50+2*30, "a first attempt each, then a probe every 30 to 60 s")
		assert.Equal(t, componentstatus.StatusRecoverableError, h.host.Status().Status())
		assert.Equal(t, "server error (HTTP 503)", h.outbox().Destination().Reason)
		assert.EqualValues(t, 1, h.metric("otelcol_webhook_failing"))
		assert.EqualValues(t, 50, h.metric("otelcol_exporter_queue_size"))
		assert.InDelta(t, 1800, h.metric("otelcol_webhook_oldest_pending_seconds"), 1)

		h.hook.always(answer{})
		time.Sleep(65 * time.Second)
		h.send(firing("prompt"))
		time.Sleep(time.Second)
		assert.Len(t, h.hook.accepted(), 51)
		assert.Equal(t, 4, h.hook.mostAtOnce())
		assert.Equal(t, componentstatus.StatusOK, h.host.Status().Status())
		assert.Zero(t, h.metric("otelcol_webhook_failing"))
		assert.EqualValues(t, 50, h.metric("otelcol_webhook_deliveries", "state=delivered", "on_time=false"))
		assert.EqualValues(t, 1, h.metric("otelcol_webhook_deliveries", "on_time=true"))
		assert.EqualValues(t, 51, h.metric("otelcol_exporter_sent_log_records"))
	})
}

func TestAnAlertThatAlwaysFailsBlocksNoOther(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.always(unavailable)
		h.send(severe(firing("poison"), alert.Critical), severe(firing("waiting"), alert.Info))
		time.Sleep(5 * time.Minute)
		h.hook.answerWith(func(got request) answer {
			if got.Alert.Job == "poison" {
				return unavailable
			}
			return answer{}
		})
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []string{"waiting:1"}, keys(h.hook.accepted()))

		time.Sleep(10 * time.Minute)
		h.send(firing("new"))
		assert.Equal(t, console.Delivered, h.delivery("new:1").State, "it waits for nothing")
	})
}

func TestAReplayNeverReopensWhatHasResolved(t *testing.T) {
	for name, replayAfter := range map[string]time.Duration{"delivered": time.Minute, "in flight": 1500 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, h *harness) {
				h.hook.latency = time.Second
				h.hook.first(badRequest)
				h.send(firing("a"), resolved(firing("a")))
				time.Sleep(replayAfter)
				assert.Equal(t, 1, h.replay())
				time.Sleep(time.Minute)
				assert.Equal(t, []string{"a:2", "a:1", "a:2"}, keys(h.hook.accepted()))
			})
		})
	}
}

func TestAFiringThatComesAfterItsResolveIsNotSent(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.send(resolved(firing("a")))
		h.send(firing("a"))
		assert.Equal(t, []string{"a:2"}, keys(h.hook.requests()))
		assert.Equal(t, console.Folded, h.delivery("a:1").State)
	})
}

func TestTheConsoleListsAndDiscards(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.first(answer{status: 400, body: "title too long " + strings.Repeat("x ", 5000)})
		h.send(firing("Payout"))
		h.send(firing("b"), resolved(firing("b")))

		all := h.list(console.Query{})
		require.Equal(t, 3, all.Total)
		assert.Equal(t, "b:2", all.Items[0].Key)
		assert.Equal(t, 2, h.list(console.Query{Incident: "b"}).Total)
		failed := h.list(console.Query{Text: "payout fail"}).Items[0]
		assert.Equal(t, firing("Payout"), failed.Alert)
		assert.Equal(t, "webhook", failed.Destination)
		assert.True(t, strings.HasPrefix(failed.Attempts[0].Answer, "title too long"))
		assert.Len(t, failed.Attempts[0].Answer, 2000)
		assert.Equal(t, console.Destination{Name: "webhook", Format: "json", Failed: 1, OnTime: 2, Ended: 3, DeadlineSeconds: 60},
			h.outbox().Destination())

		discarded, err := h.outbox().Discard(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, 1, discarded)
		h.crash()
		assert.Equal(t, console.Discarded, h.delivery("Payout:1").State)
		assert.Zero(t, h.replay())
	})
}

func TestNothingIsAcknowledgedOrSentWhileStorageFails(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.latency = time.Second
		h.send(many(6)...)
		h.host.Fail(errors.New("disk full"))
		require.ErrorContains(t, h.offer(firing("late")), "disk full")
		time.Sleep(time.Minute)
		assert.Len(t, h.hook.requests(), 4, "those that were in flight")

		h.host.Fail(nil)
		h.send(firing("late"))
		time.Sleep(time.Minute)
		assert.Len(t, h.hook.requests(), 7)
		assert.Equal(t, 7, h.list(console.Query{State: console.Delivered}).Total)
	})
}

func TestShutdownLetsAQuickRequestFinishAndKeepsASlowOne(t *testing.T) {
	for latency, requests := range map[time.Duration]int{time.Second: 1, 5 * time.Second: 2} {
		run(t, "", func(t *testing.T, h *harness) {
			h.hook.latency = latency
			h.send(firing("a"))
			h.stop()
			h.start()
			time.Sleep(time.Minute)
			assert.Len(t, h.hook.requests(), requests)
			assert.Len(t, h.delivery("a:1").Attempts, 1)
		})
	}
}

func TestShutdownIsSafeWithoutStartAndTwice(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		unstarted, err := NewFactory().CreateLogs(t.Context(), exportertest.NewNopSettings(NewFactory().Type()), h.config)
		require.NoError(t, err)
		require.NoError(t, unstarted.Shutdown(t.Context()))
		require.NoError(t, h.exporter.Shutdown(t.Context()))
	})
}

func TestABacklogLargerThanMemoryHoldsIsReadBack(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("60"))
		h.send(firing("first"))
		alerts := many(2500)
		h.send(alerts...)
		time.Sleep(2 * time.Minute)
		bodies := map[string]alert.Alert{}
		for _, got := range h.hook.accepted() {
			bodies[got.Alert.Job] = got.Alert
		}
		for _, a := range alerts {
			require.Equal(t, a, bodies[a.Job])
		}
	})
}

func TestRetentionLevelsTheStoreOff(t *testing.T) {
	run(t, "retention: 1m", func(t *testing.T, h *harness) {
		h.hook.first(badRequest)
		for round := range 25 {
			var alerts []alert.Alert
			for i := range 30 {
				a := firing(fmt.Sprint(round, "-", i))
				a.Runbook = strings.Repeat("x", 2000)
				alerts = append(alerts, a, resolved(a))
			}
			h.send(alerts...)
			size := 0
			for key, value := range h.host.Contents() {
				size += len(key) + len(value)
			}
			require.Less(t, size, 1<<20, "the bodies alone come to 3 MB")
			time.Sleep(time.Minute)
		}
		assert.Zero(t, h.list(console.Query{}).Total)
		for key := range h.host.Contents() {
			assert.NotContains(t, key, "blob/")
		}
	})
}

func TestEachAttemptIsSignedWithEverySecretAtItsOwnTime(t *testing.T) {
	secrets := []string{"whsec_" + strings.Repeat("QUJD", 8), "whsec_" + strings.Repeat("WFla", 8)}
	run(t, "signing_secrets: ["+strings.Join(secrets, ", ")+"]", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("600"))
		h.send(firing("v1.2"))
		time.Sleep(11 * time.Minute)
		requests := h.hook.requests()
		require.Len(t, requests, 2)
		for _, secret := range secrets {
			verifier, err := standardwebhooks.NewWebhook(secret)
			require.NoError(t, err)
			require.Error(t, verifier.Verify(requests[0].Body, requests[0].Header), "it is too old by now")
			require.NoError(t, verifier.Verify(requests[1].Body, requests[1].Header))
		}
		assert.Equal(t, "v1%2E2:1", requests[0].Header.Get("Webhook-Id"))
		assert.Equal(t, "v1%2E2:1", requests[1].Header.Get("Webhook-Id"))
	})
}

func TestASignatureMatchesAKnownVector(t *testing.T) {
	s, err := newSigner([]configopaque.String{"whsec_am9id2F0Y2gtdGVzdC12ZWN0b3Ita2V5\n"})
	require.NoError(t, err)
	header := http.Header{}
	require.NoError(t, s.sign(header, "d1", []byte(`{"a":1}`), time.Unix(1700000000, 0)))
	assert.Equal(t, "v1,UR9JkXhwR/1SZPg5sqOr+L699hr0/ZmRHkiMZkPRpiI=", header.Get("Webhook-Signature"))
}
