package logpollreceiver

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// The values of the attribute `result`.
const (
	succeeded = "success"
	failed    = "failure"
)

// startMetrics counts the lag from now until a poll has succeeded.
func (r *pollReceiver) startMetrics(ctx context.Context) error {
	r.countPolls(ctx, succeeded, 0)
	r.countPolls(ctx, failed, 0)
	started := time.Now()
	return r.telemetry.RegisterLogPollLagSecondsCallback(func(_ context.Context, observer metric.Float64Observer) error {
		r.runner.View(func() {
			lag := time.Since(cmp.Or(r.state.status.Get().LastGood, started))
			observer.Observe(lag.Seconds(), metric.WithAttributes(r.idAttribute()))
		})
		return nil
	})
}

func (r *pollReceiver) countPolls(ctx context.Context, result string, n int64) {
	r.telemetry.LogPollPolls.Add(ctx, n, metric.WithAttributes(r.idAttribute(), attribute.String("result", result)))
}

func (r *pollReceiver) idAttribute() attribute.KeyValue {
	return attribute.String("receiver", r.settings.ID.String())
}
