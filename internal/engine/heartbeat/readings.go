package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

// A Reading is what the metrics say of a job.
type Reading struct {
	Name, Game, State string
	// SucceededAt is when its last success arrived, in Unix seconds, or 0.
	SucceededAt int64
	// Seconds is the time of its last finished run that has one, or 0.
	Seconds float64
}

// Readings returns those of the first jobs: the failing ones, those whose last run was bad, and then
// the rest by name, so that the choice changes seldom.
func (w *Watch) Readings(limit int, giveWay console.GiveWay, now time.Time) console.List[Reading] {
	top := console.NewTop(limit, compareRanked)
	for _, j := range w.jobs.All() {
		item := j.ranked()
		if item.rank == rankOther && !j.Paused && slices.ContainsFunc(j.instances, (*instance).lastRunWasBad) {
			item.rank = rankFailed
		}
		top.Add(item)
		giveWay.Call()
	}
	return console.View(top.Sorted(), func(item rankedJob) Reading { return item.job.reading(now) })
}

func (j *job) reading(now time.Time) Reading {
	r := Reading{Name: j.Spec.Name, Game: j.Spec.Game, State: j.state(now)}
	var timed pastRun
	for _, inst := range j.instances {
		var succeededAt int64 // An instance from an earlier version has only its past runs to go by.
		for _, p := range inst.Past {
			if p.Outcome == succeeded {
				succeededAt = time.UnixMilli(p.At).Unix()
			}
			if p.Outcome.HasTime() && p.Seconds > 0 && p.At >= timed.At {
				timed = p
			}
		}
		r.SucceededAt = max(r.SucceededAt, cmp.Or(int64(inst.SucceededAt), succeededAt))
	}
	r.Seconds = float64(timed.Seconds)
	return r
}
