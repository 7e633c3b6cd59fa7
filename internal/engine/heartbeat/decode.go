package heartbeat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

const jobsPerDocument = 1000

// itemStart matches the indentation and the dash that begin an item of a YAML list.
var itemStart = regexp.MustCompile(`(?m)^ *- `)

// DecodeJobs reads and checks the text of a jobs file. The YAML library builds a document's whole tree first, at
// over twenty times the size of its text, so a long list is given to it as many short documents.
func DecodeJobs(text []byte) (*List, error) {
	specs, err := decodeDocuments(splitList(text))
	if err != nil {
		// The split has moved the line numbers, or may itself have cut a quoted text in two.
		specs, err = decodeDocuments(bytes.NewReader(text))
	}
	if err != nil {
		return nil, err
	}
	return specs, Check(specs.All())
}

// splitList begins a new document after every jobsPerDocument items. Anchors carry over between them.
func splitList(text []byte) io.Reader {
	marker := itemStart.Find(text)
	var parts []io.Reader
	var start, end, items int
	for line := range bytes.Lines(text) {
		if marker != nil && bytes.HasPrefix(line, marker) {
			if items > 0 && items%jobsPerDocument == 0 {
				parts, start = append(parts, bytes.NewReader(text[start:end]), strings.NewReader("---\n")), end
			}
			items++
		}
		end += len(line)
	}
	return io.MultiReader(append(parts, bytes.NewReader(text[start:]))...)
}

func decodeDocuments(text io.Reader) (*List, error) {
	decoder := yaml.NewDecoder(text)
	specs := new(List)
	for listed := false; ; {
		var document jobList
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && !listed:
			return nil, errors.New("it is empty; to watch no jobs, write `jobs: []`")
		case errors.Is(err, io.EOF):
			return specs, nil
		case err != nil:
			return nil, err
		}
		for _, spec := range document {
			specs.add(spec)
		}
		listed = listed || document != nil
	}
}

// jobList is a list of jobs, bare or under `jobs`.
type jobList []Spec

// UnmarshalYAML implements [yaml.Unmarshaler].
func (l *jobList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return check.DecodeYAML(node, (*[]Spec)(l))
	}
	var keyed struct {
		Jobs []Spec `mapstructure:"jobs" yaml:"jobs"`
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: it must be a list of jobs, bare or under `jobs:`", node.Line)
	}
	err := check.DecodeYAML(node, &keyed)
	*l = keyed.Jobs
	return err
}
