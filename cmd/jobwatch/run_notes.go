package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxItemsFile is how much of the items file is read.
const maxItemsFile = 16 << 20

// notes is a private directory in which a run leaves what its exit status cannot say.
type notes struct {
	dir string
	// err says why there is no directory, as in a container that cannot write anywhere.
	err error
}

func newNotes() notes {
	dir, err := os.MkdirTemp("", "jobwatch-run-")
	if err == nil {
		dir, err = filepath.Abs(dir) // The job may change its directory.
	}
	return notes{dir, err}
}

func (n notes) remove() {
	if n.err == nil {
		_ = os.RemoveAll(n.dir) // What stays is the system's to clear.
	}
}

// itemsFile can always be written, so that a script does not fail for its sake.
func (n notes) itemsFile() string {
	if n.err != nil {
		return os.DevNull
	}
	return filepath.Join(n.dir, "items")
}

// items adds up the numbers that the run wrote.
func (n notes) items() (sum int64, reported bool, err error) {
	file, err := os.Open(n.itemsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxItemsFile))
	for word := range strings.FieldsSeq(string(content)) {
		count, err := strconv.ParseInt(word, 10, 48)
		if err != nil || count < 0 {
			return 0, false, fmt.Errorf("$JOBWATCH_ITEMS_FILE has %.20q, and must have only whole numbers from 0", word)
		}
		sum, reported = sum+count, true
	}
	return sum, reported, err
}
