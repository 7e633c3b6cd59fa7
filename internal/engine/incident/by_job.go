package incident

import (
	"iter"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/job"
)

// byJob lists the incidents that have a group, by its job. Most jobs have only one, and are spared a set.
type byJob struct {
	first  map[store.Ref]store.Ref
	others map[store.Ref]map[store.Ref]struct{}
}

func newByJob() byJob {
	return byJob{map[store.Ref]store.Ref{}, map[store.Ref]map[store.Ref]struct{}{}}
}

func jobRef(name string) store.Ref { return store.RefOf(job.Fold(name)) }

func (b byJob) add(job, inc store.Ref) {
	switch {
	case b.first[job] == 0:
		b.first[job] = inc
	case b.others[job] == nil:
		b.others[job] = map[store.Ref]struct{}{inc: {}}
	default:
		b.others[job][inc] = struct{}{}
	}
}

func (b byJob) remove(job, inc store.Ref) {
	if b.first[job] == inc {
		delete(b.first, job)
	}
	delete(b.others[job], inc)
	if len(b.others[job]) == 0 {
		delete(b.others, job)
	}
}

// of yields a job's incidents, in no particular order.
func (b byJob) of(job store.Ref) iter.Seq[store.Ref] {
	return func(yield func(store.Ref) bool) {
		if first := b.first[job]; first != 0 && !yield(first) {
			return
		}
		for inc := range b.others[job] {
			if !yield(inc) {
				return
			}
		}
	}
}
