package webhookexporter

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// assertHidden checks the store, the log, the console and the health status.
func (h *harness) assertHidden(secrets ...string) {
	h.t.Helper()
	shown, err := json.Marshal([]any{h.list(console.Query{}), h.outbox().Destination()})
	require.NoError(h.t, err)
	text := string(shown) + h.logText()
	if failure := h.host.Status().Err(); failure != nil {
		text += failure.Error()
	}
	for _, secret := range secrets {
		assert.NotContains(h.t, text, secret)
		assert.False(h.t, h.host.Holds(secret), "the store holds %s", secret)
	}
}

func TestTheDestinationsSecretsAreNeverKeptOrShown(t *testing.T) {
	run(t, pagerDuty+"headers: {X-Key: s3cr3tHeaderValue}", func(t *testing.T, h *harness) {
		h.hook.answerWith(func(got request) answer {
			return answer{status: 500, body: "no route for " + got.url + " " + got.Header.Get("X-Key") + " " + string(got.Body)}
		})
		h.send(firing("a"))
		h.hook.always(answer{err: errors.New("lookup hooks.example.invalid: no such host")})
		time.Sleep(time.Minute)

		assert.Contains(t, h.delivery("a:1").Attempts[0].Answer, "no route for")
		h.assertHidden("s3cr3t", "R0UT1NGK3Y", "hooks.example.invalid")
		assert.NotContains(t, h.logText(), "arena-eu", "the message is not logged")
		line := h.logs.FilterMessage("Attempt failed").All()[0].ContextMap()
		assert.Subset(t, line, map[string]any{"operation": "send", "status": int64(500), "attempt": int64(1), "key": "a:1"})
		assert.Positive(t, line["wait"])
	})
}

func TestAnAlertFromAnotherProgramIsRedacted(t *testing.T) {
	run(t, `redaction: {patterns: ['guild-\d+']}`, func(t *testing.T, h *harness) {
		a := firing("a")
		a.Summary, a.LatestError = "guild-4711 broke", "no mail to ana@example.invalid"
		a.Labels = map[string]string{"password": "hunter2hunter2"}
		h.send(a)
		assert.Equal(t, "[redacted] broke", h.hook.requests()[0].Alert.Summary)
		h.assertHidden("guild-4711", "ana@", "hunter2")
	})
}

func TestAnOrdinaryRecordIsAnAlertOfItsOwnAndACheckInIsNone(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		logs, records := record.NewBatch()
		checkin.CheckIn{Job: "payout", Status: checkin.Failure}.CopyTo(records.AppendEmpty())
		for range 2 {
			log := records.AppendEmpty()
			log.SetSeverityNumber(plog.SeverityNumberWarn)
			log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
			log.Body().SetStr("no payout for NightOwl77\n  at pay.lua:7")
			log.Attributes().PutStr(record.Job, "payout")
			log.Attributes().PutStr(record.Player, "NightOwl77")
		}
		for range 2 {
			require.NoError(t, h.exporter.ConsumeLogs(t.Context(), logs))
		}

		requests := h.hook.requests()
		require.Len(t, requests, 2, "two identical records, sent twice")
		got := requests[0].Alert
		assert.Equal(t, alert.Alert{
			Type: "log_record", Status: alert.Firing, Severity: alert.Warning, IncidentKey: got.IncidentKey, Version: 1,
			Summary: "no payout for [redacted]", LatestError: "no payout for [redacted]\n  at pay.lua:7", Job: "payout",
			Count: 1, FirstSeen: time.Now().UTC(), LatestSeen: time.Now().UTC(),
		}, got)
		h.assertHidden("NightOwl77")
	})
}

func TestARecordWithNeitherIDNorTimeCountsEachTime(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		logs, records := record.NewBatch()
		records.AppendEmpty().Body().SetStr("backup failed")
		for range 3 {
			require.NoError(t, h.exporter.ConsumeLogs(t.Context(), logs))
		}
		assert.Len(t, h.hook.requests(), 3)
	})
}

func TestARecordsPrivateValuesRewriteNoneOfItsNames(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		logs, records := record.NewBatch()
		log := records.AppendEmpty()
		log.Body().SetStr("store-payout could not log in as payout with store-payout-s3cr3t")
		require.NoError(t, log.Attributes().FromRaw(map[string]any{
			"db.user": "payout", "db.password": "store-payout-s3cr3t",
			record.Job: "store-payout", record.Game: "payout-eu", record.Service: "payout-api", record.ErrorType: "payout.Denied",
		}))
		require.NoError(t, h.exporter.ConsumeLogs(t.Context(), logs))

		got := h.hook.requests()[0].Alert
		assert.Equal(t, []string{"store-payout", "payout-eu", "payout-api", "payout.Denied"},
			[]string{got.Job, got.Game, got.Labels[record.Service], got.ErrorClass})
		assert.Equal(t, "store-payout could not log in as [redacted] with [redacted]", got.Summary)
	})
}

func TestATracebacksSummaryIsItsLastLine(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		logs, records := record.NewBatch()
		frames := strings.Repeat("  File \"pay.py\", line 7, in pay\n    total += row\n", 100)
		records.AppendEmpty().Body().SetStr("Traceback (most recent call last):\n" + frames + "ValueError: ledger is corrupt")
		require.NoError(t, h.exporter.ConsumeLogs(t.Context(), logs))
		assert.Equal(t, "ValueError: ledger is corrupt", h.hook.requests()[0].Alert.Summary)
	})
}

func TestAMalformedAlertIsStillDelivered(t *testing.T) {
	for name, attributes := range map[string]map[string]any{
		"nothing":          {},
		"wrong types":      {"incidentKey": "k", "version": "one", "count": true, "labels": 1, "firstSeen": "today"},
		"a header's bane":  {"incidentKey": "two\r\nlines", "version": -1},
		"a huge key":       {"incidentKey": strings.Repeat("k", 100_000), "type": "\xff"},
		"another spelling": {"incidentKey": "k", "status": "FIRING", "severity": "Err"},
		"year 10000":       {"incidentKey": "k", "firstSeen": "9999-12-31T23:59:59-12:00"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, h *harness) {
				logs, records := record.NewBatch()
				log := records.AppendEmpty()
				log.SetEventName(alert.EventName)
				require.NoError(t, log.Attributes().FromRaw(attributes))
				require.NoError(t, h.exporter.ConsumeLogs(t.Context(), logs))

				require.Len(t, h.hook.requests(), 1)
				got := h.hook.requests()[0]
				assert.Regexp(t, `^[\w:]{1,40}:1$`, got.Key())
				assert.Equal(t, alert.Firing, got.Alert.Status)
				assert.Equal(t, alert.Error, got.Alert.Severity)
			})
		})
	}
}

func TestAResolveWithoutAVersionIsNoRepeatOfItsFiring(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness) {
		h.send(version(firing("a"), 0), version(resolved(firing("a")), 0))
		assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.requests()))
	})
}

func TestATokenInPlaceOfTheURLsUserIsNeverKeptOrShown(t *testing.T) {
	run(t, "url: https://plainwordsonly@hooks.example.invalid/hook", func(_ *testing.T, h *harness) {
		h.hook.always(answer{status: 401, body: "plainwordsonly is not known"})
		h.send(firing("a"))
		h.assertHidden("plainwordsonly")
	})
}
