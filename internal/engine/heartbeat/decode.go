package heartbeat

import (
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

// DecodeJobs reads and checks the text of a jobs file.
func DecodeJobs(text io.Reader) ([]Spec, error) {
	decoder := yaml.NewDecoder(text)
	specs := []Spec{}
	for listed := false; ; {
		var document jobList
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && !listed:
			return nil, errors.New("it is empty; to watch no jobs, write `jobs: []`")
		case errors.Is(err, io.EOF):
			return specs, Check(specs)
		case err != nil:
			return nil, err
		}
		specs, listed = append(specs, document...), listed || document != nil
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
