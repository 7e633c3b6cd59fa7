package lifecycle

import (
	"time"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// flappingReminder is the least time between reminders of a job that keeps flapping.
const flappingReminder = 24 * time.Hour

// holdWhileFlapping holds the further failures of a job that was told to be flapping, unless they
// are news. If the job then stays broken, they wait for an ordinary reminder.
func holdWhileFlapping(r *review) hold.Hold {
	inc, facts := r.incident, &r.facts
	isNews := facts.News != "" || facts.Severity.Compare(inc.ToldSeverity) > 0 || inc.Verdict.Risen
	// The end of any other hold is told.
	applies := inc.Hold.Reason == hold.Flapping || facts.Flapping && !inc.Hold.Holds()
	if !applies || isNews || !inc.WasTold() || facts.Count <= inc.ToldCount {
		return hold.Hold{}
	}
	h, wait := hold.Hold{Reason: hold.Flapping, Detail: "its job was flapping, and a reminder is not yet due"}, facts.Remind
	if facts.Flapping {
		h.Detail, wait = "its job is flapping, which has been told", max(wait, flappingReminder)
	}
	if facts.Remind == 0 {
		return h
	}
	h.Until = inc.ToldAt.Add(wait)
	if !r.now.Before(h.Until) {
		return hold.Hold{}
	}
	return h
}
