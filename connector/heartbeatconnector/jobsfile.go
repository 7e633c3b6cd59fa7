package heartbeatconnector

import (
	"fmt"
	"os"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
)

const (
	filePoll    = 500 * time.Millisecond
	maxFileSize = 64 << 20
)

// jobsFile is polled and not watched, which also follows a Kubernetes volume's swapped links.
type jobsFile struct {
	path string
	// loaded is the version that was last read, and the others are those of the last two polls.
	loaded, previous, latest stamp
}

// stamp identifies a version of a file. One that cannot be opened has the zero stamp, so that
// mending its owner or mode is a change too.
type stamp struct{ modified, size int64 }

func (f *jobsFile) stamp() stamp {
	file, err := os.Open(f.path)
	if err != nil {
		return stamp{} // Reading it gives the error.
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return stamp{}
	}
	return stamp{info.ModTime().UnixNano(), info.Size()}
}

func (f *jobsFile) poll() { f.previous, f.latest = f.latest, f.stamp() }

// changed reports whether there is a new version that two polls have seen. A file that is still
// being written would otherwise remove jobs.
func (f *jobsFile) changed() bool { return f.latest == f.previous && f.latest != f.loaded }

// forget makes any version of the file count as new.
func (f *jobsFile) forget() { f.loaded = stamp{size: -1} }

func (f *jobsFile) read() (*heartbeat.List, error) {
	f.loaded = f.stamp()
	if f.loaded.size > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", f.path, maxFileSize>>20)
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	specs, err := heartbeat.DecodeJobs(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return specs, nil
}
