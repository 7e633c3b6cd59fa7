package counting

import (
	"cmp"
	"time"

	"golang.org/x/time/rate"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const sampleAge = 10 * time.Second

// A Sample is a recent failure. Its text is redacted.
type Sample struct {
	Circumstances
	Error string `cbor:"error,omitempty"`
	Stack string `cbor:"stack,omitempty"`
}

// keptSample is a [Sample] as its group keeps it.
type keptSample struct {
	Circumstances
	Error annex.Text `cbor:"error,omitzero"`
	Stack annex.Text `cbor:"stack,omitzero"`
}

// Circumstances is all of a [Sample] but its long texts.
type Circumstances struct {
	At          int64  `cbor:"at,omitempty"`
	Class       string `cbor:"class,omitempty"`
	Deployment  string `cbor:"deployment,omitempty"`
	Host        string `cbor:"host,omitempty"`
	Environment string `cbor:"environment,omitempty"`
	RunID       string `cbor:"runId,omitempty"`
	// OwnClass means that Class is the record's error.type.
	OwnClass bool `cbor:"ownClass,omitempty"`
	// PollsRunID means that RunID is that of the poll which read the record, and not the job's own.
	PollsRunID bool   `cbor:"pollsRunId,omitempty"`
	TraceID    string `cbor:"traceId,omitempty"`
	SpanID     string `cbor:"spanId,omitempty"`
	// Source and PollID say which poller read it.
	Source string `cbor:"source,omitempty"`
	PollID string `cbor:"pollId,omitempty"`
}

func (c *Counter) sampleOf(r record.Record, at int64) Sample {
	private, runID := c.Redactor.For(r), r.Text(record.RunID)
	s := Circumstances{
		At: at, Class: c.Redactor.Attribute(record.ErrorType, r.ErrorClass()), OwnClass: r.Text(record.ErrorType) != "",
		Deployment:  private.Attribute(record.Deployment, r.Text(record.Deployment)),
		Host:        private.Attribute(record.Host, r.Text(record.Host)),
		Environment: c.Redactor.Attribute(record.Environment, cmp.Or(r.Text(record.Environment), record.EnvironmentOf(r.Resource))),
		RunID:       private.Attribute(record.RunID, runID), PollsRunID: runID != "" && runID == r.Text(record.PollRunID),
		TraceID: r.Log.TraceID().String(), SpanID: r.Log.SpanID().String(),
		Source: c.Redactor.Attribute(record.PollSource, r.Text(record.PollSource)),
		PollID: c.Redactor.Attribute(record.RunID, r.Text(record.PollID)),
	}
	if s.Class == "" {
		c.intake.fingerprinted = false
		s.Class = fingerprint.Format(c.intake.fingerprintOf(r))
	}
	return Sample{s, private.Excerpt(r.Message(), redact.MaxText), private.Excerpt(r.Text(record.Stacktrace), redact.MaxText)}
}

// redacted applies the gateway's own patterns and limits to what an agent sent.
func (s Sample) redacted(r redact.Redactor) Sample {
	s.Error, s.Stack = r.Excerpt(s.Error, redact.MaxText), r.Excerpt(s.Stack, redact.MaxText)
	s.Class, s.Deployment = r.Attribute(record.ErrorType, s.Class), r.Attribute(record.Deployment, s.Deployment)
	s.RunID, s.Source = r.Attribute(record.RunID, s.RunID), r.Attribute(record.PollSource, s.Source)
	s.Host, s.Environment = r.Attribute(record.Host, s.Host), r.Attribute(record.Environment, s.Environment)
	s.PollID = r.Attribute(record.RunID, s.PollID)
	s.TraceID, s.SpanID = redact.Cut(s.TraceID, redact.MaxLabel), redact.Cut(s.SpanID, redact.MaxLabel)
	return s
}

// OfferSample is [Counter.TakeSample] as far as the ration allows. Redaction is the costly step: in
// calm times every batch renews its groups' samples, and in a storm the stale ones have a ration of their own.
func (c *Counter) OfferSample(g *Group) (taken bool) {
	if !g.hasNewSample() {
		return false
	}
	now := c.intake.now
	stale := now.UnixNano()-g.sampledAt >= int64(sampleAge)
	if g.Sample.At == 0 || c.sampler.any.AllowN(now, 1) || stale && c.sampler.stale.AllowN(now, 1) {
		c.TakeSample(g)
		return true
	}
	return false
}

// TakeSample makes the batch's newest failure, if it has one, the group's sample.
func (c *Counter) TakeSample(g *Group) {
	if !g.hasNewSample() {
		return
	}
	b, now := g.batch, c.intake.now
	// A sample from the future is left over from before the clock was set back.
	if b.newest >= g.Sample.At || g.Sample.At > now.Add(maxSkew).UnixNano() {
		if b.sample != nil {
			c.keepSample(g, b.sample.redacted(c.Redactor))
		} else {
			c.keepSample(g, c.sampleOf(b.record, b.newest))
		}
	}
	g.sampledAt, b.sampled = now.UnixNano(), true
}

func (c *Counter) keepSample(g *Group, s Sample) {
	g.Sample.Circumstances = s.Circumstances
	c.Texts.Write(&g.Sample.Error, s.Error)
	c.Texts.Write(&g.Sample.Stack, s.Stack)
	g.Why = cause.Why(alert.Alert{LatestError: s.Error, ErrorClass: s.Class})
	c.groups.Put(g.key, g)
}

// LatestError returns the text of the group's sample, or only its Why if storage fails to.
func (g *Group) LatestError() string { return g.rule.texts.ReadOr(g.Sample.Error, g.Why) }

// WholeSample returns the group's sample with its texts.
func (g *Group) WholeSample() Sample {
	return Sample{g.Sample.Circumstances, g.LatestError(), g.rule.texts.Read(g.Sample.Stack)}
}

// Texts returns those that [Group.WholeSample] reads, for [annex.ReadAhead].
func (g *Group) Texts() []annex.Text { return []annex.Text{g.Sample.Error, g.Sample.Stack} }

// Annex returns its counter's Texts.
func (g *Group) Annex() *annex.Annex { return g.rule.texts }

func (g *Group) hasNewSample() bool { return g.batch != nil && g.batch.failed && !g.batch.sampled }

// OwnRunID returns the job's own id of the run that logged the group's latest failure, if it is known.
func (g *Group) OwnRunID() string {
	if g.Sample.PollsRunID || g.Sample.At != g.tally.Last {
		return ""
	}
	return g.Sample.RunID
}

type sampler struct{ any, stale *rate.Limiter }

func newSampler() sampler { return sampler{rate.NewLimiter(20, 200), rate.NewLimiter(200, 1000)} }
