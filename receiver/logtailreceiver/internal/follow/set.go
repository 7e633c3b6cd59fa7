// Package follow keeps track of the files that patterns match, through renames, copies, truncation
// and deletion. It hands out each byte of them once, and knows nothing of what the bytes mean.
//
// A file is known by its device and inode. Checksums of its two ends show that it has only been
// appended to, and recognise the copy that copytruncate makes of it.
package follow

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

// MaxFiles is how many files a set follows. Further ones are reported as unreadable.
const MaxFiles = 20_000

const (
	// A scan finds what no notification told of. With many files there are fewer scans.
	scanPeriod, scanPeriodPerFile = 2 * time.Second, time.Millisecond
	// These space the scans that a change asks for.
	scanGap, scanGapPerFile = 20 * time.Millisecond, 100 * time.Microsecond
)

// A Listener is told what becomes of files.
type Listener interface {
	// Changed means that the file's row has changed, and there may be more to read.
	Changed(*File)
	// Closed means that the file is no longer open. Looking at it opens it again.
	Closed(*File)
	// Ended means that the file will not be read again, and its row is to be deleted.
	Ended(*File)
}

// Settings say what a set follows.
type Settings struct {
	Include, Exclude []string
	// Secret keys the marks. It must be the same as when the restored rows were made.
	Secret string
	// Horizon is the stored [Set.Horizon].
	Horizon  int64
	Listener Listener
}

// A Set is the files of some patterns. Its methods must not be called concurrently.
type Set struct {
	Patterns []*Pattern
	// GrewAt is when a file was last seen to grow, or the zero time.
	GrewAt time.Time
	// Horizon is to be stored. A rotated file that is unknown and no newer than this is not read,
	// since it is from before the first start or has been read and forgotten.
	Horizon int64

	exclude  []string
	listener Listener
	marker   *marker
	handles  handles
	files    map[Key]*File

	// The fields below carry work to the next scan.
	rotations map[string]rotation
	copies    map[Key]possibleCopy
	backlogs  map[Key]time.Time // each file that was there at a first start and is not yet open, and its Since

	scannedAt, scanAt time.Time
}

// NewSet returns a set that knows no file.
func NewSet(settings Settings) *Set {
	s := &Set{
		Horizon: settings.Horizon, exclude: settings.Exclude, listener: settings.Listener, marker: newMarker(settings.Secret),
		handles: handles{open: map[*File]struct{}{}, closed: settings.Listener.Closed},
		files:   map[Key]*File{}, rotations: map[string]rotation{}, backlogs: map[Key]time.Time{},
	}
	for _, glob := range settings.Include {
		s.Patterns = append(s.Patterns, &Pattern{Glob: glob, Unreadable: map[string]error{}})
	}
	return s
}

// Begin says that a pattern is new. Of the files that the next scan finds for it, only the records
// from since on are wanted, and with the zero time none are.
func (p *Pattern) Begin(since time.Time) { p.first, p.since = true, since }

// Restore takes up a stored row. It ends a file that the patterns no longer match.
func (s *Set) Restore(row Row, now time.Time) {
	f := &File{Row: row, Position: row.Offset, ChangedAt: now}
	f.Pattern = slices.IndexFunc(s.Patterns, func(p *Pattern) bool { return matches(p.Glob, row.Path) })
	if f.Pattern < 0 || s.excluded(row.Path) {
		s.listener.Ended(f)
		return
	}
	s.files[f.Key] = f
}

// Files yields them in no particular order.
func (s *Set) Files() iter.Seq[*File] { return maps.Values(s.files) }

// NextScan returns when [Set.Scan] is due.
func (s *Set) NextScan() time.Time { return s.scanAt }

// ScanSoon brings the next scan forward, as when a name has come or gone.
func (s *Set) ScanSoon() {
	s.scanBy(s.scannedAt.Add(scanGap + scanGapPerFile*time.Duration(len(s.files))))
}

func (s *Set) scanBy(at time.Time) { s.scanAt = agenda.Earliest(s.scanAt, at) }

// Settled reports whether the rows may be stored. They may not while they hide a rotation that the
// next scan has to look into.
func (s *Set) Settled() bool { return len(s.rotations) == 0 }

// Close closes every file.
func (s *Set) Close() {
	for f := range s.handles.open {
		s.handles.close(f)
	}
}

func (s *Set) end(f *File) {
	s.listener.Ended(f)
	s.handles.close(f)
	if s.files[f.Key] == f {
		delete(s.files, f.Key)
	}
}
