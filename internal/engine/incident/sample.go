package incident

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const sampleAge = 10 * time.Second

// sample is a recent failure. Its text is redacted.
type sample struct {
	At         int64  `cbor:"at,omitempty"`
	Class      string `cbor:"class,omitempty"`
	Error      string `cbor:"error,omitempty"`
	Stack      string `cbor:"stack,omitempty"`
	Deployment string `cbor:"deployment,omitempty"`
	RunID      string `cbor:"runId,omitempty"`
	TraceID    string `cbor:"traceId,omitempty"`
	SpanID     string `cbor:"spanId,omitempty"`
	Source     string `cbor:"source,omitempty"`
}

func (e *Engine) sampleOf(r record.Record, at int64) sample {
	redactor := e.redactor.For(r)
	s := sample{
		At:         at,
		Class:      redactor.Attribute(record.ErrorType, r.ErrorClass()),
		Error:      redactor.Head(r.Message(), redact.MaxText),
		Stack:      redactor.Head(r.Text(record.Stacktrace), redact.MaxText),
		Deployment: redactor.Attribute(record.Deployment, r.Text(record.Deployment)),
		RunID:      redactor.Attribute(record.RunID, r.Text(record.RunID)),
		Source:     redactor.Attribute(record.PollSource, r.Text(record.PollSource)),
		TraceID:    r.Log.TraceID().String(), SpanID: r.Log.SpanID().String(),
	}
	if s.Class == "" {
		e.intake.fingerprinted = false
		s.Class = fingerprint.Format(e.intake.fingerprintOf(r))
	}
	return s
}

// redacted applies the gateway's own patterns and limits to what an agent sent.
func (s sample) redacted(r redact.Redactor) sample {
	s.Error, s.Stack = r.Head(s.Error, redact.MaxText), r.Head(s.Stack, redact.MaxText)
	s.Class, s.Deployment = r.Attribute(record.ErrorType, s.Class), r.Attribute(record.Deployment, s.Deployment)
	s.RunID, s.Source = r.Attribute(record.RunID, s.RunID), r.Attribute(record.PollSource, s.Source)
	s.TraceID, s.SpanID = redact.Cut(s.TraceID, redact.MaxLabel), redact.Cut(s.SpanID, redact.MaxLabel)
	return s
}

func (e *Engine) renewSample(g *group, now time.Time, forAlert bool) {
	b := g.batch
	if !b.failed || !forAlert && g.Sample.At != 0 && !e.sampler.allows(g, now) {
		return
	}
	switch {
	case b.newest < g.Sample.At:
	case b.summary != nil:
		g.Sample = b.summary.redacted(e.redactor)
	default:
		g.Sample = e.sampleOf(b.record, b.newest)
	}
	if g.sampledAt = now.UnixNano(); g.open() {
		g.Chart = g.Chart.With(now, g.tally.Count)
	}
	e.groups.Put(g.key, g)
}

// sampler rations redaction, the costly step. In calm times every batch renews its groups' samples;
// in a storm those older than sampleAge have a ration of their own.
type sampler struct{ any, stale *rate.Limiter }

func newSampler() sampler { return sampler{rate.NewLimiter(20, 200), rate.NewLimiter(200, 1000)} }

func (s sampler) allows(g *group, now time.Time) bool {
	return s.any.AllowN(now, 1) || now.UnixNano()-g.sampledAt >= int64(sampleAge) && s.stale.AllowN(now, 1)
}
