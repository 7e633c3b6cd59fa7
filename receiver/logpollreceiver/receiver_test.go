package logpollreceiver

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver/internal/metadata"
)

func (r *harness) gameAPI(rows ...sample.Row) *sample.GameAPI {
	api := &sample.GameAPI{}
	api.Add(rows...)
	r.serve(api.ServeHTTP)
	return api
}

func TestAPageIsOneBatchOfRecordsAndIsEmittedOnce(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 7, ago(10*time.Second), time.Second)
		api := r.gameAPI(rows...)
		start := ago(0)
		r.start(endpoint)
		r.wait(30 * time.Minute)

		r.requireOnce(rows)
		assert.Equal(r.t, []int{7}, r.batches)
		overlap := rows[6].OccurredAt.Add(-time.Minute)
		assert.Equal(r.t, []time.Time{start.Add(-time.Hour), overlap, overlap, overlap}, api.Polls())
		first := r.rows[0]
		assert.Equal(r.t, rows[0].OccurredAt, first.Log.Timestamp().AsTime())
		assert.Equal(r.t, plog.SeverityNumberError, first.Log.SeverityNumber())
		assert.Equal(r.t, object{
			record.UID: r.receiver.poller.source + "/evt-0", record.Game: "arena-eu", record.Job: "settle", record.ErrorType: "Timeout",
			record.PollSource: "log_poll/eu", record.RunID: r.checkIns[1].RunID, record.PollID: r.receiver.poller.source, record.PollRunID: r.checkIns[1].RunID,
		}, first.Log.Attributes().AsRaw())
		assert.NotZero(r.t, first.Log.ObservedTimestamp())
		assert.False(r.t, r.host.Holds("evt-"), "no id or message is stored")
	})
}

func TestCheckInsReportTheReceiverAndEachPoll(t *testing.T) {
	bubble(t, func(r *harness) {
		r.settings.Resource.Attributes().PutStr(record.Host, "watch-1")
		r.settings.BuildInfo.Version = "1.2.3"
		rows, start := series("evt-", 2, ago(time.Minute), time.Second), ago(0)
		r.serve(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(2 * time.Second)
			send(w, append(rows, rows[0]))
		})
		r.start(endpoint)
		r.wait(time.Minute)
		r.stop()

		require.Equal(r.t, []checkin.Status{checkin.Log, checkin.Start, checkin.Success, checkin.Stop}, r.statuses())
		runID := r.checkIns[1].RunID
		assert.Equal(r.t, checkin.CheckIn{
			ID: runID + "/success", Job: "log_poll/eu", Status: checkin.Success, At: start.Add(2 * time.Second),
			RunID: runID, ScheduledAt: start, StartedAt: start, Deadline: start.Add(10 * time.Minute), Duration: 2 * time.Second, Items: 2,
			Deployment: "1.2.3", Host: "watch-1", Schedule: checkin.Schedule{Every: 10 * time.Minute},
			Poll: checkin.Poll{ID: r.receiver.poller.source, Source: "log_poll/eu", RowsRead: 3, RowsNew: 2, Cursor: rows[1].OccurredAt},
		}, r.checkIns[2])
	})
}

func TestAScheduledPollerIsKnownBeforeItsFirstSlot(t *testing.T) {
	bubble(t, func(r *harness) {
		r.gameAPI()
		slot := ago(0).Add(5 * time.Hour) // The clock starts at midnight UTC in January.
		r.start(endpoint + "schedule: 0 6 * * *\ntimezone: Europe/Berlin")
		require.Equal(r.t, []checkin.Status{checkin.Log}, r.statuses())
		assert.Equal(r.t, checkin.Schedule{Cron: "0 6 * * *", Timezone: "Europe/Berlin"}, r.checkIns[0].Schedule)
		assert.Equal(r.t, slot, r.receiver.Poller().NextPoll)

		r.receiver.PollNow()
		r.wait(6 * time.Hour)
		require.Len(r.t, r.requests, 2)
		assert.Equal(r.t, slot, r.requests[1].at.UTC())
		assert.Equal(r.t, slot, r.checkIns[3].ScheduledAt)
		assert.Equal(r.t, slot.Add(24*time.Hour), r.checkIns[3].Deadline)
	})
}

func TestAPollCutShortByShutdownIsNoFailure(t *testing.T) {
	bubble(t, func(r *harness) {
		r.serve(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
		r.start(endpoint)
		r.stop()
		r.stop()
		assert.Equal(r.t, []checkin.Status{checkin.Log, checkin.Start, checkin.Stop}, r.statuses())
	})
}

func TestARefusedCheckInStopsNoPoll(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 2, ago(time.Minute), time.Second)
		r.gameAPI(rows...)
		r.refuseWith(func(rec record.Record) error {
			if checkin.Is(rec) {
				return errors.New("full")
			}
			return nil
		})
		r.start(endpoint)
		r.requireOnce(rows)
		r.requireSuccess()
	})
}

func TestAFailingPollShowsInHealthAndMetricsUntilOneSucceeds(t *testing.T) {
	bubble(t, func(r *harness) {
		telemetry := componenttest.NewTelemetry()
		r.settings.TelemetrySettings = telemetry.NewTelemetrySettings()
		lag := func() float64 {
			m, err := telemetry.GetMetric("otelcol_log_poll_lag_seconds")
			require.NoError(r.t, err)
			return m.Data.(metricdata.Gauge[float64]).DataPoints[0].Value
		}
		r.serve(text(http.StatusBadRequest, "no"))
		r.start(endpoint)
		r.wait(15 * time.Minute)
		assert.Equal(r.t, componentstatus.StatusRecoverableError, r.host.Status().Status())
		assert.InDelta(r.t, 900, lag(), 0)

		r.gameAPI()
		r.wait(6 * time.Minute)
		assert.Equal(r.t, componentstatus.StatusOK, r.host.Status().Status())
		assert.InDelta(r.t, 60, lag(), 0)
		polls, err := telemetry.GetMetric("otelcol_log_poll_polls")
		require.NoError(r.t, err)
		counts := map[string]int64{}
		for _, point := range polls.Data.(metricdata.Sum[int64]).DataPoints {
			result, _ := point.Attributes.Value("result")
			counts[result.AsString()] = point.Value
		}
		assert.Equal(r.t, map[string]int64{"failure": 2, "success": 1}, counts)
	})
}

func TestRecentPollsAreBoundedAndOutliveARestart(t *testing.T) {
	bubble(t, func(r *harness) {
		r.gameAPI()
		r.start(endpoint)
		r.wait(150 * 10 * time.Minute)
		before := r.lastPoll()
		r.wait(time.Second)
		r.crash(endpoint)
		polls := r.receiver.Poller().Polls
		require.Len(r.t, polls, maxPolls)
		assert.Equal(r.t, before, polls[maxPolls-2])
	})
}

func TestShutdownIsSafeWithoutStartAndAfterAFailedOne(t *testing.T) {
	config, err := loadConfig(endpoint)
	require.NoError(t, err)
	for _, start := range []bool{false, true} {
		sink := new(consumertest.LogsSink)
		r, err := NewFactory().CreateLogs(t.Context(), receivertest.NewNopSettings(metadata.Type), config, sink)
		require.NoError(t, err)
		if start {
			require.ErrorContains(t, r.Start(t.Context(), componenttest.NewNopHost()), "file_storage")
		}
		require.NoError(t, r.Shutdown(t.Context()))
		assert.Zero(t, sink.LogRecordCount())
	}
}
