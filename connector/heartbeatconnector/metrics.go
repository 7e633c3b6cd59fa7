package heartbeatconnector

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
)

// mostJobMetrics keeps each metric within the 2,000 series at which OpenTelemetry's SDK merges the rest.
const mostJobMetrics = 1999

func (h *heartbeatConnector) registerMetrics() (err error) {
	t, observe := h.telemetry, h.runner.Observe
	// One callback serves all the jobs' metrics, so that they are about the same jobs.
	h.jobMetrics, err = h.meter.RegisterCallback(h.observeJobs,
		t.HeartbeatJobState, t.HeartbeatJobLastSuccessSeconds, t.HeartbeatJobRunSeconds, t.HeartbeatJobsWithoutMetrics)
	return errors.Join(err,
		t.RegisterHeartbeatAlertsCallback(observe(func() int64 { return h.watch.Stats.Alerts })),
		t.RegisterHeartbeatCheckinsCallback(observe(func() int64 { return h.watch.Stats.CheckIns })),
		t.RegisterHeartbeatJobsCallback(observe(h.watch.JobCount)),
		t.RegisterHeartbeatOpenCallback(observe(h.watch.OpenCount)),
		t.RegisterHeartbeatPendingCallback(observe(func() int64 { return int64(h.queue.Len()) })),
		t.RegisterHeartbeatRunsDroppedCallback(observe(func() int64 { return h.watch.Runs().Dropped })),
	)
}

func (h *heartbeatConnector) unregisterMetrics() error {
	h.telemetry.Shutdown()
	if h.jobMetrics == nil {
		return nil
	}
	return h.jobMetrics.Unregister()
}

func (h *heartbeatConnector) observeJobs(_ context.Context, observer metric.Observer) error {
	var readings console.List[heartbeat.Reading]
	h.runner.Scan(func(giveWay func()) { readings = h.watch.Readings(h.config.MaxJobMetrics, giveWay, time.Now()) })
	t, owner := h.telemetry, attribute.String("connector", h.id.String())
	observer.ObserveInt64(t.HeartbeatJobsWithoutMetrics, int64(readings.Total-len(readings.Items)), metric.WithAttributes(owner))
	// Pollers, and names that are masked, can look alike. The one that is worst off comes first, and stands for them.
	observed := map[[2]string]bool{}
	for _, r := range readings.Items {
		if observed[[2]string{r.Name, r.Game}] {
			continue
		}
		observed[[2]string{r.Name, r.Game}] = true
		// Prometheus has a label of its own named job.
		job := metric.WithAttributes(owner, attribute.String("job_name", r.Name), attribute.String("game", r.Game))
		observer.ObserveInt64(t.HeartbeatJobState, 1, job, metric.WithAttributes(attribute.String("state", r.State)))
		observer.ObserveInt64(t.HeartbeatJobLastSuccessSeconds, r.SucceededAt, job)
		if r.Seconds > 0 {
			observer.ObserveFloat64(t.HeartbeatJobRunSeconds, r.Seconds, job)
		}
	}
	return nil
}
