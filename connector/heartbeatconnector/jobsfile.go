package heartbeatconnector

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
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

func (f *jobsFile) read() ([]heartbeat.Spec, error) {
	f.loaded = f.stamp()
	if f.loaded.size > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", f.path, maxFileSize>>20)
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	specs, err := decodeJobs(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return specs, nil
}

func decodeJobs(text io.Reader) ([]heartbeat.Spec, error) {
	decoder := yaml.NewDecoder(text)
	specs := []heartbeat.Spec{}
	for listed := false; ; {
		var document jobList
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && !listed:
			return nil, errors.New("it is empty; to watch no jobs, write `jobs: []`")
		case errors.Is(err, io.EOF):
			return specs, heartbeat.Check(specs)
		case err != nil:
			return nil, err
		}
		specs, listed = append(specs, document...), listed || document != nil
	}
}

// jobList is a list of jobs, bare or under `jobs`.
type jobList []heartbeat.Spec

// UnmarshalYAML implements [yaml.Unmarshaler].
func (l *jobList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return check.DecodeYAML(node, (*[]heartbeat.Spec)(l))
	}
	var keyed struct {
		Jobs []heartbeat.Spec `mapstructure:"jobs" yaml:"jobs"`
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: it must be a list of jobs, bare or under `jobs:`", node.Line)
	}
	err := check.DecodeYAML(node, &keyed)
	*l = keyed.Jobs
	return err
}
