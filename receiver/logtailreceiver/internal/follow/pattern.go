package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// compressed has the endings of the files that rotation has packed. They are passed over.
var compressed = []string{".gz", ".zst", ".xz", ".bz2", ".lz4", ".zip"}

// A Pattern is one entry of `include`.
type Pattern struct {
	Glob string
	// Unreadable has the files and directories that have failed since the last scan began.
	Unreadable map[string]error
	// Directories has those that the last scan read.
	Directories []string

	// first is set until the first scan of a pattern that the store does not know. Records from
	// before since are then not wanted.
	first bool
	since time.Time
}

// An entry is a file that a scan has come across.
type entry struct {
	info
	// path is its name, and matched the name that led to it, which differ for a rotated file.
	path, matched string
	pattern       int
	// origin is set for a rotated file that no pattern matches.
	origin string
}

// glob returns the files that the patterns match. One with several names is there under the first.
func (s *Set) glob() map[Key]entry {
	found := make(map[Key]entry, len(s.files))
	for i, p := range s.Patterns {
		for _, path := range p.list() {
			if s.excluded(path) {
				continue
			}
			current, err := statPath(path)
			switch _, seen := found[current.key]; {
			case err != nil:
				p.fail(path, err)
			case !current.regular:
				p.failUnlessDirectory(path)
			case !seen:
				found[current.key] = entry{info: current, path: path, matched: path, pattern: i}
			}
		}
	}
	return found
}

func (p *Pattern) list() []string {
	clear(p.Unreadable)
	base, rest := doublestar.SplitPattern(filepath.ToSlash(p.Glob))
	p.Directories = append(p.Directories[:0], filepath.FromSlash(base))
	var options []doublestar.GlobOption
	if strings.Contains(rest, "**") {
		options = append(options, doublestar.WithNoFollow()) // Links to directories could lead in a circle.
	}
	paths, _ := doublestar.Glob(notingFS{os.DirFS(base), base, p}, rest, options...) // The pattern is valid.
	for i, path := range paths {
		paths[i] = filepath.Join(base, path)
	}
	return paths
}

// fail notes an error, unless that only says that the file is not there.
func (p *Pattern) fail(path string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		p.Unreadable[path] = err
	}
}

func (p *Pattern) failUnlessDirectory(path string) {
	stat, err := os.Stat(path)
	if err == nil && !stat.IsDir() {
		p.fail(path, errIrregular)
	}
}

// notingFS notes what a glob reads and fails to read. Glob itself would hide a failure, or stop at it.
type notingFS struct {
	fs.FS
	base    string
	pattern *Pattern
}

func (n notingFS) ReadDir(name string) ([]fs.DirEntry, error) {
	path := filepath.Join(n.base, name)
	entries, err := os.ReadDir(path)
	n.pattern.fail(path, err)
	n.pattern.Directories = append(n.pattern.Directories, path)
	return entries, err
}

func (n notingFS) Stat(name string) (fs.FileInfo, error) {
	path := filepath.Join(n.base, name)
	stat, err := os.Stat(path)
	n.pattern.fail(path, err)
	return stat, err
}

func (s *Set) excluded(path string) bool {
	return slices.Contains(compressed, filepath.Ext(path)) ||
		slices.ContainsFunc(s.exclude, func(glob string) bool { return matches(glob, path) })
}

func matches(glob, path string) bool {
	return doublestar.MatchUnvalidated(filepath.ToSlash(filepath.Clean(glob)), filepath.ToSlash(path))
}

// CheckGlob refuses a pattern that is malformed.
func CheckGlob(glob string) error {
	if glob == "" || !doublestar.ValidatePattern(filepath.ToSlash(glob)) {
		return fmt.Errorf("%q is not a pattern such as /var/log/game/*.log", glob)
	}
	return nil
}
