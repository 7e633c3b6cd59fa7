package heartbeat

import (
	"iter"
	"reflect"
)

// A List holds the jobs of a file. It lives beside the watch's own copy of them while it is applied,
// so jobs that differ only in name and game share the rest of their spec. The zero value is empty.
type List struct {
	jobs []listedJob
	// latest has the spec that was last added with each schedule.
	latest map[expression]*Spec
}

type listedJob struct {
	name, game string
	rest       *Spec
}

func (l *List) add(spec Spec) {
	j := listedJob{name: spec.Name, game: spec.Game, rest: l.latest[spec.expression()]}
	spec.Name, spec.Game = "", ""
	if !reflect.DeepEqual(j.rest, &spec) {
		if l.latest == nil {
			l.latest = map[expression]*Spec{}
		}
		j.rest, l.latest[spec.expression()] = &spec, &spec
	}
	l.jobs = append(l.jobs, j)
}

func (j listedJob) spec() Spec {
	spec := *j.rest
	spec.Name, spec.Game = j.name, j.game
	return spec
}

// All yields the jobs in order. A nil list has none.
func (l *List) All() iter.Seq[Spec] {
	return func(yield func(Spec) bool) {
		if l == nil {
			return
		}
		for _, j := range l.jobs {
			if !yield(j.spec()) {
				return
			}
		}
	}
}
