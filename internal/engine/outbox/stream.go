package outbox

import (
	"iter"
	"slices"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// A stream is some or all of one incident's rows, in order of version. It unpacks only those that are looked at.
type stream struct {
	rows     *rowTable
	incident string
	versions []int64
}

// streamOf returns all the rows of a row's incident.
func (o *Outbox) streamOf(r *row) stream { return o.rows.stream(r.incident()) }

func (s stream) len() int { return len(s.versions) }

func (s stream) key(i int) string {
	return alert.Alert{IncidentKey: s.incident, Version: s.versions[i]}.IdempotencyKey()
}

func (s stream) keys() []string {
	keys := make([]string, s.len())
	for i := range keys {
		keys[i] = s.key(i)
	}
	return keys
}

func (s stream) at(i int) *row { return s.rows.get(s.key(i)) }

func (s stream) newest() *row { return s.at(s.len() - 1) }

func (s stream) slice(from, to int) stream { return stream{s.rows, s.incident, s.versions[from:to]} }

// before and after return the rows with lower and higher versions than one of the stream's.
func (s stream) before(r *row) stream { return s.slice(0, position(s.versions, r.Version)) }
func (s stream) after(r *row) stream  { return s.slice(position(s.versions, r.Version)+1, s.len()) }

// in returns the rows that are now in one of these states. It unpacks none, which counts where an incident has thousands.
func (s stream) in(wanted ...State) stream {
	var versions []int64
	for i, version := range s.versions {
		if slices.Contains(wanted, s.rows.briefs[store.RefOf(s.key(i))].state()) {
			versions = append(versions, version)
		}
	}
	return stream{s.rows, s.incident, versions}
}

// unsent returns the rows that may be due.
func (s stream) unsent() stream { return s.in(Pending, Failed) }

func (s stream) all() iter.Seq[*row] {
	return func(yield func(*row) bool) {
		for i := range s.versions {
			if !yield(s.at(i)) {
				return
			}
		}
	}
}

// find returns the first row that passes a test, or nil.
func (s stream) find(test func(*row) bool) *row {
	for r := range s.all() {
		if test(r) {
			return r
		}
	}
	return nil
}

func (s stream) has(test func(*row) bool) bool { return s.find(test) != nil }

func position(versions []int64, version int64) int {
	i, _ := slices.BinarySearch(versions, version)
	return i
}

func insert(versions []int64, version int64) []int64 {
	return slices.Insert(versions, position(versions, version), version)
}

func remove(versions []int64, version int64) []int64 {
	if i := position(versions, version); i > 0 {
		return slices.Delete(versions, i, i+1)
	}
	return versions[1:] // The first is the usual one, and is dropped without copying the rest.
}
