package checkin

import (
	"github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Redacted returns the check-in with the tail of its output, and its other text, fit to be stored.
// The job's and the game's names identify it, so they are only cut to length.
func (c CheckIn) Redacted(r redact.Redactor) CheckIn {
	c.Output = r.Tail(c.Output, redact.MaxText)
	c.ErrorClass, c.Event = r.Attribute(record.ErrorType, c.ErrorClass), r.Head(c.Event, redact.MaxLabel)
	c.RunID, c.Deployment = r.Attribute(record.RunID, c.RunID), r.Attribute(record.Deployment, c.Deployment)
	c.Host = r.Attribute(record.Host, c.Host)
	c.Job, c.Game = redact.Cut(c.Job, redact.MaxLabel), redact.Cut(c.Game, redact.MaxLabel)
	c.JobKey = redact.Cut(c.JobKey, redact.MaxLabel)
	return c
}

// WithMaskedJob returns the check-in with its job's name redacted, and the key by which the job is still known.
func (c CheckIn) WithMaskedJob(r redact.Redactor) CheckIn {
	if name := r.Name(c.Job); name != c.Job && c.JobKey == "" {
		c.Job, c.JobKey = name, job.Key(c.Job, c.Game)
	}
	return c
}
