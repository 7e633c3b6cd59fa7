package follow

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// A new file that repeats another is left until it has been still this long. If the other is
	// truncated by then, it was the copy that copytruncate makes.
	copyWait = 3 * time.Second
	copyPoll = 100 * time.Millisecond

	maxSearches = 5
)

// rotationSuffix is what rotation adds to a whole name, as in server.log.1 and 0.log.20260118-120000.
var rotationSuffix = regexp.MustCompile(`^[._-](?:\d[\d._T-]*|old)$`)

// A rotation is a sign that a file has been rotated. More rotations may have gone unseen.
type rotation struct {
	path    string
	pattern int
	// since is the file's time at the last look before it.
	since int64
}

// A possibleCopy is a new file that has nothing which another file lacks.
type possibleCopy struct {
	entry
	stillSince time.Time
}

func (s *Set) noteRotation(f *File) {
	s.seekRelatives(f.Origin, rotation{path: f.Path, pattern: f.Pattern, since: f.Modified})
	s.ScanSoon()
}

// seekAgain has the next search find a rotated file that no pattern would, whatever its name by then.
func (s *Set) seekAgain(e entry) {
	if e.origin != "" {
		s.seekRelatives(e.origin, rotation{path: e.matched, pattern: e.pattern, since: e.modified})
	}
}

func (s *Set) seekRelatives(origin string, r rotation) {
	if noted, found := s.rotations[origin]; !found || r.since < noted.since {
		s.rotations[origin] = r
	}
}

// followRotations finds where the contents of the replaced files have gone, and adds to the unknown
// files those that were written and rotated between two looks.
func (s *scan) followRotations(replaced []*File) {
	for _, f := range replaced {
		delete(s.files, f.Key)
		s.noteRotation(f)
	}
	for _, held := range s.copies {
		s.seekAgain(held.entry)
	}
	// A search can miss a file that the next rotation renames meanwhile, and is then made again.
	var relatives map[string][]entry
	for range maxSearches {
		relatives = s.findRelatives()
		for _, f := range replaced {
			if f.replaced {
				s.passToCopy(f, relatives[f.Origin])
			}
		}
		if s.listings.stillHold() {
			break
		}
	}
	clear(s.rotations)
	for _, f := range replaced {
		if f.replaced {
			s.end(f)
			s.passID(f, relatives[f.Origin])
		}
	}
}

// findRelatives returns, for each rotated file, the unknown ones that are named after it, oldest first.
func (s *scan) findRelatives() map[string][]entry {
	relatives, byStem := map[string][]entry{}, map[string][]string{}
	directories := map[string]bool{}
	for origin := range s.rotations {
		byStem[stemOf(origin)] = append(byStem[stemOf(origin)], origin)
		directories[filepath.Dir(origin)] = true
	}
	clear(s.listings) // A copy is made before the truncation that has just been seen, but maybe after a listing.
	for directory := range directories {
		for _, e := range slices.SortedFunc(maps.Values(s.listings.of(directory)), oldestFirst) {
			for stem := range stemsIn(e.path) {
				for _, origin := range byStem[stem] {
					if relative, ok := s.relativeOf(origin, e); ok {
						relatives[origin] = append(relatives[origin], relative)
					}
				}
			}
		}
	}
	return relatives
}

// oldestFirst takes server.log.2 for older than server.log.1, where times are too coarse to say.
func oldestFirst(a, b entry) int {
	return cmp.Or(cmp.Compare(a.modified, b.modified), cmp.Compare(b.path, a.path))
}

// relativeOf says whether a file beside a rotated one may have its lines. One whose name leaves no
// doubt becomes an unknown file, and so is read even if it continues nothing that is known.
func (s *scan) relativeOf(origin string, e entry) (entry, bool) {
	if known := s.files[e.key]; known != nil && s.longGone(known) {
		s.end(known) // Its inode has been used again.
	}
	if s.files[e.key] != nil || e.path == origin {
		return e, false
	}
	if listed, found := s.unknown[e.key]; found {
		listed.info, listed.path = e.info, e.path
		s.unknown[e.key] = listed
		return listed, true
	}
	r := s.rotations[origin]
	if e.modified < r.since || e.modified <= s.Horizon || slices.Contains(compressed, filepath.Ext(e.path)) {
		return e, false
	}
	e.matched, e.pattern, e.origin = r.path, r.pattern, origin
	if isRotatedName(e.path, origin) {
		s.unknown[e.key] = e
	}
	return e, true
}

// passToCopy has a truncated file go on in its copy, if there is one. It is then no longer replaced.
func (s *scan) passToCopy(f *File, relatives []entry) {
	for _, e := range relatives {
		if e.key == f.Key || s.files[e.key] != nil {
			continue
		}
		o, err := s.open(e.path, e.key)
		if err != nil {
			continue // If it is an unknown file, adding it reports this.
		}
		if !s.isCopy(o, f) {
			_ = o.handle.Close()
			continue
		}
		delete(s.unknown, e.key)
		f.Path, f.Matched, f.ChangedAt, f.MissingSince = e.matched, e.origin == "", s.now, time.Time{}
		s.place(f, o)
		s.handles.add(f, o.handle)
		return
	}
}

// isCopy allows for a copy that lacks the lines which were written just before the truncation.
func (s *scan) isCopy(o opened, f *File) bool {
	if markedBytes <= o.size && o.size < f.Size {
		return o.marks.Head == f.Marks.Head
	}
	marks, err := s.marker.marks(o.handle, f.Size)
	return err == nil && marks == f.Marks
}

// passID deals with a copy that is too short for the marks to recognise. It is read whole under the
// ID of its original, so that the records which they share count once.
func (s *scan) passID(f *File, relatives []entry) {
	for _, e := range relatives {
		if _, unknown := s.unknown[e.key]; !unknown || e.key == f.Key || e.size >= min(f.Size, markedBytes) {
			continue
		}
		if o, ok := s.openEntry(e); ok {
			s.add(e, o, f.ID)
			return
		}
	}
}

// holdCopy reports whether a new file must wait, because it may be a copy that is still being made.
func (s *scan) holdCopy(e entry, o opened, originals originals, held possibleCopy) bool {
	e.info = o.info
	if held.stillSince.IsZero() || held.size != o.size {
		held.stillSince = s.now
	}
	if s.now.Sub(held.stillSince) >= copyWait {
		return false
	}
	for stem := range stemsIn(o.location) {
		if slices.ContainsFunc(originals[stem], func(f *File) bool { return s.mayRepeat(o, f) }) {
			s.copies[e.key] = possibleCopy{e, held.stillSince}
			s.scanBy(s.now.Add(copyPoll + scanGapPerFile*time.Duration(len(s.files))))
			return true
		}
	}
	return false
}

func (s *scan) mayRepeat(o opened, f *File) bool {
	if !s.Look(f, s.now) {
		return f.replaced
	}
	marks, err := s.marker.marks(f.handle, o.size)
	// The original may have been truncated just now.
	return err == nil && marks == o.marks || !s.note(f, s.verify(f))
}

// originals has the files that are still under their first name, by stem.
type originals map[string][]*File

func (o originals) add(f *File) {
	if f.Location == f.Origin && !f.Missing() {
		o[stemOf(f.Origin)] = append(o[stemOf(f.Origin)], f)
	}
}

// stemOf returns the path without its extension.
func stemOf(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// stemsIn yields the stems that a file may be named after: for server-1.log, server and server-1.
func stemsIn(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := len(path) - len(filepath.Base(path)) + 1; i < len(path); i++ {
			if strings.IndexByte("._-", path[i]) >= 0 && !yield(path[:i]) {
				return
			}
		}
	}
}

func isRotatedName(path, origin string) bool {
	suffix, found := strings.CutPrefix(path, origin)
	return found && rotationSuffix.MatchString(suffix)
}
