package rows

import (
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/text/jsontree"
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
	scopes  []scope
	names   initials // of all the scopes
	// scopeOfPart has the index in scopes of each part, or zero if the row lacks it.
	scopeOfPart []int
	uid         []byte
}

// group is the rest of the object that holds a row's array, such as a stream's labels.
type group struct {
	scope
	sum uint64
}

// load makes r the row that text was parsed to, or else the one that could not be for the given reason.
func (r *Row) load(value *jsontree.Value, why error, text []byte, shared group) {
	r.finder.reset()
	r.Err = nil
	if why != nil {
		r.loadUnreadable(why, text, shared)
		return
	}
	r.loadScopes(value, shared)
	r.identify(shared)
	r.readTime()
}

// loadUnreadable says where the row is by the one before it.
func (r *Row) loadUnreadable(why error, text []byte, shared group) {
	r.Err = fmt.Errorf("a row cannot be read: %w", why)
	if last := r.decoder.lastTime; !last.IsZero() {
		r.Err = fmt.Errorf("%w; it follows a row of %s", r.Err, last.Format(time.RFC3339Nano))
	}
	r.scopes, r.Time, r.TimeErr = r.scopes[:0], time.Time{}, r.Err
	r.identifyByContent(combine(xxhash.Sum64(text), shared.sum))
}

// readTime takes the first alternative that is a time, since some shippers write a placeholder for none.
func (r *Row) readTime() {
	path := r.decoder.paths.time
	r.Time, r.TimeErr = time.Time{}, errNoTime
	for i := 0; i < len(path) && errors.Is(r.TimeErr, errNoTime); i++ {
		r.Time, r.TimeErr = parseTime(r.find(path[i]).bytes(), r.decoder.zone)
	}
	if errors.Is(r.TimeErr, errNoTime) {
		r.TimeErr = r.decoder.paths.noTime
	}
}

func (r *Row) isRecognised() bool {
	p := &r.decoder.paths
	return r.find(p.time...).Exists() || r.find(p.id[0]...).Exists() && r.find(p.message...).Exists()
}
