package heartbeat

import (
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	jobid "github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// restoreName gives a listed job's name back to a check-in in which an agent has masked it. The
// lookup by key is not enough, since only one of the two may name a game.
func (w *Watch) restoreName(c *checkin.CheckIn) {
	if c.JobKey == "" {
		return
	}
	if j := w.jobs.Get(c.JobKey); j != nil && j.Origin != unknown {
		return
	}
	for name, jobs := range w.byName {
		if jobid.Key(name, c.Game) == c.JobKey {
			c.Job, c.JobKey = jobs[0].Spec.Name, ""
			return
		}
	}
}

// notePseudonym lets a silence find a job whose name was masked when it registered.
func (w *Watch) notePseudonym(j *job, in *arrival) {
	if j.Pseudonym != "" || j.Spec.Name == in.Job {
		return
	}
	if name := w.redactor.Pseudonym(record.Job, in.Job); redact.HasPseudonym(name) {
		j.Pseudonym = name
		w.jobs.Put(j.key, j)
	}
}
