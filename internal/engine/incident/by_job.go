package incident

import (
	"maps"
	"slices"
)

// byJob has the keys of the incidents that have a group, by the folded name of its job. Most jobs have
// only one, and are spared a set.
type byJob struct {
	first  map[string]string
	others map[string]map[string]struct{}
}

func newByJob() byJob { return byJob{map[string]string{}, map[string]map[string]struct{}{}} }

func (b byJob) add(job, key string) {
	switch {
	case b.first[job] == "":
		b.first[job] = key
	case b.others[job] == nil:
		b.others[job] = map[string]struct{}{key: {}}
	default:
		b.others[job][key] = struct{}{}
	}
}

func (b byJob) remove(job, key string) {
	if b.first[job] == key {
		delete(b.first, job)
	}
	delete(b.others[job], key)
	if len(b.others[job]) == 0 {
		delete(b.others, job)
	}
}

// of returns the keys of a job's incidents.
func (b byJob) of(job string) []string {
	keys := slices.Sorted(maps.Keys(b.others[job]))
	if first := b.first[job]; first != "" {
		keys = append(keys, first)
	}
	return keys
}
