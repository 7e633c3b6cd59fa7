package rows

import (
	"encoding/binary"
	"strconv"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/text/jsontree"
)

// maxTwins bounds how many different rows without an id are told apart from their twins at once.
const maxTwins = 500_000

// identify sets the uid: the source and the row's id. Failing that, it is a hash of the content and
// the row's position among identical ones. Ids are stored, so this is part of the stored format.
func (r *Row) identify(shared group) {
	r.uid = append(r.uid[:0], r.decoder.source...)
	var content *jsontree.Value
	for _, part := range r.decoder.paths.id {
		switch value := r.find(part...); {
		case !value.Exists():
			content = r.scopes[0].json
		case value.isComposite():
			content = value.json
		default:
			r.uid = value.appendText(append(r.uid, '/'))
		}
	}
	if content == nil && utf8.Valid(r.uid) {
		r.Sum = xxhash.Sum64(r.uid)
		r.ID = seen.ID(r.Sum)
		return
	}
	sum := combine(xxhash.Sum64(r.uid), shared.sum)
	if content != nil {
		sum = combine(sum, hashContent(content))
	}
	r.identifyByContent(sum)
}

func (r *Row) identifyByContent(sum uint64) {
	r.Sum = sum
	r.uid = append(r.uid[:0], r.decoder.source...)
	r.uid = strconv.AppendUint(append(r.uid, '#'), r.Sum, 16)
	r.uid = strconv.AppendUint(append(r.uid, '.'), uint64(r.decoder.twins.number(r.Sum)), 10)
	r.ID = seen.ID(xxhash.Sum64(r.uid))
}

// hashContent depends neither on the order of keys nor on null members, which a server need not keep.
func hashContent(v *jsontree.Value) (sum uint64) {
	switch v.Kind() {
	case jsontree.Object:
		for key, member := range v.Members() {
			if member.Kind() != jsontree.Null {
				sum += combine(xxhash.Sum64(key), hashContent(member))
			}
		}
	case jsontree.Array:
		for _, element := range v.Elements() {
			sum = combine(sum, hashContent(element))
		}
	default:
		sum = xxhash.Sum64(Value{v}.bytes())
	}
	return sum
}

func combine(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxhash.Sum64(both[:])
}

// twins counts identical rows across the pages of one result.
type twins struct {
	counts  map[uint64]uint32
	inReply []uint64
}

func (t *twins) beginReply() { t.inReply = t.inReply[:0] }

func (t *twins) number(sum uint64) uint32 {
	if t.counts == nil || len(t.counts) >= maxTwins {
		*t = twins{counts: map[uint64]uint32{}}
	}
	t.inReply = append(t.inReply, sum)
	t.counts[sum]++
	return t.counts[sum]
}

// Restart says that the next reply may repeat the earlier ones. Without it, a row that has no id and
// equals one of an earlier reply is a further occurrence.
func (d *Decoder) Restart() { d.twins = twins{} }

// Undo says that the next reply takes the place of the last.
func (d *Decoder) Undo() {
	for _, sum := range d.twins.inReply {
		d.twins.counts[sum]--
	}
	d.twins.beginReply()
}
