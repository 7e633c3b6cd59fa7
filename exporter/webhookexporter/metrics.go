package webhookexporter

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/metadata"
	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// metrics are one destination's instruments. They do not use the runner's Observe, since a fallback
// has an `exporter` attribute of its own.
type metrics struct {
	telemetry *metadata.TelemetryBuilder
	exporter  attribute.KeyValue
}

func newMetrics(settings component.TelemetrySettings) (*metrics, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings)
	return &metrics{telemetry: telemetry}, err
}

// start observes the destination, and shows each counter at 0 so that its first increase is seen.
func (m *metrics) start(ctx context.Context, status func() console.Destination, capacity int64) error {
	m.telemetry.WebhookAttempts.Add(ctx, 0, m.ofClass(retry.Delivered))
	for _, class := range []retry.Class{retry.RateLimited, retry.ServerError, retry.Timeout, retry.Network, retry.Rejected, retry.Unauthorized} {
		m.telemetry.WebhookAttempts.Add(ctx, 0, m.ofClass(class))
		m.telemetry.WebhookFailures.Add(ctx, 0, m.ofClass(class))
	}
	m.telemetry.WebhookDeliveries.Add(ctx, 0, m.ofState(outbox.Delivered, true))
	for _, state := range []outbox.State{outbox.Delivered, outbox.Failed, outbox.Silenced, outbox.Folded, outbox.Waiting, outbox.Skipped} {
		m.telemetry.WebhookDeliveries.Add(ctx, 0, m.ofState(state, false))
	}
	for _, counter := range []metric.Int64Counter{
		m.telemetry.ExporterSentLogRecords, m.telemetry.ExporterSendFailedLogRecords, m.telemetry.ExporterEnqueueFailedLogRecords,
	} {
		counter.Add(ctx, 0, m.with())
	}

	logs := m.with(attribute.String("data_type", "logs"))
	return errors.Join(
		m.telemetry.RegisterExporterQueueSizeCallback(func(_ context.Context, observer metric.Int64Observer) error {
			observer.Observe(int64(status().Pending), logs)
			return nil
		}),
		m.telemetry.RegisterExporterQueueCapacityCallback(func(_ context.Context, observer metric.Int64Observer) error {
			observer.Observe(capacity, logs)
			return nil
		}),
		m.telemetry.RegisterWebhookFailingCallback(func(_ context.Context, observer metric.Int64Observer) error {
			var failing int64
			if !status().FailingSince.IsZero() {
				failing = 1
			}
			observer.Observe(failing, m.with())
			return nil
		}),
		m.telemetry.RegisterWebhookOldestPendingSecondsCallback(func(_ context.Context, observer metric.Float64Observer) error {
			var wait time.Duration
			if s := status(); s.Pending > 0 {
				wait = time.Since(s.OldestPending)
			}
			observer.Observe(wait.Seconds(), m.with())
			return nil
		}))
}

func (m *metrics) refused(ctx context.Context, n int) {
	if n > 0 {
		m.telemetry.ExporterEnqueueFailedLogRecords.Add(ctx, int64(n), m.with())
	}
}

func (m *metrics) attempted(class retry.Class, failedForGood bool) {
	m.telemetry.WebhookAttempts.Add(context.Background(), 1, m.ofClass(class))
	if failedForGood {
		m.telemetry.WebhookFailures.Add(context.Background(), 1, m.ofClass(class))
	}
}

func (m *metrics) ended(ending outbox.Ending) {
	ctx := context.Background()
	m.telemetry.WebhookDeliveries.Add(ctx, 1, m.ofState(ending.State, ending.OnTime))
	switch ending.State {
	case outbox.Delivered:
		m.telemetry.ExporterSentLogRecords.Add(ctx, 1, m.with())
	case outbox.Failed:
		m.telemetry.ExporterSendFailedLogRecords.Add(ctx, 1, m.with())
	}
}

func (m *metrics) ofClass(class retry.Class) metric.MeasurementOption {
	return m.with(attribute.String("class", string(class)))
}

func (m *metrics) ofState(state outbox.State, onTime bool) metric.MeasurementOption {
	return m.with(attribute.String("state", string(state)), attribute.String("on_time", strconv.FormatBool(onTime)))
}

func (m *metrics) with(attributes ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(append(attributes, m.exporter)...)
}
