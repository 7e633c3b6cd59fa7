package webhookexporter

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const scopeName = "github.com/jobwatch/jobwatch/exporter/webhookexporter"

// metrics are one destination's instruments.
type metrics struct {
	meter    metric.Meter
	exporter attribute.KeyValue

	attempts, deliveries, failures    metric.Int64Counter
	sent, sendFailed, enqueueFailed   metric.Int64Counter
	queueSize, queueCapacity, failing metric.Int64ObservableGauge
	oldestPending                     metric.Float64ObservableGauge
	registration                      metric.Registration
}

func newMetrics(provider metric.MeterProvider, name string) (*metrics, error) {
	m := &metrics{meter: provider.Meter(scopeName), exporter: attribute.String("exporter", name)}
	var errs []error
	counter := func(name, description string) metric.Int64Counter {
		instrument, err := m.meter.Int64Counter(name, metric.WithDescription(description))
		errs = append(errs, err)
		return instrument
	}
	gauge := func(name, description string) metric.Int64ObservableGauge {
		instrument, err := m.meter.Int64ObservableGauge(name, metric.WithDescription(description))
		errs = append(errs, err)
		return instrument
	}
	m.attempts = counter("otelcol_webhook_attempts", "Requests, by the class of their answer.")
	m.deliveries = counter("otelcol_webhook_deliveries", "Alerts, by how they ended and whether they were delivered within the deadline.")
	m.failures = counter("otelcol_webhook_failures", "Failed alerts, by the class of their last answer.")
	m.sent = counter("otelcol_exporter_sent_log_records", "Log records delivered.")
	m.sendFailed = counter("otelcol_exporter_send_failed_log_records", "Log records that could not be delivered.")
	m.enqueueFailed = counter("otelcol_exporter_enqueue_failed_log_records", "Log records that the queue refused.")
	m.queueSize = gauge("otelcol_exporter_queue_size", "Entries in the queue.")
	m.queueCapacity = gauge("otelcol_exporter_queue_capacity", "The most entries that the queue takes.")
	m.failing = gauge("otelcol_webhook_failing", "1 while the destination is failing.")
	var err error
	m.oldestPending, err = m.meter.Float64ObservableGauge("otelcol_webhook_oldest_pending_seconds",
		metric.WithDescription("How long the oldest pending alert has waited."))
	return m, errors.Join(append(errs, err)...)
}

// start observes the destination, and shows each counter at 0 so that its first increase is seen.
func (m *metrics) start(ctx context.Context, status func() console.Destination, capacity int64) (err error) {
	m.attempts.Add(ctx, 0, m.ofClass(retry.Delivered))
	for _, class := range []retry.Class{retry.RateLimited, retry.ServerError, retry.Timeout, retry.Network, retry.Rejected, retry.Unauthorized} {
		m.attempts.Add(ctx, 0, m.ofClass(class))
		m.failures.Add(ctx, 0, m.ofClass(class))
	}
	m.deliveries.Add(ctx, 0, m.ofState(console.Delivered, true))
	for _, state := range []string{console.Delivered, console.Failed, console.Silenced, console.Folded} {
		m.deliveries.Add(ctx, 0, m.ofState(state, false))
	}
	for _, counter := range []metric.Int64Counter{m.sent, m.sendFailed, m.enqueueFailed} {
		counter.Add(ctx, 0, m.with())
	}

	m.registration, err = m.meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		s := status()
		var failing int64
		if !s.FailingSince.IsZero() {
			failing = 1
		}
		var oldest time.Duration
		if s.Pending > 0 {
			oldest = time.Since(s.OldestPending)
		}
		logs := m.with(attribute.String("data_type", "logs"))
		observer.ObserveInt64(m.queueSize, int64(s.Pending), logs)
		observer.ObserveInt64(m.queueCapacity, capacity, logs)
		observer.ObserveInt64(m.failing, failing, m.with())
		observer.ObserveFloat64(m.oldestPending, oldest.Seconds(), m.with())
		return nil
	}, m.queueSize, m.queueCapacity, m.failing, m.oldestPending)
	return err
}

func (m *metrics) stop() error {
	if m.registration == nil {
		return nil
	}
	return m.registration.Unregister()
}

func (m *metrics) refused(ctx context.Context, n int) {
	if n > 0 {
		m.enqueueFailed.Add(ctx, int64(n), m.with())
	}
}

func (m *metrics) attempted(class retry.Class, failedForGood bool) {
	m.attempts.Add(context.Background(), 1, m.ofClass(class))
	if failedForGood {
		m.failures.Add(context.Background(), 1, m.ofClass(class))
	}
}

func (m *metrics) ended(ending outbox.Ending) {
	ctx := context.Background()
	m.deliveries.Add(ctx, 1, m.ofState(ending.State, ending.OnTime))
	switch ending.State {
	case console.Delivered:
		m.sent.Add(ctx, 1, m.with())
	case console.Failed:
		m.sendFailed.Add(ctx, 1, m.with())
	}
}

func (m *metrics) ofClass(class retry.Class) metric.MeasurementOption {
	return m.with(attribute.String("class", string(class)))
}

func (m *metrics) ofState(state string, onTime bool) metric.MeasurementOption {
	return m.with(attribute.String("state", state), attribute.String("on_time", strconv.FormatBool(onTime)))
}

func (m *metrics) with(attributes ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(append(attributes, m.exporter)...)
}
