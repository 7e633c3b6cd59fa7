package outbox

import (
	"cmp"
	"iter"
	"slices"

	"github.com/jobwatch/jobwatch/internal/durable/store"
)

// maxUnpacked is how many rows may be in use before all are packed again.
const maxUnpacked = 1024

// rowTable keeps the rows packed, and unpacks those that are needed. A pointer to a row holds only until
// the next [rowTable.packIfMany], so whatever outlasts a call of the outbox has the row's ref or version.
type rowTable struct {
	table  store.Table[row]
	briefs map[store.Ref]brief
	// These have each incident's versions, by the ref of its key. Most have one, which needs no slice.
	sole    map[store.Ref]int64
	several map[store.Ref][]int64
}

// A brief is enough of a row to sort it or pass over it. It holds no pointer.
type brief struct {
	sequence uint64
	// stateNumber is the state's place in states, or -1.
	stateNumber int8
}

func (b brief) state() State {
	if b.stateNumber < 0 {
		return ""
	}
	return states[b.stateNumber]
}

func newRowTable() *rowTable {
	t := &rowTable{briefs: map[store.Ref]brief{}, sole: map[store.Ref]int64{}, several: map[store.Ref][]int64{}}
	t.table.PackOnRequest()
	return t
}

// indexLoaded takes up the stored rows, and returns the highest of their sequence numbers.
func (t *rowTable) indexLoaded() (last uint64) {
	for key := range t.table.Keys() {
		r := t.peek(key)
		t.join(r)
		t.briefs[r.ref()] = r.brief()
		last = max(last, r.Sequence)
	}
	return last
}

func (r *row) ref() store.Ref { return store.RefOf(r.key) }

func (r *row) brief() brief {
	return brief{sequence: r.Sequence, stateNumber: int8(slices.Index(states, r.State))}
}

// get returns the row with that key, or nil.
func (t *rowTable) get(key string) *row { return withKey(t.table.Get(key), key) }

// peek is get for a caller that only reads. It leaves the row packed.
func (t *rowTable) peek(key string) *row { return withKey(t.table.Peek(key), key) }

func withKey(r *row, key string) *row {
	if r != nil {
		r.key = key
	}
	return r
}

func (t *rowTable) keyOf(ref store.Ref) string {
	key, _ := t.table.KeyOf(ref)
	return key
}

func (t *rowTable) byRef(ref store.Ref) *row { return t.get(t.keyOf(ref)) }

// add takes a new row.
func (t *rowTable) add(r *row) {
	t.put(r)
	t.join(r)
}

// put stores a row as it stands when the update ends, or when it is packed. A change without it is lost.
func (t *rowTable) put(r *row) {
	t.table.Put(r.key, r)
	t.briefs[r.ref()] = r.brief()
}

func (t *rowTable) delete(r *row) {
	t.table.Delete(r.key)
	delete(t.briefs, r.ref())
	t.setVersions(r.incident(), remove(t.stream(r.incident()).versions, r.Version))
}

// stream returns all the rows of an incident, which may be none.
func (t *rowTable) stream(incident string) stream {
	ref := store.RefOf(incident)
	if version, found := t.sole[ref]; found {
		return stream{t, incident, []int64{version}}
	}
	return stream{t, incident, t.several[ref]}
}

func (t *rowTable) join(r *row) {
	t.setVersions(r.incident(), insert(t.stream(r.incident()).versions, r.Version))
}

func (t *rowTable) setVersions(incident string, versions []int64) {
	ref := store.RefOf(incident)
	delete(t.sole, ref)
	delete(t.several, ref)
	if len(versions) == 1 {
		t.sole[ref] = versions[0]
	} else if len(versions) > 1 {
		t.several[ref] = versions
	}
}

// A numbered row is one that can be sorted without a look at the table.
type numbered struct {
	ref      store.Ref
	sequence uint64
}

func bySequence(a, b numbered) int { return cmp.Compare(a.sequence, b.sequence) }

// inState yields, in no order, the rows in that state, or with "" all.
func (t *rowTable) inState(state State) iter.Seq[numbered] {
	return func(yield func(numbered) bool) {
		for ref, b := range t.briefs {
			if (state == "" || b.state() == state) && !yield(numbered{ref, b.sequence}) {
				return
			}
		}
	}
}

func (t *rowTable) number(ref store.Ref) numbered { return numbered{ref, t.briefs[ref].sequence} }

// inSequence sorts rows, and yields them to a caller that may change but not delete any. It packs between
// them, so the caller must keep no pointer from one to the next.
func (t *rowTable) inSequence(rows []numbered) iter.Seq[*row] {
	slices.SortFunc(rows, bySequence)
	return func(yield func(*row) bool) {
		for _, n := range rows {
			t.packIfMany()
			if !yield(t.byRef(n.ref)) {
				return
			}
		}
	}
}

func (t *rowTable) packIfMany() {
	if len(t.table.Unpacked()) > maxUnpacked {
		t.table.Pack()
	}
}
