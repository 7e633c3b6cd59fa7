package follow

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"
)

const (
	// A file that has lost its name stays open until it has been quiet this long, since its writer may go on.
	lingerMissing = time.Minute
	// Its row stays this long, in case that its directory comes back.
	keepMissing = 24 * time.Hour
	// A file that was renamed out of the patterns is followed until it has been quiet this long.
	keepRotated = time.Hour
)

var errTooMany = fmt.Errorf("%d files are followed already, which is the limit", MaxFiles)

// A scan is one pass over the file system.
type scan struct {
	*Set
	now time.Time
	// unknown has the files that are yet to be accounted for.
	unknown  map[Key]entry
	listings listings
}

// Scan finds the files that have appeared, changed, moved or gone.
func (s *Set) Scan(now time.Time) {
	s.scannedAt, s.scanAt = now, now.Add(max(scanPeriod, scanPeriodPerFile*time.Duration(len(s.files))))
	sc := scan{Set: s, now: now, unknown: s.glob(), listings: listings{}}
	sc.noteBacklogs()
	sc.renumber()
	var replaced []*File
	for _, f := range slices.Collect(s.Files()) {
		sc.revisit(f)
		if f.replaced {
			replaced = append(replaced, f)
		}
	}
	sc.followRotations(replaced)
	sc.addUnknown()
}

func (s *scan) noteBacklogs() {
	for key, e := range s.unknown {
		if p := s.Patterns[e.pattern]; p.first && s.files[key] == nil {
			s.backlogs[key] = p.since
		}
	}
	for _, p := range s.Patterns {
		p.first = false
	}
}

// renumber recognises the files of a device that has another number since it was mounted again.
func (s *scan) renumber() {
	type name struct {
		path  string
		inode uint64
	}
	keys := map[name]Key{}
	for key, e := range s.unknown {
		if s.files[key] == nil {
			keys[name{e.path, key.Inode}] = key
		}
	}
	if len(keys) == 0 {
		return
	}
	for _, f := range slices.Collect(s.Files()) {
		if key, found := keys[name{f.Path, f.Key.Inode}]; found {
			s.rekey(f, key)
		}
	}
}

func (s *scan) rekey(f *File, key Key) {
	if key != f.Key && s.files[key] == nil {
		s.handles.close(f)
		delete(s.files, f.Key)
		f.Key, s.files[key] = key, f
		s.listener.Changed(f)
	}
}

// revisit finds out where a known file is, and whether it has changed.
func (s *scan) revisit(f *File) {
	e, matched := s.unknown[f.Key]
	found := matched
	if !matched {
		e, found = s.locate(f)
	}
	f.Matched = matched
	if !found {
		s.miss(f)
		return
	}
	s.move(f, e)
	if f.differsFrom(e.info) || f.Behind() > 0 || f.handle == nil && !s.handles.full() {
		s.lookForMore(f)
	}
	switch {
	case f.replaced:
	case !matched && s.quietFor(f, keepRotated) && len(s.Patterns[f.Pattern].Unreadable) == 0:
		s.Horizon = max(s.Horizon, f.Modified)
		s.end(f)
	default:
		delete(s.unknown, f.Key)
	}
}

func (s *scan) lookForMore(f *File) {
	if s.Look(f, s.now) && f.Behind() > 0 {
		s.listener.Changed(f)
	}
}

func (s *scan) quietFor(f *File, length time.Duration) bool {
	return f.Behind() == 0 && s.now.Sub(f.ChangedAt) >= length
}

// locate looks in its directory for a file that no pattern matches.
func (s *scan) locate(f *File) (e entry, found bool) {
	if s.longGone(f) {
		return e, false
	}
	path := f.Location
	current, err := statPath(path)
	if err != nil || current.key.Inode != f.Key.Inode {
		e, found = s.listings.of(filepath.Dir(path))[f.Key.Inode]
		if !found {
			return e, false
		}
		path, current = e.path, e.info
	}
	s.rekey(f, current.key)
	return entry{info: current, path: path, matched: f.Path, pattern: f.Pattern}, true
}

func (s *scan) longGone(f *File) bool {
	return f.Gone() && s.now.Sub(f.MissingSince) >= lingerMissing
}

// move notes the names under which a file has been found.
func (s *scan) move(f *File, e entry) {
	f.Pattern = e.pattern
	if e.matched == f.Path && (e.path == f.Location || f.Matched && f.handle != nil) && !f.Missing() {
		return
	}
	location, err := filepath.EvalSymlinks(e.path)
	if err != nil || location == f.Location && e.matched == f.Path && !f.Missing() {
		return
	}
	s.noteRotation(f)
	f.Path, f.Location, f.MissingSince = e.matched, location, time.Time{}
	s.listener.Changed(f)
}

func (s *scan) miss(f *File) {
	if !f.Missing() {
		s.noteRotation(f)
		f.MissingSince, f.ChangedAt = s.now, s.now
		s.listener.Changed(f)
	}
	s.lookForMore(f)
	if s.quietFor(f, lingerMissing) {
		s.handles.close(f)
	}
	mayReturn := f.Location == f.Origin && s.now.Sub(f.MissingSince) < keepMissing && len(s.files) < MaxFiles
	if s.longGone(f) && !mayReturn {
		s.end(f)
	}
}

// addUnknown takes the shorter names first, so that a file is known before any copy of it.
func (s *scan) addUnknown() {
	former := s.copies
	s.copies = map[Key]possibleCopy{}
	if len(s.unknown) == 0 {
		return
	}
	originals := originals{}
	for f := range s.Files() {
		originals.add(f)
	}
	for _, e := range slices.SortedFunc(maps.Values(s.unknown), func(a, b entry) int {
		return cmp.Or(cmp.Compare(len(a.path), len(b.path)), cmp.Compare(a.path, b.path))
	}) {
		o, ok := s.openEntry(e)
		if !ok {
			continue
		}
		if _, old := s.backlogs[e.key]; old || !s.holdCopy(e, o, originals, former[e.key]) {
			originals.add(s.add(e, o, rand.Uint64()))
		} else {
			_ = o.handle.Close()
		}
	}
}

// openEntry reports why a file cannot be opened, if it cannot.
func (s *scan) openEntry(e entry) (o opened, ok bool) {
	err := errTooMany
	if len(s.files) < MaxFiles {
		o, err = s.open(e.path, e.key)
	}
	if hasMoved(err) {
		s.seekAgain(e)
		s.ScanSoon()
	} else {
		s.Patterns[e.pattern].fail(e.path, err)
	}
	return o, err == nil
}

// add follows a file from its first byte.
func (s *scan) add(e entry, o opened, id uint64) *File {
	f := &File{
		Row:     Row{ID: id, Path: e.matched, Origin: cmp.Or(e.origin, o.location)},
		Pattern: e.pattern, ChangedAt: s.now, Matched: e.origin == "",
	}
	if since, old := s.backlogs[e.key]; old {
		f.Backlog = o.size
		if o.modified >= since.UnixNano() {
			f.Since = since
		}
	} else if o.size > 0 {
		s.GrewAt = s.now
	}
	delete(s.backlogs, e.key)
	delete(s.unknown, e.key)
	s.place(f, o)
	s.handles.add(f, o.handle)
	return f
}
