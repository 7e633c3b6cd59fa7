package follow

import (
	"maps"
	"os"
	"path/filepath"
)

// listings has, for each directory that a scan has had to search, its regular files by inode.
type listings map[string]map[uint64]entry

func (l listings) of(directory string) map[uint64]entry {
	if l[directory] == nil {
		l[directory] = list(directory)
	}
	return l[directory]
}

// stillHold reports whether the directories have the same files under the same names as when they were listed.
func (l listings) stillHold() bool {
	for directory, listed := range l {
		if !maps.EqualFunc(listed, list(directory), func(a, b entry) bool { return a.path == b.path }) {
			return false
		}
	}
	return true
}

func list(directory string) map[uint64]entry {
	files := map[uint64]entry{}
	names, _ := os.ReadDir(directory) // A pattern reports the directories that it cannot read.
	for _, name := range names {
		path := filepath.Join(directory, name.Name())
		if current, err := statPath(path); err == nil && name.Type().IsRegular() {
			files[current.key.Inode] = entry{info: current, path: path}
		}
	}
	return files
}
