package incident

import "iter"

// byJob lists the incidents that have a group, by the folded name of its job. The lists run through
// the incidents themselves, since most jobs have only one.
type byJob map[string]*incident

type jobLinks struct{ previous, next *incident }

func (b byJob) add(inc *incident) {
	if first := b[inc.job]; first != nil {
		inc.sameJob.next, first.sameJob.previous = first, inc
	}
	b[inc.job] = inc
}

func (b byJob) remove(inc *incident) {
	links := inc.sameJob
	inc.sameJob = jobLinks{}
	if links.next != nil {
		links.next.sameJob.previous = links.previous
	}
	switch {
	case links.previous != nil:
		links.previous.sameJob.next = links.next
	case links.next != nil:
		b[inc.job] = links.next
	default:
		delete(b, inc.job)
	}
}

// of yields a job's incidents. The caller may remove the one that it is given.
func (b byJob) of(job string) iter.Seq[*incident] {
	return func(yield func(*incident) bool) {
		for inc := b[job]; inc != nil; {
			next := inc.sameJob.next
			if !yield(inc) {
				return
			}
			inc = next
		}
	}
}
