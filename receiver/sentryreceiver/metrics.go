package sentryreceiver

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/metadata"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

// droppedTypes are counted by name. A sender could make up others without end.
var droppedTypes = []string{
	"attachment", "client_report", "feedback", "profile", "profile_chunk", "replay_event", "replay_recording",
	"session", "sessions", "span", "trace_metric", "transaction", "unreal_report", "user_report",
}

type metrics struct {
	*metadata.TelemetryBuilder
	receiver component.ID
}

// startAtZero lets the first refusal of each status show as an increase.
func (m metrics) startAtZero(ctx context.Context) {
	for _, status := range refusalStatuses {
		m.refused(ctx, status, 0)
	}
}

func (m metrics) refused(ctx context.Context, status int, n int64) {
	m.SentryRefusals.Add(ctx, n, m.with(attribute.Int("status", status)))
}

// read counts what a request had beside its records.
func (m metrics) read(ctx context.Context, q *protocol.Request) {
	for _, itemType := range q.Dropped {
		if !slices.Contains(droppedTypes, itemType) {
			itemType = "other"
		}
		m.item(ctx, q.Project.ID, itemType, "dropped", 1)
	}
	if q.Discarded > 0 {
		m.SentrySdkDiscards.Add(ctx, q.Discarded, m.with(attribute.String("project", q.Project.ID)))
	}
}

func (m metrics) items(ctx context.Context, projectID string, reports []protocol.Report, outcome string) {
	counts := map[protocol.Kind]int64{}
	for _, report := range reports {
		counts[report.Kind]++
	}
	for kind, n := range counts {
		m.item(ctx, projectID, string(kind), outcome, n)
	}
}

func (m metrics) item(ctx context.Context, projectID, itemType, outcome string, n int64) {
	m.SentryItems.Add(ctx, n, m.with(attribute.String("project", projectID), attribute.String("type", itemType), attribute.String("outcome", outcome)))
}

func (m metrics) with(attributes ...attribute.KeyValue) metric.AddOption {
	return metric.WithAttributes(append(attributes, attribute.Stringer("receiver", m.receiver))...)
}
