package rows

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fastjson"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
)

// Row is one row of a reply. Its identity and time are read at once and the rest by CopyTo, so a
// row that turns out to be a repeat costs little.
type Row struct {
	// ID is the hash of the record's `log.record.uid`.
	ID seen.ID
	// Sum is ID without what tells identical rows apart.
	Sum uint64
	// Time is zero if it cannot be read, and TimeErr then says why.
	Time    time.Time
	TimeErr error
	// Err says why nothing of the row can be read. Its record then reports that, as an error.
	Err error

	decoder *Decoder
	finder  finder
	scopes  []scope // the row, the parts named by Fields.Within, and its group
	uid     []byte
	text    []byte
	ends    []int
}

// group is the rest of the object that holds a row's array, such as a stream's labels.
type group struct {
	json *fastjson.Value
	sum  uint64
}

// load makes r the row that text was parsed to, or else the one that could not be for the given reason.
func (r *Row) load(value *fastjson.Value, why error, text []byte, shared group) {
	r.finder.reset()
	r.Err = nil
	if why != nil {
		r.loadUnreadable(why, text, shared)
		return
	}
	r.scopes = append(r.scopes[:0], r.finder.scope(value))
	for _, part := range r.decoder.paths.within {
		found := r.finder.findIn(&r.scopes[0], part)
		if found == nil && shared.json != nil {
			found = r.finder.find(shared.json, part)
		}
		if found != nil {
			r.scopes = append(r.scopes, r.finder.scope(found))
		}
	}
	if shared.json != nil {
		r.scopes = append(r.scopes, r.finder.scope(shared.json))
	}
	r.identify(shared)

	r.readTime()
}

// loadUnreadable says where the row is by the one before it, which r still holds.
func (r *Row) loadUnreadable(why error, text []byte, shared group) {
	r.Err = fmt.Errorf("a row cannot be read: %w", why)
	if !r.Time.IsZero() {
		r.Err = fmt.Errorf("%w; it follows a row of %s", r.Err, r.Time.Format(time.RFC3339Nano))
	}
	r.scopes, r.Time, r.TimeErr = r.scopes[:0], time.Time{}, r.Err
	r.identifyByContent(combine(xxhash.Sum64(text), shared.sum))
}

// readTime takes the first alternative that is a time, since some shippers write a placeholder for none.
func (r *Row) readTime() {
	path := r.decoder.paths.time
	r.Time, r.TimeErr = time.Time{}, errNoTime
	for i := 0; i < len(path) && errors.Is(r.TimeErr, errNoTime); i++ {
		r.text = r.Find(path[i : i+1]).appendText(r.text[:0])
		r.Time, r.TimeErr = parseTime(r.text, r.decoder.zone)
	}
	if errors.Is(r.TimeErr, errNoTime) {
		r.TimeErr = fmt.Errorf("%w at %q (`fields.time`)", r.TimeErr, strings.Join(path, " | "))
	}
}

// Find returns the value at a path.
func (r *Row) Find(path Path) Value {
	for _, alternative := range path {
		for i := range r.scopes {
			if found := r.finder.findIn(&r.scopes[i], alternative); found != nil {
				return Value{found}
			}
		}
	}
	return Value{}
}

// findText is Find for a meaning that is text. Stores differ in whether `log` or `host` is the text
// or an object around it, so an object counts only if nothing else is found.
func (r *Row) findText(path Path) (object Value) {
	for _, alternative := range path {
		for i := range r.scopes {
			switch found := (Value{r.finder.findIn(&r.scopes[i], alternative)}); {
			case !found.Exists():
			case !found.is(fastjson.TypeObject):
				return found
			case !object.Exists():
				object = found
			}
		}
	}
	return object
}

func (r *Row) isRecognised() bool {
	p := &r.decoder.paths
	return r.Find(p.time).Exists() || r.Find(p.id[0]).Exists() && r.Find(p.message).Exists()
}
